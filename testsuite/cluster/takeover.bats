#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A cluster that is taken over a node at a time. node1 is ours. node2 and node3 have their boards
# in gres.conf, with a type and without one.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:setting-up,long

load lib/cluster

setup_file() {
  start_sandbox --nodes 3 --board u55c:0 --board u55c:0
  edit fpga.yaml 's/names: node\[1-3\]/names: node1/'
  append fpga.yaml 'plain_nodes: node[1-3]'
  edit slurm.conf '/^NodeName=node2/s/Gres=.*/Gres=fpga:u55c:2/; /^NodeName=node3/s/Gres=.*/Gres=fpga:2/'
  append gres.conf "NodeName=node1 Name=fpga Type=u55c File=$SANDBOX/dev/node1/b[0-1]" \
    "NodeName=node2 Name=fpga Type=u55c File=$SANDBOX/dev/node2/b[0-1]" \
    "NodeName=node3 Name=fpga File=$SANDBOX/dev/node3/b[0-1]"
  keep_settings
}

@test "a plain node confines its boards as Slurm alone does, and gives each to one job" {
  for case in node2:fpga:u55c:1 node3:fpga:1; do
    node=${case%%:*} gres=${case#*:}
    first=$(start_holder -w "$node" "--gres=$gres")
    second=$(start_holder -w "$node" "--gres=$gres")
    assert_equal "$(seen "$first" opened) $(seen "$second" opened)" 'b0,b0mgmt,b1mgmt b0mgmt,b1,b1mgmt'
    assert_equal "$(seen "$first" UNITS)" ''
    third=$(submit_holder -w "$node" "--gres=$gres")
    await_pending "$third"
    kill_controller
    scontrol update partition=fpga maxtime=UNLIMITED
    await_pending "$third"
    finish "$second"
    await_holder "$third"
    assert_equal "$(seen "$third" opened)" b0mgmt,b1,b1mgmt
    probe_again "$first"
    cancel_all
    assert_equal "$(user srun -w "$node" ./probe | grep denied)" denied=b0,b1
  done
  run -0 sfpga check
}

@test "one script runs on both kinds of node, and one job can span them" {
  job=$(start_holder -N2 --gres=fpga:u55c:1)
  assert_equal "$(seen "$job" opened node1) $(seen "$job" UNITS node1)" 'b0 b0'
  assert_equal "$(seen "$job" denied node2)" b1
  kill_controller
  other=$(start_holder -N2 --gres=fpga:u55c:1)
  assert_equal "$(seen "$other" opened node1) $(seen "$other" denied node2)" 'b1 b0'
}

@test "--exclusive still brings a plain node's boards, and none of ours after a requeue" {
  job=$(start_obedient -w node2 --exclusive)
  kill_controller
  assert_equal "$(in_job "$job" './probe | grep denied')" denied=
  scontrol requeuehold "$job"
  await_state "$job" PENDING
  scontrol update "job=$job" reqnodelist=node1 starttime=now+2
  scontrol release "$job"
  assert_equal "$(in_job "$job" './probe | grep opened')" opened=
  finish "$job"
  job=$(start_holder -w node1,node2 --exclusive --gres=fpga:u55c:1)
  assert_equal "$(seen "$job" opened node1)" b0
  kill_controller
  probe_again "$job"
}

@test "--exclusive jobs outlast a reconfigure on any mixture of nodes, and leave nothing in use" {
  for case in 'node3' 'node3 --gres=fpga:1' 'node1,node2 --gres=fpga:u55c:1' 'node1,node3 --gres=fpga:1' 'node[1-3]'; do
    read -ra words <<<"$case"
    job=$(start_holder --exclusive -w "${words[@]}")
    reconfigure
    probe_again "$job"
    assert_regex "$(scontrol show job "$job")" Restarts=0
    finish "$job"
    user srun -w node3 --gres=fpga:2 true
    user srun -w node1,node2 --gres=fpga:u55c:2 true
  done
}

@test "a job with a design waits for a node that can load it" {
  holder=$(start_holder -w node1 --gres=fpga:u55c:2)
  job=$(submit --gres=fpga:u55c:1 --fpga-bitstream=design1 --wrap 'echo $SLURMD_NODENAME')
  await_pending "$job" '*'
  refused 'node2 has plain FPGA GRES' -w node2 --gres=fpga:u55c:1 --fpga-bitstream=design1
  finish "$holder"
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out")" node1
}

@test "the next node is taken over while jobs run and wait on the others" {
  ours=$(start_holder -w node1 --gres=fpga:u55c:2)
  plain=$(start_holder -w node3 --gres=fpga:2)
  scontrol update nodename=node2 state=drain reason=takeover
  waiting=$(submit_holder --gres=fpga:u55c:1)
  edit fpga.yaml 's/names: node1/names: node[1-2]/'
  edit slurm.conf "/^NodeName=node2/s/Gres=.*/$(sfpga config | grep -o 'Gres=fpga.*')/"
  sandbox restart controller
  sandbox restart node2/sfpgad
  sandbox restart node2
  resume_nodes
  await_holder "$waiting"
  assert_equal "$(seen "$waiting" opened node2) $(seen "$waiting" UNITS)" 'b0 b0'
  probe_again "$ours"
  probe_again "$plain"
  cancel_all
}

@test "jobs from before the plugins run on, or start once their request is repeated" {
  edit slurm.conf '/^(Switch|JobSubmitPlugins|Licenses|PluginDir)/d; s/^GresTypes=.*/GresTypes=fpga/
    /^NodeName=node1/s/Gres=.*/Gres=fpga:u55c:2/'
  edit plugstack.conf 's/^/#/'
  restart_all
  resume_nodes
  running=$(start_holder -w node2 --gres=fpga:u55c:2)
  untyped=$(start_holder -w node3 --gres=fpga:1)
  waiting=$(submit_holder -w node2 --gres=fpga:u55c:1)
  array=$(submit -w node2 --array=1-4%2 --gres=fpga:u55c:1 --wrap true)
  await_pending "$waiting"
  await_saved_state
  restore_settings
  resume_nodes
  probe_again "$running"
  probe_again "$untyped"
  assert_equal "$(seen "$(start_holder -w node3 --gres=fpga:1)" denied)" b0
  await_pending "$waiting" 'fpga: the job was not checked*'
  # As doc/install.md has it.
  squeue -h -t PD -o '%A %b %r' | awk '/ fpga: the job was not/ {print "update job=" $1 " gres=" $2}' | scontrol
  finish "$running"
  await_holder "$waiting"
  wait_for test -e "slurm-${array}_4.out"
}
