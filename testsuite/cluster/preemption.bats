#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Preemption evicts those jobs that are in the way, and no others.

# bats file_tags=area:scheduler

load lib/cluster

setup_file() {
  start_sandbox --nodes 1 --set PreemptType=preempt/partition_prio --set PreemptMode=CANCEL \
    --set 'PartitionName=high Nodes=ALL PriorityTier=2' \
    --set 'PartitionName=safe Nodes=ALL PreemptMode=OFF' \
    --set 'PartitionName=requeue Nodes=ALL PreemptMode=REQUEUE'
}

states_of() { for job; do state_of "$job"; done | uniq | xargs; }

@test "a board job evicts the tenants of one board, although their ids alternate" {
  on_b0=() on_b1=()
  for _ in 1 2 3 4; do
    on_b0+=("$(submit_holder --hold --gres=fpga:tenant:1)")
    on_b1+=("$(submit_holder --hold --gres=fpga:tenant:1)")
  done
  for job in "${on_b0[@]}" "${on_b1[@]}"; do scontrol release "$job" && await_holder "$job"; done
  assert_equal "$(units_of "${on_b0[@]}" "${on_b1[@]}")" "$(echo b{0,1}r{0..3})"

  assert_equal "$(units_of "$(start_holder -p high --gres=fpga:board:1)")" b0
  assert_equal "$(states_of "${on_b0[@]}") $(states_of "${on_b1[@]}")" 'PREEMPTED RUNNING'
}

@test "a board with a tenant that must stay is left alone" {
  beside=$(start_holder --gres=fpga:tenant:3)
  start_holder -p safe --gres=fpga:tenant:1
  victim=$(start_holder --gres=fpga:tenant:2)
  assert_equal "$(units_of "$(start_holder -p high --gres=fpga:board:1)")" b1
  assert_equal "$(states_of "$beside" "$victim")" 'RUNNING PREEMPTED'
}

@test "nobody is evicted where that would free no board" {
  spared=()
  for _ in b0 b1; do
    spared+=("$(start_holder --gres=fpga:tenant:3)")
    start_holder -p safe --gres=fpga:tenant:1
  done
  await_pending "$(submit_holder -p high --gres=fpga:board:1)"
  assert_equal "$(states_of "${spared[@]}")" RUNNING
}

@test "nobody is evicted while a board is free" {
  tenant=$(start_holder --gres=fpga:tenant:2)
  start_holder -p high --gres=fpga:board:1
  assert_equal "$(state_of "$tenant")" RUNNING
}

@test "tenants evict one board job, and share its board" {
  first=$(start_holder --gres=fpga:board:1)
  second=$(start_holder --gres=fpga:board:1)
  three=$(start_holder -p high --gres=fpga:tenant:3)
  one=$(start_holder -p high --gres=fpga:tenant:1)
  assert_equal "$(units_of "$three" "$one")" 'b0r0,b0r1,b0r2 b0r3'
  assert_equal "$(states_of "$first" "$second")" 'PREEMPTED RUNNING'
}

@test "a job that was requeued by preemption gets its type and design again" {
  victim=$(start_holder -p requeue --gres=fpga:tenant:5 --fpga-bitstream=design1)
  board=$(start_holder -p high --gres=fpga:board:1)
  restart_at_once "$victim"
  await_pending "$victim"
  rm "holding.$victim"
  finish "$board"
  await_holder "$victim"
  assert_regex "$(seen "$victim" opened)" '^(b[01]r[0-3],){4}b[01]r[0-3]$'
  for unit in $(seen "$victim" opened | tr , ' '); do
    assert_equal "$(events node1 "$unit" | grep -E '^(load|blank)' | tail -n 1)" 'load design1'
  done
}

@test "sfpga check wants enough passes to find the tenants of one board" {
  sfpga check
  edit slurm.conf /^PreemptParameters/d
  sandbox restart controller
  run -1 sfpga check
  assert_line --partial 'set PreemptParameters=reorder_count=8'
}
