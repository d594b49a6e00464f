#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Every FPGA job has a channel of its own, and waits when there is none.

# bats file_tags=area:networking

load lib/cluster

setup_file() { start_sandbox --set SwitchParameters=fpga_first_channel=100 --set Licenses=fpga_channel:3,vivado:8; }

fill_pool() {
  holders=()
  for _ in 1 2 3; do holders+=("$(submit_holder --gres=fpga:tenant:1 "$@")"); done
  for job in "${holders[@]}"; do await_holder "$job"; done
}

channels_of() { for job; do seen "$job" CHANNEL; done | sort | xargs; }

@test "a job on two nodes has one channel, and the job beside it another" {
  wide=$(start_holder --nodes 2 --gres=fpga:tenant:2)
  beside=$(start_holder --gres=fpga:board:1)
  assert_regex "$(seen "$wide" CHANNEL node1)" '^10[012]$'
  assert_equal "$(seen "$wide" CHANNEL node2)" "$(seen "$wide" CHANNEL node1)"
  assert_distinct "$(seen "$wide" CHANNEL node1)" "$(seen "$beside" CHANNEL)"
}

@test "with three channels three jobs run, and the fourth waits for one of them" {
  fill_pool
  assert_equal "$(channels_of "${holders[@]}")" '100 101 102'
  fourth=$(submit_holder --gres=fpga:tenant:1)
  await_pending "$fourth" Licenses
  finish "${holders[1]}"
  await_holder "$fourth"
  assert_equal "$(channels_of "$fourth")" "$(channels_of "${holders[1]}")"
}

@test "a job takes one channel, whatever count of the licence it asks for" {
  fill_pool --licenses=fpga_channel:3,vivado
  assert_equal "$(job_field "${holders[0]}" %W)" vivado,fpga_channel:1
  await_pending "$(submit_holder --gres=fpga:tenant:1 --licenses=fpga_channel:0)" Licenses
}

@test "a running job cannot give up its licence" {
  fill_pool --licenses=vivado
  for licenses in '' vivado; do
    run ! user scontrol update "job=${holders[0]}" "licenses=$licenses"
  done
  user scontrol update "job=${holders[1]}" licenses=fpga_channel:0 || true
  await_pending "$(submit_holder --gres=fpga:tenant:1)" Licenses
}

@test "a pending job gets its licence back" {
  fill_pool
  for licenses in '' vivado fpga_channel:0; do
    job=$(submit_holder --hold --gres=fpga:tenant:1)
    user scontrol update "job=$job" "licenses=$licenses"
    user scontrol release "$job"
    await_pending "$job" Licenses
  done
}

@test "a job without FPGAs cannot use up the pool" {
  refused 'comes only with FPGAs' --licenses=fpga_channel:3
  job=$(submit_holder --hold)
  run ! user scontrol update "job=$job" licenses=fpga_channel:3
  run ! submit --tres-per-task=license/fpga_channel:1 --wrap true
}

@test "a cancelled job keeps its channel until its processes are gone" {
  stubborn=$(submit --gres=fpga:tenant:1 --wrap \
    'trap "" TERM; ./probe >stubborn; while date +%s%N >>alive; do sleep 0.1; done')
  wait_for test -s alive
  start_holder --gres=fpga:tenant:1
  start_holder --gres=fpga:tenant:1
  next=$(submit --gres=fpga:tenant:1 --wrap 'date +%s%N >began; ./probe')
  await_pending "$next" Licenses
  scancel "$stubborn"
  await_state "$next" COMPLETED
  assert_equal "$(grep CHANNEL "slurm-$next.out")" "$(grep CHANNEL stubborn)"
  assert [ "$(<began)" -gt "$(tail -n 1 alive)" ]
}

@test "the pool shrinks and grows under running jobs" {
  fill_pool
  edit slurm.conf 's/fpga_channel:3/fpga_channel:2/'
  reconfigure
  next=$(submit_holder --gres=fpga:tenant:1)
  finish "${holders[0]}"
  await_pending "$next" Licenses
  finish "${holders[1]}"
  await_holder "$next"

  edit slurm.conf 's/fpga_channel:2/fpga_channel:4/'
  reconfigure
  running=("${holders[2]}" "$next")
  for _ in 1 2; do running+=("$(start_holder --gres=fpga:tenant:1)"); done
  assert_equal "$(channels_of "${running[@]}")" '100 101 102 103'
  await_pending "$(submit_holder --gres=fpga:tenant:1)" Licenses
}

@test "a job that was completing when slurmctld restarted leaves the pool its size" {
  fill_pool -w node1
  finish "${holders[0]}"
  stuck=$(start_holder -w node2 --gres=fpga:tenant:1)
  kill_daemon slurmd-node2
  scancel "$stuck"
  sandbox restart controller
  sandbox restart node2
  await_state "$stuck" CANCELLED
  start_holder --gres=fpga:tenant:1
  await_pending "$(submit_holder --gres=fpga:tenant:1)" Licenses
}

@test "a choice of licences cannot stand in for the channel" {
  refused 'cannot choose between licences' --gres=fpga:tenant:1 '--licenses=vivado|fpga_channel'
  refused 'comes only with FPGAs' '--licenses=vivado|fpga_channel:3'
}
