#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# In the root where scripts/check-package has just built the package.

load lib/package

setup() {
  PACKAGE=$(echo /root/slurm-fpga_*.deb)
  SLURM_TREE=$(echo /var/cache/slurm-fpga/slurm-installed-*/source)
  cd "$BATS_TEST_TMPDIR" || return
}

# refused TEXT [NAME=VALUE...]: dpkg-buildpackage fails with these variables, and says TEXT.
refused() {
  cp --archive "$CHECKOUT" tree
  run ! env --chdir tree "${@:2}" dpkg-buildpackage --build=binary --no-sign
  assert_output --regexp "$1"
}

@test "lintian finds no error and no warning" {
  run -0 lintian --allow-root --fail-on error,warning "$PACKAGE"
}

@test "the plugins are bound lazily" {
  dpkg-deb --extract "$PACKAGE" files
  assert_lazily_bound files/usr/lib/*/slurm-fpga
}

@test "a build without Slurm's source says how to name it" {
  refused 'set SFPGA_SLURM_SOURCE to the configured source tree'
}

@test "a build with the source of another Slurm names both versions" {
  mkdir -p other/slurm
  sed 's/\(SLURM_VERSION_STRING\) .*/\1 "24.11.1"/' "$SLURM_TREE/config.h" >other/config.h
  echo '#define SLURM_VERSION_NUMBER 0x180b01' >other/slurm/slurm_version.h
  refused 'the source is Slurm 24.11.1 .* is another version' \
    SFPGA_SLURM_SOURCE="$SLURM_TREE" SFPGA_SLURM_BUILD="$PWD/other"
}
