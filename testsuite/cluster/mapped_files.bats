#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Boards that programs reach through regular files, by the AWS example over stand-ins for its tools.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:security

load lib/cluster
load ../hardware/lib/aws

setup_file() {
  start_sandbox --nodes 1 --boards 1 --regions 0
  export HOST=$SANDBOX/host
  mkdir "$HOST" && cd "$HOST" && aws_tools
  install -m 755 "$BATS_TEST_DIRNAME/../../etc/commands/aws-fpga" .
  write_site <<END
models:
  f2:
    backend: command
    command:
      program: $HOST/aws-fpga
      operations: [check, blank, scrub]
      settings: {tools: $HOST/tools, sysfs: $HOST/sys, run_dir: $HOST/aws}
nodes: [{names: node1, boards: [{model: f2, address: "0"}, {model: f2, address: "1"}]}]
END
  keep_settings
  echo agfi-0123456789abcdef0 >"$WORK/fft.agfi"
}

F2=(--gres=fpga:board:1 --fpga-bitstream=fft.agfi)
READ='cat $HOST/sys/bus/pci/devices/*/resource0 2>/dev/null; true'

# An earlier test's designs decide which board a job gets.
slot_of() { in_job "$1" 'echo ${SLURM_FPGA_UNITS#b}'; }

@test "a job opens its own slot's files, and not those of another user's job or of its own user's" {
  first=$(start_obedient "${F2[@]}")
  assert_equal "$(in_job "$first" "$READ")" 'slot 0'
  assert_equal "$(other_user srun --quiet "${F2[@]}" sh -c "$READ")" 'slot 1'
  second=$(start_obedient "${F2[@]}")
  assert_equal "$(in_job "$second" "$READ")" 'slot 1'
  assert_equal "$(in_job "$first" "$READ")" 'slot 0'
  assert_equal "$(other_user srun --quiet sh -c "$READ")" ''
}

@test "the files follow a load inside the job, and are root's again after it, whatever it made of them" {
  job=$(start_obedient --gres=fpga:board:1)
  slot=$(slot_of "$job")
  assert_equal "$(in_job "$job" "sfpga load fft.agfi >/dev/null; $READ")" "slot $slot"
  bar=$HOST/sys/bus/pci/devices/0000:3$slot:00.0/resource0
  in_job "$job" "chmod 666 $bar"
  # Like a process of the user's outside the job.
  setpriv --reuid daemon sleep 1000 <"$bar" 3>&- &
  finish "$job"
  wait_for is_gone $!
  await_all_clean
  assert_equal "$(stat --format '%U %a' "$bar")" 'root 600'
}

@test "a file that sfpgad could not cover in the user's other job is logged, and covered later" {
  first=$(start_obedient "${F2[@]}")
  agent=$(<"$SANDBOX/run/sfpgad-node1.pid")
  # So that it starts no worker before it is traced.
  kill -STOP "$agent"
  strace --follow-forks --trace mount --inject mount:error=ENOMEM \
    --attach "$(pgrep --parent "$agent" | xargs) $agent" &>strace.out 3>&- &
  tracer=$!
  wait_for grep -q "$agent attached" strace.out
  kill -CONT "$agent"
  second=$(submit_holder "${F2[@]}")
  wait_for grep -q 'running steps: cannot cover .*/resource0: Cannot allocate memory' "$SANDBOX/log/sfpgad-node1.out"
  kill "$tracer"
  await_holder "$second"
  wait_for prints "slot $(slot_of "$first")" in_job "$first" "$READ"
}
