#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Backfill knows when a board will be whole again.

# bats file_tags=area:scheduler

load lib/cluster

setup_file() { start_sandbox --nodes 1; }

# Two regions are busy on each board: b0 for 10 and 40 minutes, b1 for 20 and 30.
scatter() {
  local minutes
  tenants=()
  for minutes in 10 40 1 1 20 30; do
    tenants+=("$(start_holder --time "$minutes" --gres=fpga:tenant:1)")
  done
  finish "${tenants[2]}"
  finish "${tenants[3]}"
  assert_equal "$(units_of "${tenants[@]:0:2}" "${tenants[@]:4}")" 'b0r0 b0r1 b1r0 b1r1'
}

@test "a board job is due when the first board's last tenant ends" {
  scatter
  board=$(submit_holder --time 5 --gres=fpga:board:1)
  await_pending "$board"
  await_start_at_end_of "$board" "${tenants[5]}"
  scontrol update "job=${tenants[1]}" timelimit=15
  await_start_at_end_of "$board" "${tenants[1]}"
}

@test "a tenant is due when the first board job ends" {
  start_holder --time 40 --gres=fpga:board:1
  first=$(start_holder --time 20 --gres=fpga:board:1)
  await_start_at_end_of "$(submit_holder --time 5 --gres=fpga:tenant:1)" "$first"
}

@test "a short tenant goes in front of a waiting board job, and a long one does not" {
  scatter
  board=$(submit_holder --time 60 --gres=fpga:board:1)
  await_start_at_end_of "$board" "${tenants[5]}"
  long=$(submit_holder --time 45 --gres=fpga:tenant:1)
  start_holder --time 5 --gres=fpga:tenant:1
  assert_equal "$(state_of "$long") $(state_of "$board")" 'PENDING PENDING'
}

@test "a stream of short tenants does not starve a board job" {
  scatter
  board=$(submit_holder --time 60 --gres=fpga:board:1)
  await_start_at_end_of "$board" "${tenants[5]}"
  # shellcheck disable=SC2016
  stream=$(submit --array 1-1000 --time 2 --output /dev/null --gres=fpga:tenant:1 \
    --wrap 'touch "streamed.$SLURM_ARRAY_TASK_ID"; sleep $((1 + SLURM_ARRAY_TASK_ID % 3))')
  wait_for test -e streamed.6
  # Each of these leaves a gap that the stream could fill for ever.
  for i in 0 4 1 5; do finish "${tenants[i]}"; done
  await_holder "$board"
  assert_regex "$(state_of "$stream")" PENDING
}
