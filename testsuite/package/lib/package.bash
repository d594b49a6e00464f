# SPDX-License-Identifier: GPL-2.0-or-later
# Helpers for tests of an installation. scripts/check-package and scripts/check-install run them.
# shellcheck disable=SC2154 # run sets output

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

CHECKOUT=$(realpath "$BATS_TEST_DIRNAME/../..")

require_throwaway_root() {
  [[ $(cat /usr/sbin/policy-rc.d) == *'exit 101' && $CHECKOUT == /usr/src/slurm-fpga ]] ||
    fail "these tests install and remove packages; run them with scripts/check-package"
}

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

# assert_jobs_outlast_an_upgrade NEW-FILES COMMAND...: COMMAND replaces the last release in /usr.
assert_jobs_outlast_an_upgrade() {
  local job
  make_old_sandbox "$BATS_TEST_TMPDIR/old" "$1" /usr
  SANDBOX=$(mktemp --directory /tmp/sfpga-test.XXXXXX)
  old/sfpga-sandbox up "$SANDBOX" --nodes 1 --boards 1
  use_sandbox "$SANDBOX"
  install "$CHECKOUT"/testsuite/cluster/jobs/{hold,probe} "$WORK"
  cp --archive --link "$SANDBOX/dev" "$SANDBOX/all-dev"
  cd "$WORK" || return
  job=$(start_holder --gres=fpga:tenant:2 --fpga-bitstream=design1)

  "${@:2}"
  # First as the package leaves them: Slurm's daemons are old, and each new step has the new plugins.
  for restart in 'sandbox restart node1/sfpgad' restart_all; do
    $restart
    # A new sfpgad wipes kept designs, and until then their devices fail with another error.
    wait_for prints '' find "$SANDBOX/dev" -type c -perm 0
    probe_again "$job"
    assert_equal "$(seen "$job" opened)" b0r0,b0r1
    for design in design2 design3; do
      run -0 batch --gres=fpga:tenant:2 "--fpga-bitstream=$design" --wrap ./probe
      assert_line opened=b0r2,b0r3
      wait_for prints "*load $design*scrub" events node1 b0r2
    done
  done
  assert_equal "$(seen "$job" denied)" b0,b0mgmt,b0r2,b0r3
  assert_equal "$(events node1 b0r0 | tail -n 1)" 'load design1'
  finish "$job"
  wait_for prints '*load design1*scrub*' events node1 b0r0
  assert_idle
}

end_sandbox() {
  [[ -n ${SANDBOX-} ]] || return 0
  [[ -n ${BATS_TEST_COMPLETED-} ]] || show_cluster
  sfpga-sandbox down "$SANDBOX"
  rm -rf "$SANDBOX"
}

# Prints what is left of ours outside the checkout.
our_files() { find /etc /usr /var/lib -path /usr/src -prune -o -name '*s*fpga*' -print; }

# assert_lazily_bound DIR: its three libraries and six plugins.
assert_lazily_bound() {
  run -0 readelf --dynamic "$1"/*.so
  assert_equal "$(grep -c ^File: <<<"$output")" 9
  refute_output --regexp 'FLAGS.*NOW'
}

# assert_links_lead_somewhere DIR: those of the installed manual.
assert_links_lead_somewhere() {
  local page link
  for page in "$1"/*.md "$1"/doc/*.md; do
    while read -r link; do
      assert test -e "${page%/*}/$link"
    done < <(grep -oP '\]\(\K[^)#:]+(?=[)#])' "$page")
  done
}

# record_systemctl DIR: puts a systemctl there that succeeds, and logs to SYSTEMCTL_LOG.
record_systemctl() {
  SYSTEMCTL_LOG=$BATS_TEST_TMPDIR/systemctl.log
  : >"$SYSTEMCTL_LOG"
  printf '%s\n' '#!/bin/sh' "echo \"\$*\" >>'$SYSTEMCTL_LOG'" | install -D /dev/stdin "$1/systemctl"
}
