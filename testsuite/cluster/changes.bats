#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A site changes its hardware, or takes the plugins out again.

# bats file_tags=area:setting-up

load lib/cluster

setup_file() { start_sandbox; }

# Gives node2 other boards than node1: the same cards, with two regions and with none.
divide_node2_anew() {
  edit fpga.yaml "s/node\\[1-2\\]/node1/
    s/^  emulated:/& \\&emulated/
    /^nodes:/i\\  halved: {<<: *emulated, regions: 2}\\n  whole: {<<: *emulated, regions: 0}
    /^catalog:/i\\  - {names: node2, boards: [{model: halved, address: 3b:00.0}, {model: whole, address: 3c:00.0}]}"
  edit slurm.conf "/^NodeName=node2/s/Gres=.*/$(sfpga config | sed -n 's/^NodeName=node2 //p')/"
}

@test "an idle node gets another layout while its neighbour runs jobs" {
  user srun -w node2 --gres=fpga:tenant:8 --fpga-bitstream=design1 true
  running=$(start_holder -w node1 --gres=fpga:tenant:5)
  divide_node2_anew
  restart_all
  resume_nodes
  sfpga check --node node2
  probe_again "$running"

  wide=$(start_holder --nodes 2 --gres=fpga:tenant:2)
  assert_equal "$(units_of "$wide")" 'b1r1,b1r2 b0r0,b0r1'
  assert_equal "$(units_of "$(start_holder --gres=fpga:board:1)")" b1
  await_pending "$(submit_holder --gres=fpga:board:1)"
  cancel_all
}

@test "a node whose regions change under a job gives nobody that job's units" {
  job=$(start_holder -w node2 --no-requeue --gres=fpga:tenant:3)
  divide_node2_anew
  restart_all
  next=$(submit -w node2 --gres=fpga:board:2 --wrap ./probe)
  scancel "$job"
  wait_for prints '' squeue --noheader --jobs "$job"
  resume_nodes
  await_state "$next" COMPLETED
  grep -qx UNITS=b0,b1 "slurm-$next.out"
}

@test "boards that change places under a job drain its node, and its next step fails" {
  job=$(start_holder -w node1 --gres=fpga:tenant:1)
  edit fpga.yaml 's/:3b:/:xx:/; s/:3c:/:3b:/; s/:xx:/:3c:/'
  restart_all
  wait_for prints "*job $job got its units on node1 under another layout" sinfo -hn node1 --format %E
  run ! user srun --jobid "$job" --overlap ./probe
  assert_output --partial 'has changed since the job started'
  refute_output --partial opened=
  assert_idle --nodes node2
  cancel_all
}

@test "the plugins can be taken out and put back while other jobs run" {
  user srun --gres=fpga:tenant:1 true
  plain=$(start_holder -w node1)
  edit slurm.conf '/^(GresTypes|Switch|JobSubmitPlugins|Licenses|PluginDir)/d; s/ Gres=.*//'
  edit plugstack.conf 's/^/#/'
  restart_all
  resume_nodes
  probe_again "$plain"
  user srun --nodes 2 true
  run ! submit --gres=fpga:tenant:1 --wrap true

  restore_settings
  resume_nodes
  probe_again "$plain"
  assert_equal "$(seen "$plain" opened)" ''
  start_holder -w node1 --gres=fpga:tenant:5
  await_pending "$(submit_holder -w node1 --gres=fpga:board:1)"
}
