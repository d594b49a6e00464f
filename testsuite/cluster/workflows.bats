#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What users do with any job works with an FPGA job.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:submitting

load lib/cluster

setup_file() { start_sandbox --nodes 1; }

setup() {
  cd "$WORK" || return
  blank_boards node1 2
}

@test "each task of an array has units and a channel of its own" {
  array=$(submit_holder --array 1-5 --gres=fpga:tenant:2 --fpga-bitstream=design1)
  tasks=()
  for task in 1 2 3 4; do
    await_state "${array}_$task" RUNNING
    tasks+=("$(job_field "${array}_$task" %A)")
    await_holder "${tasks[-1]}"
  done
  assert_equal "$(units_of "${tasks[@]}")" 'b0r0,b0r1 b0r2,b0r3 b1r0,b1r1 b1r2,b1r3'
  mapfile -t channels < <(for job in "${tasks[@]}"; do seen "$job" CHANNEL; done)
  assert_distinct "${channels[@]}"
  await_pending "$array"_5
  finish "${tasks[2]}"
  await_holder "$array"
  assert_equal "$(units_of "$array") $(cat "$(seen "$array" BITSTREAM)")" \
    'b1r0,b1r1 An emulated bitstream: design1'
}

@test "a job that waits for another holds nothing meanwhile" {
  first=$(start_holder --gres=fpga:tenant:1)
  second=$(submit_holder --dependency "afterok:$first" --gres=fpga:board:2)
  await_pending "$second" Dependency
  finish "$(start_holder --gres=fpga:tenant:7)"
  finish "$first"
  await_holder "$second"
  assert_equal "$(units_of "$second")" b0,b1
}

@test "a requeued job gives its units back, and is placed and loaded afresh" {
  job=$(start_holder --gres=fpga:board:1 --fpga-bitstream=design2)
  user scontrol requeue "$job"
  await_state "$job" PENDING
  assert_equal "$(units_of "$(start_holder --gres=fpga:board:1 --fpga-bitstream=design2)")" b0
  rm "holding.$job"
  restart_at_once "$job"
  await_holder "$job"
  assert_equal "$(units_of "$job") $(events node1 b1 | tail -n 1)" 'b1 load design2'
  assert_regex "$(user sfpga status "$job")" 'node1 +b1 +design2'
}

@test "a finished job that is requeued has no record until it runs again" {
  job=$(submit --wait --gres=fpga:tenant:1 --wrap ./probe)
  await_state "$job" COMPLETED
  scontrol requeuehold "$job"
  wait_for prints '!(*"fpga"*)' scontrol show job "$job"
  rm "slurm-$job.out"
  scontrol release "$job"
  restart_at_once "$job"
  wait_for grep -qx opened=b0r0 "slurm-$job.out"
}

@test "a suspended job keeps its units and its design, also through a restart" {
  job=$(start_holder --gres=fpga:tenant:5 --fpga-bitstream=design3)
  scontrol suspend "$job"
  sandbox restart controller
  board=$(submit_holder --gres=fpga:board:1)
  await_pending "$board"
  scontrol resume "$job"
  probe_again "$job"
  assert_equal "$(seen "$job" opened) $(events node1 b0r0 | tail -n 1)" \
    'b0r0,b0r1,b0r2,b0r3,b1r0 load design3'
  scontrol suspend "$job"
  scancel "$job"
  await_holder "$board"
}

@test "an exclusive job gets the units that it asks for, and no more" {
  for request in tenant:2=b0r0,b0r1 board:1=b0; do
    run -0 batch --exclusive "--gres=fpga:${request%=*}" --wrap 'srun ./probe'
    assert_line "UNITS=${request#*=}"
    refute_line --regexp '^opened=.*b1'
  done
}

@test "a pending job can change its FPGAs or gain them, but not lose them" {
  for change in fpga:tenant:1=fpga:board:2=b0,b1 none=fpga:tenant:3=b0r0,b0r1,b0r2 none=fpga:1=b0; do
    IFS='=' read -r before after units <<<"$change"
    job=$(submit_holder --hold "--gres=$before")
    user scontrol update "job=$job" "gres=$after"
    user scontrol release "$job"
    await_holder "$job"
    assert_equal "$(units_of "$job")" "$units"
    assert_equal "$(job_field "$job" %W)" fpga_channel:1
    finish "$job"
  done
  run ! user scontrol update "job=$(submit_holder --hold --gres=fpga:board:1)" gres=fpga:0
  assert_output --partial "cannot take a job's last GRES away"
}

@test "one task of a pending array can change its FPGAs" {
  array=$(submit --hold --array 1-2 --gres=fpga:tenant:1 --wrap 'echo $SLURM_FPGA_UNITS')
  user scontrol update "job=${array}_2" gres=fpga:board:2
  user scontrol release "$array"
  wait_for prints '' squeue --noheader
  assert_equal "$(cat "slurm-${array}_1.out" "slurm-${array}_2.out" | xargs)" 'b0r0 b0,b1'
}

@test "a running job's other settings can change" {
  job=$(start_holder --time 20 --gres=fpga:tenant:5)
  user scontrol update "job=$job" timelimit=10 name=renamed comment=text
  await_pending "$(submit_holder --gres=fpga:board:1)"
  probe_again "$job"
  assert_equal "$(seen "$job" opened)" b0r0,b0r1,b0r2,b0r3,b1r0
}
