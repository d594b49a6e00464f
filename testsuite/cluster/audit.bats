#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# slurmctld finds and mends counts that disagree with its job list.

# bats file_tags=area:recovery

load lib/cluster

setup_file() { start_sandbox --nodes 1 --set SwitchParameters=fpga_audit_interval=1; }

start_tampering() {
  edit slurm.conf "s|^PluginDir=.*|&:$SFPGA_TEST_PLUGINS|; s/^JobSubmitPlugins=/&tamper,/"
  sandbox restart controller
}

# tamper free|busy: and waits for the audit.
tamper() {
  scontrol update "job=$(submit_holder --hold)" "name=tamper-$1"
  wait_for prints '*fpga: audit: the counts of node1 disagreed with its jobs; rebuilt*' take_audit_findings
}

@test "units that were lost from the books are to be had again" {
  start_tampering
  start_holder --gres=fpga:tenant:1
  tamper busy
  assert_equal "$(units_of "$(start_holder --gres=fpga:board:1)")" b1
}

@test "units that were counted as free are their job's again" {
  start_tampering
  start_holder --gres=fpga:tenant:5
  tamper free
  assert_equal "$(units_of "$(start_holder --gres=fpga:tenant:1)")" b1r1
  await_pending "$(submit_holder --gres=fpga:board:1)"
}

@test "licences that Slurm has miscounted are counted again" {
  start_tampering
  job=$(start_holder --gres=fpga:tenant:1)
  for name in take-licences:high return-licences:low; do
    scontrol update "job=$job" "name=${name%:*}"
    wait_for prints "*fpga: audit: the count of the licence fpga_channel * too ${name#*:};*" take_audit_findings
    run -0 scontrol show licenses fpga_channel
    assert_output --partial ' Used=1 '
  done
}

@test "the audit that ends each test finds that too" {
  append slurm.conf SwitchParameters=fpga_audit_interval=86400
  start_tampering
  start_holder --gres=fpga:tenant:1
  scontrol update "job=$(submit_holder --hold)" name=tamper-free
  audit
  assert_regex "$(take_audit_findings)" 'the counts of node1 disagreed'
}

@test "an exception in a hook fails that call, and is logged" {
  start_tampering
  job=$(submit_holder --hold --gres=fpga:board:1)
  run ! scontrol update "job=$job" name=throw
  grep 'fpga: thrown in a hook' "$SANDBOX/log/slurmctld.log"
  scontrol release "$job"
  await_holder "$job"
}
