#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Boards and their regions exclude each other.

# bats file_tags=area:scheduler

load lib/cluster

setup_file() { start_sandbox --nodes 1; }

@test "eight one-region jobs run at once on two boards, and the ninth waits" {
  jobs=() units=()
  for _ in {1..8}; do jobs+=("$(submit_holder --gres=fpga:tenant:1)"); done
  for job in "${jobs[@]}"; do
    await_holder "$job"
    units+=("$(seen "$job" opened)")
  done
  assert_equal "$(printf '%s\n' "${units[@]}" | sort | xargs)" "$(echo b{0,1}r{0..3})"

  ninth=$(submit_holder --gres=fpga:tenant:1)
  await_pending "$ninth"
  finish "${jobs[5]}"
  await_holder "$ninth"
  assert_equal "$(seen "$ninth" opened)" "${units[5]}"
}

@test "a board job waits while every board has a tenant" {
  first=$(start_holder --gres=fpga:tenant:3)
  second=$(start_holder --gres=fpga:tenant:2)
  assert_equal "$(seen "$first" opened) $(seen "$second" opened)" "b0r0,b0r1,b0r2 b1r0,b1r1"

  board=$(submit_holder --gres=fpga:board:1)
  await_pending "$board"
  finish "$second"
  await_holder "$board"
  assert_equal "$(seen "$board" UNITS)" b1
}

@test "a tenant waits while every board is taken whole" {
  first=$(start_holder --gres=fpga:board:1)
  start_holder --gres=fpga:board:1

  tenant=$(submit_holder --gres=fpga:tenant:1)
  await_pending "$tenant"
  finish "$first"
  await_holder "$tenant"
  assert_equal "$(seen "$tenant" opened)" "$(seen "$first" UNITS)r0"
}

@test "tenants are packed, so a board job runs beside them" {
  start_holder --gres=fpga:tenant:1
  start_holder --gres=fpga:tenant:2
  board=$(start_holder --gres=fpga:board:1)
  assert_equal "$(seen "$board" UNITS)" b1
}

@test "a request without a type gets the site's default" {
  use_site 'default_type: tenant'
  job=$(start_holder --gres=fpga:2)
  assert_equal "$(seen "$job" opened)" b0r0,b0r1
  assert_equal "$(job_field "$job" %b)" gres/fpga:tenant:2
}

@test "a job without FPGAs runs while all of them are taken" {
  start_holder --gres=fpga:board:2
  run -0 user srun --quiet printenv SLURMD_NODENAME
  assert_output node1
}

@test "scontrol show job -d names the bits that the job has" {
  start_holder --gres=fpga:tenant:1
  job=$(start_holder --gres=fpga:tenant:4)
  assert_equal "$(seen "$job" opened)" b1r0,b1r1,b1r2,b1r3
  run -0 scontrol --details show job "$job"
  assert_output --partial 'GRES=fpga:tenant:4(IDX:4-7)'
}
