#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A job goes to the node that holds its design.

# bats file_tags=area:scheduler

load lib/cluster

setup_file() { start_sandbox --nodes 3 --boards 1 --regions 2; }

# run_on NODE DESIGN: leaves it there.
run_on() { user srun --quiet --nodelist "$1" --gres=fpga:tenant:1 "--fpga-bitstream=$2" true && await_all_clean; }

# The units that are still that job's, or that no job has and that are not clean.
unsettled_after() {
  jq ".data.units[] | select(.owner.job.id == $1 or .owner == null and IN(.state; \"dirty\", \"used\"))" \
    "$SANDBOX"/state/node*/ledger/*
}

# goes_to NODES OPTION...
goes_to() {
  local job
  job=$(start_holder --gres=fpga:tenant:1 "${@:2}")
  assert_equal "$(job_field "$job" %N)" "$1"
  finish "$job"
  wait_for prints '' unsettled_after "$job"
}

loads() { grep -c ' load ' "$SANDBOX/events.log"; }

setup() {
  cd "$WORK" || return
  user srun --quiet --nodes 3 --gres=fpga:board:1 true
  await_all_clean
}

@test "a job goes where its design is, and is not loaded" {
  run_on node3 design1
  run_on node2 design2
  start_holder --nodelist node1 --gres=fpga:tenant:1
  before=$(loads)
  goes_to node3 --fpga-bitstream=design1
  goes_to node2 --fpga-bitstream=design2
  goes_to 'node[2-3]' --fpga-bitstream=design1 --nodes 2 --exclude node1
  assert_equal "$(loads)" $((before + 1))
}

@test "a new design takes an empty region, and then that of the design used longest ago" {
  for place in 'node2 design1' 'node1 design2' 'node1 design3' 'node2 design4' 'node3 design5'; do
    run_on "${place% *}" "${place#* }"
  done
  goes_to node3 --fpga-bitstream=design6
  goes_to node2 --fpga-bitstream=design7
  goes_to node1 --fpga-bitstream=design8
}

@test "a job neither waits nor preempts for the node that has its design" {
  append slurm.conf 'PartitionName=high Nodes=ALL PriorityTier=2' PreemptType=preempt/partition_prio PreemptMode=CANCEL
  sandbox restart controller
  run_on node3 design1
  run_on node1 design2
  run_on node1 design3
  busy=$(start_holder --nodelist node3 --cpus-per-task 16)
  goes_to node2 -p high --fpga-bitstream=design1
  assert_equal "$(state_of "$busy")" RUNNING
}

@test "a job takes no more nodes for the sake of its design" {
  run_on node3 design1
  start_holder --nodelist node3 --cpus-per-task 14
  job=$(start_holder --ntasks 4 --gres=fpga:tenant:1 --fpga-bitstream=design1)
  assert_equal "$(job_field "$job" %D)" 1
}

@test "the site's weights come first" {
  edit slurm.conf 's/^NodeName=node[13] .*/& Weight=2/'
  sandbox restart controller
  run_on node3 design1
  goes_to node2 --fpga-bitstream=design1
}

@test "and so does its topology" {
  append slurm.conf TopologyPlugin=topology/tree
  append topology.conf 'SwitchName=left Nodes=node[1-2]' 'SwitchName=right Nodes=node3' 'SwitchName=top Switches=left,right'
  restart_all
  run_on node3 design1
  goes_to node3 --fpga-bitstream=design1
  goes_to 'node[1-2]' --fpga-bitstream=design1 --nodes 2
}

@test "a job that must load is placed as by Slurm alone: on a node that is in use" {
  run_on node3 design1
  start_holder --nodelist node2 --gres=fpga:tenant:1
  goes_to node2 --fpga-bitstream=design1 --fpga-reload
  goes_to node2
}
