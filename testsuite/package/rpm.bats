#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The RPM's life, in order, in a Debian root that scripts/check-package has made. There rpm knows no
# other package, so the names of the RPM's dependencies are not tried.

load ../cluster/lib/cluster
load ../cluster/lib/release
load lib/package

setup_file() {
  require_throwaway_root
  RPM=$(echo /root/slurm-fpga-*.rpm)
  export RPM
  # These are the libraries that the RPM would bring.
  DEBIAN_FRONTEND=noninteractive apt-get satisfy --yes --no-install-recommends \
    "$(dpkg-deb --field /root/slurm-fpga_*.deb Depends)"
}

setup() { cd "$BATS_TEST_TMPDIR" || return; }

teardown() { end_sandbox; }

teardown_file() { :; }

@test "it installs, and Debian's Slurm runs an FPGA job" {
  rpm --install --nodeps "$RPM"
  rpm --verify --nodeps slurm-fpga
  assert_demo_job
}

@test "its removal leaves nothing" {
  run -0 rpm --erase slurm-fpga
  refute_output --regexp 'error|warning|failed'
  assert_equal "$(our_files)" ''
}

@test "jobs run on through an upgrade from the last release, and are cleaned up after" {
  [[ -d /root/last-release ]] || skip 'this tree has no git history to build the last release from'
  mkdir new
  rpm2archive - <"$RPM" | tar --extract --gzip --directory new
  rpm --install --nodeps /root/last-release/slurm-fpga-*.rpm
  assert_jobs_outlast_an_upgrade new/usr rpm --upgrade --nodeps "$RPM"
  assert_equal "$(rpm --query slurm-fpga)" "$(basename "$RPM" .rpm)"
}
