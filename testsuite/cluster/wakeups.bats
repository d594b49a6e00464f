#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A job starts as soon as it can. Slurm's periodic scheduling and our audit are off here, so a job
# that nothing wakes waits for good, where at a site it would wait for up to a minute.

# bats file_tags=area:scheduler

load lib/cluster

setup_file() {
  start_sandbox --nodes 2 --boards 2 --regions 0 --channels 2 --pool-board 1 \
    --set SchedulerParameters=sched_interval=86400,bf_interval=-1,batch_sched_delay=0,bf_licenses \
    --set 'PartitionName=fpga Nodes=node1 Default=YES' \
    --set SwitchParameters=fpga_audit_interval=86400
}

setup() {
  cd "$WORK" || return
  scontrol update partition=fpga nodes=node1
}

@test "a job that was held for a drained board starts when that is resumed" {
  sfpga drain node1 b0 --reason test
  job=$(submit --gres=fpga:board:2 --wrap true)
  await_pending "$job" 'fpga: it needs units*'
  sfpga resume node1 b0
  await_state "$job" COMPLETED
}

@test "so does one that waits behind another job" {
  sfpga drain node1 b0 --reason test
  start_holder --gres=fpga:board:1
  job=$(submit --gres=fpga:board:1 --wrap true)
  await_pending "$job"
  sfpga resume node1 b0
  await_state "$job" COMPLETED
}

@test "so does one whose board is mended" {
  blank_boards node1 2
  sandbox fault node1 b0 wipe-error
  user srun --gres=fpga:board:2 true
  await_unit node1 b0 unhealthy
  job=$(submit --gres=fpga:board:2 --wrap true)
  await_pending "$job" 'fpga: it needs units*'
  sandbox fault node1 b0 none
  sfpga health
  await_state "$job" COMPLETED
}

@test "a job that a fault has requeued starts again on the other board" {
  await_all_clean
  sandbox fault node1 b0 vanish
  job=$(submit --gres=fpga:board:1 --wrap true)
  await_state "$job" COMPLETED
  assert_equal "$(restarts_of "$job")" 1
}

@test "a job gets the slot or the boards that another has left" {
  for request in --fpga-remote=lab --gres=fpga:board:2; do
    holder=$(start_holder $request)
    job=$(submit $request --wrap true)
    await_pending "$job" '*'
    finish "$holder"
    await_state "$job" COMPLETED
  done
}

@test "so it gets the last channel" {
  start_holder --fpga-remote=lab
  holder=$(start_holder --gres=fpga:board:1)
  job=$(submit --gres=fpga:board:1 --wrap true)
  await_pending "$job" Licenses
  finish "$holder"
  await_state "$job" COMPLETED
}

@test "a held job starts when it asks for less" {
  sfpga drain node1 b0 --reason test
  job=$(submit --gres=fpga:board:2 --wrap true)
  await_pending "$job" 'fpga: it needs units*'
  user scontrol update "job=$job" gres=fpga:board:1
  await_state "$job" COMPLETED
}

@test "or when its partition gains a node that has what it needs" {
  sfpga drain node1 b0 --reason test
  job=$(submit --gres=fpga:board:2 --wrap true)
  await_pending "$job" 'fpga: it needs units*'
  scontrol update partition=fpga nodes=ALL
  await_state "$job" COMPLETED
}

@test "or when another node gains the feature that it asks for" {
  scontrol update partition=fpga nodes=ALL
  scontrol update nodename=node1 AvailableFeatures=fast ActiveFeatures=fast
  sfpga drain node1 b0 --reason test
  # The second is held seconds after the first, when the partition's change can wake nothing any more.
  for _ in 1 2; do
    job=$(submit --constraint fast --gres=fpga:board:2 --wrap true)
    await_pending "$job" 'fpga: it needs units*'
  done
  scontrol update nodename=node2 AvailableFeatures=fast ActiveFeatures=fast
  await_state "$job" COMPLETED
}

@test "a finished job that is requeued loses the record of its last run" {
  job=$(submit --wait --gres=fpga:board:1 --wrap true)
  await_state "$job" COMPLETED
  assert_regex "$(scontrol show job "$job")" '"fpga"'
  scontrol requeuehold "$job"
  wait_for prints '!(*"fpga"*)' scontrol show job "$job"
}

@test "a job that waited through a restart starts when its turn comes" {
  job=$(submit --hold --gres=fpga:board:1 --fpga-remote=lab --wrap true)
  sandbox restart controller
  scontrol release "$job"
  await_state "$job" COMPLETED
}
