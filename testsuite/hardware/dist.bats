#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What make dist packs. scripts/check-install and scripts/check-package build from it.

# bats file_tags=area:shipped

load ../package/lib/package

setup_file() {
  make --silent -C "$SFPGA_TEST_PLUGINS/.." distdir distdir="$BATS_FILE_TMPDIR/dist"
}

setup() { cd "$BATS_FILE_TMPDIR/dist" || return; }

files_in() { find "$1" ! -type d -printf '%P\n' | sort; }

@test "the tarball has every tracked file" {
  [[ -e $CHECKOUT/.git ]] || skip "this is not a git checkout"
  run -0 git -C "$CHECKOUT" ls-files -- . :!.gitignore :!.ci
  assert_line configure.ac
  assert_equal "$(comm -23 <(sort <<<"$output") <(files_in .))" ''
}

@test "the tarball has nothing that a build or a test leaves" {
  local options
  cp --archive . "$BATS_TEST_TMPDIR/used"
  cd "$BATS_TEST_TMPDIR/used"
  options=$("$SFPGA_TEST_PLUGINS/../config.status" --config)
  eval "./configure --quiet $options"
  make --silent etc/sfpgad.service testsuite/hardware/drivers/{first_card.o,interpose.lo}
  mkdir testsuite/bench/__pycache__ debian/slurm-fpga
  touch testsuite/bench/__pycache__/main.pyc debian/{files,slurm-fpga/file} doc/install.md~
  make --silent distdir distdir="$BATS_TEST_TMPDIR/again"
  run -0 diff <(files_in "$BATS_FILE_TMPDIR/dist") <(files_in "$BATS_TEST_TMPDIR/again")
}

@test "both packages have the version of configure.ac" {
  local version
  version=$(./configure --version | sed -n '1s/.* //p')
  assert_equal "$(dpkg-parsechangelog --show-field Version)" "$version"
  assert_equal "$(sed -n 's/^Version: *//p' slurm-fpga.spec)" "$version"
}
