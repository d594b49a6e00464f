#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# From a clone to an installation, a tarball and an RPM, in order. scripts/check-install runs these.

load lib/package

# Not in bats's own folder, which only root can enter.
setup_file() {
  [[ -n ${SFPGA_SLURM_SOURCE-} ]] || fail "run these tests with scripts/check-install"
  SCRATCH=$(mktemp --directory /tmp/sfpga-test.XXXXXX)
  chmod 755 "$SCRATCH"
  MAKEFLAGS=-j$(nproc)
  export SCRATCH MAKEFLAGS CCACHE_BASEDIR=$SCRATCH
}

teardown_file() { [[ -n ${SFPGA_TEST_KEEP-} ]] || rm -rf "$SCRATCH"; }

setup() { cd "$SCRATCH" || return; }

# quietly COMMAND...: shows the end of its output if it fails.
quietly() { "$@" &>"$BATS_TEST_TMPDIR/log" || fail "$* failed: $(tail -n 40 "$BATS_TEST_TMPDIR/log")"; }

# Debian's rpm knows no installed package. Distributions have -z now among their flags.
build_rpm() {
  LDFLAGS=-Wl,-z,now rpmbuild -tb --nodeps --dbpath "$SCRATCH/rpm/db" --without check \
    --define "_topdir $SCRATCH/rpm" --define "optflags $CXXFLAGS" \
    --define "slurm_prefix $SFPGA_SLURM_PREFIX" "$@" "$SCRATCH"/slurm-fpga-*.tar.gz
}

query() { rpm --dbpath "$SCRATCH/rpm/db" --query --package "$@" "$SCRATCH"/rpm/RPMS/*/slurm-fpga-[0-9]*.rpm; }

# scriptlet NAME COUNT: what it asks of systemd when so many versions are left installed.
scriptlet() {
  record_systemctl "$BATS_TEST_TMPDIR/bin"
  PATH=$BATS_TEST_TMPDIR/bin:$PATH sh -c "$(query --queryformat "%{$1}")" - "$2" 2>/dev/null
  cat "$SYSTEMCTL_LOG"
}

@test "a clone builds and installs into a prefix, and git sees nothing new in it" {
  quietly git clone "file://$CHECKOUT" clone
  cd clone
  quietly autoreconf --install
  quietly ./configure --prefix="$SCRATCH/prefix" --with-slurm="$SFPGA_SLURM_PREFIX" \
    --with-slurm-source="$SFPGA_SLURM_SOURCE" --with-slurm-build="$SFPGA_SLURM_BUILD" \
    ${SFPGA_UNTESTED_SLURM:+--enable-untested-slurm}
  quietly make
  quietly make install
  quietly make dist
  cp slurm-fpga-*.tar.gz "$SCRATCH"
  assert_equal "$(git status --short)" ''
}

@test "make distcheck passes there" {
  quietly make -C clone distcheck
}

@test "with the clone deleted, the installed sandbox runs an FPGA job" {
  rm -r clone
  PATH=$SCRATCH/prefix/bin:$PATH
  assert_equal "$(command -v sfpga-sandbox)" "$SCRATCH/prefix/bin/sfpga-sandbox"
  assert_demo_job
}

@test "rpmbuild says what it lacks of Slurm's source" {
  run ! build_rpm
  assert_output --partial "with --define 'slurm_source DIR'"
  run ! build_rpm --define "slurm_source $SCRATCH"
  assert_output --partial "$SCRATCH is no configured Slurm tree"
}

@test "the tarball builds an RPM that needs exactly its Slurm" {
  local version
  version=$(sed -n 's/^ *Version:\s*//p' "$SFPGA_SLURM_SOURCE/META")
  quietly build_rpm --define "slurm_source $SFPGA_SLURM_SOURCE" --define "slurm_build $SFPGA_SLURM_BUILD"
  assert_equal "$(query --queryformat '%{RELEASE}')" "1.slurm$version"
  run -0 query --requires
  assert_line --regexp "^slurm(\(.*\))? = $version\$"
  assert_line --partial openssl-libs
  refute_line --partial libsfpga
}

@test "the RPM's plugins are bound lazily, although the flags ask otherwise" {
  mkdir files
  rpm2cpio rpm/RPMS/*/slurm-fpga-[0-9]*.rpm | cpio --quiet --extract --make-directories --directory files
  assert_lazily_bound files/usr/lib*/slurm-fpga
}

@test "the RPM restarts a running sfpgad on an upgrade, and stops it only on removal" {
  assert_equal "$(query --queryformat '%{PREIN}%{POSTIN}')" '(none)(none)'
  assert_equal "$(scriptlet PREUN 1)" ''
  assert_equal "$(scriptlet POSTUN 1)" $'daemon-reload\ntry-restart sfpgad.service'
  assert_equal "$(scriptlet PREUN 0)" 'disable --now sfpgad.service'
  assert_equal "$(scriptlet POSTUN 0)" daemon-reload
}
