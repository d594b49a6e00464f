# SPDX-License-Identifier: GPL-2.0-or-later
# Helpers for tests of an installation. scripts/check-package and scripts/check-install run them.
# shellcheck disable=SC2154 # run sets output

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

CHECKOUT=$(realpath "$BATS_TEST_DIRNAME/../..")

# Judges the first job of scripts/demo, on the sfpga-sandbox that is on PATH.
assert_demo_job() {
  local demo region
  run -0 "$CHECKOUT/scripts/lib/demo-jobs"
  demo=$output
  assert_line --regexp '^ *1 +regions +nobody +RUNNING '
  assert_line --regexp '^1\|regions\|COMPLETED\|.*gres/fpga:tenant=2.*"design1"'

  run sed -n '/^\$ cat slurm-1.out/,/^ready/p' <<<"$demo"
  assert_line SLURM_FPGA_UNITS=b0r0,b0r1
  assert_line SLURM_FPGA_CHANNEL=100
  assert_line --regexp '^SLURM_FPGA_BITSTREAM=/.*/design1.rbf$'
  assert_equal "$(sed -n 's/ *opens$//p' <<<"$output" | xargs)" 'b0r0 b0r1'

  for region in b0r0 b0r1; do
    assert_regex "$(sed -n "s/^[0-9.]* node1 $region //p" <<<"$demo" | xargs)" 'load design1 .*scrub'
  done
}

# assert_lazily_bound DIR: its library and five plugins.
assert_lazily_bound() {
  run -0 readelf --dynamic "$1"/*.so
  assert_equal "$(grep -c ^File: <<<"$output")" 6
  refute_output --regexp 'FLAGS.*NOW'
}

# record_systemctl DIR: puts a systemctl there that succeeds, and logs to SYSTEMCTL_LOG.
record_systemctl() {
  SYSTEMCTL_LOG=$BATS_TEST_TMPDIR/systemctl.log
  : >"$SYSTEMCTL_LOG"
  printf '%s\n' '#!/bin/sh' "echo \"\$*\" >>'$SYSTEMCTL_LOG'" | install -D /dev/stdin "$1/systemctl"
}
