#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# One bad unit costs one unit: it leaves service with a reason, and comes back.

# bats file_tags=area:recovery

load lib/cluster
load lib/health

setup_file() { start_sandbox --nodes 1 --regions 2; }

# Leaves b0r0 with a job's traces that cannot be wiped.
spoil_region() {
  local job
  job=$(start_holder --gres=fpga:tenant:1)
  sandbox fault node1 b0r0 wipe-error
  finish "$job"
  await_unit node1 b0r0 unhealthy
}

@test "a board that refuses every design stays out until health finds that it loads again" {
  sandbox fault node1 b0 load-error
  run ! units_given board:1 --fpga-bitstream=design3
  wait_for prints '' squeue --noheader
  run -1 sfpga health --json
  assert_equal "$(jq --compact-output '[.ok, .units[].unit]' <<<"$output")" '[false,"b0"]'
  assert_only_b0_is_out "it refuses the catalogue's designs: .*CRC error"
}

@test "a region that cannot be cleaned costs that region and its whole board, through every restart" {
  spoil_region
  since=$(unit_field node1 b0r0 since)
  sfpga drain node1 b1r1 --reason 'a loose cable'
  for restart in true reconfigure kill_controller 'sandbox restart node1/sfpgad --kill' 'sandbox restart node1' \
    'scontrol update partition=fpga nodes=ALL'; do
    # shellcheck disable=SC2086 # a command with its arguments
    wait_for $restart
    wait_for prints 'blocked unhealthy free blocked free offline' states
    assert_equal "$restart: $(units_given tenant:2)" "$restart: b0r1,b1r0"
  done
  assert_equal "$(unit_field node1 b0r0 since)" "$since"
  assert_regex "$(unit_field node1 b0r0 reason)" "cannot clean b0r0: .*memory does not answer"
}

@test "a waiting job does not start on a bad unit when Slurm replays its jobs" {
  spoil_region
  holder=$(start_holder --gres=fpga:board:1)
  waiting=$(submit_holder --gres=fpga:board:1)
  await_pending "$waiting"
  scontrol update partition=fpga nodes=ALL || true # It takes effect, but can report a stale error.
  finish "$holder"
  await_holder "$waiting"
  assert_equal "$(units_of "$waiting")" b1
}

@test "resume has a unit tried again, and says how that went" {
  spoil_region
  run -1 sfpga resume node1 b0r0
  assert_output --regexp '^node1 b0r0 is unhealthy: cannot clean'
  sandbox fault node1 b0r0 none
  run -0 sfpga resume node1 b0r0
  assert_output 'node1 b0r0 is in service'
}

@test "a resume waits its turn behind another on the same board" {
  job=$(start_holder --gres=fpga:tenant:2)
  for unit in b0r0 b0r1; do sandbox fault node1 "$unit" wipe-error; done
  finish "$job"
  for unit in b0r0 b0r1; do await_unit node1 "$unit" unhealthy; done
  sandbox fault node1 b0r0 wipe-hang
  sandbox fault node1 b0r1 none
  : >"$SANDBOX/events.log"
  sfpga resume node1 b0r0 &>/dev/null 3>&- &
  wait_for prints '*reset' events node1 b0r0
  sfpga resume node1 b0r1 &>second 3>&- &
  wait_for prints '*"retry":true*' scontrol show node node1
  wait_for prints '' eval 'scontrol show node node1 | grep retry'
  sandbox fault node1 b0r0 none
  wait $!
  assert_equal "$(<second)" 'node1 b0r1 is in service'
}

@test "a resume that another writer of Extra has undone is sent again" {
  spoil_region
  sandbox fault node1 b0r0 none
  agent=$(<"$SANDBOX/run/sfpgad-node1.pid")
  kill -STOP "$agent"
  before=$(scontrol show node node1 | sed -n 's/^ *Extra=//p')
  sfpga resume node1 b0r0 &>resumed 3>&- &
  wait_for prints '*"retry":true*' scontrol show node node1 || kill -CONT "$agent"
  scontrol update nodename=node1 "extra=$before"
  kill -CONT "$agent"
  wait $!
  assert_equal "$(<resumed)" 'node1 b0r0 is in service'
}

@test "a region that is lost during its load is found by the probe after it, and its job moves" {
  sandbox fault node1 b0r0 hang
  job=$(submit --gres=fpga:tenant:1 --fpga-bitstream=design1 --wrap 'printenv SLURM_FPGA_UNITS')
  wait_for grep -q design1 "$(hardware region0/design)"
  sandbox fault node1 b0r0 vanish
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out") $(restarts_of "$job") $(unit_field node1 b0r0 state)" 'b1r0 1 unhealthy'
}

@test "an sfpgad that answers nothing counts as away" {
  agent=$(<"$SANDBOX/run/sfpgad-node1.pid")
  kill -STOP "$agent"
  run sfpga health node1
  reason=$(unit_field node1 b0 reason)
  kill -CONT "$agent"
  assert_equal "$status $reason" '1 sfpgad is not running'
  sfpga health
  await_unit node1 b0 free
}

@test "as HealthCheckProgram it brings a unit back unasked" {
  printf '%s\n' '#!/bin/sh' \
    "SLURM_CONF=$SLURM_CONF exec $(dirname "$(command -v sfpga)")/../sbin/sfpga-health" >"$SANDBOX/etc/health"
  chmod +x "$SANDBOX/etc/health"
  append slurm.conf "HealthCheckProgram=$SANDBOX/etc/health" HealthCheckInterval=2
  reconfigure
  spoil_region
  sandbox fault node1 b0r0 none
  await_unit node1 b0r0 free
  run ! grep 'health_check' "$SANDBOX/log/slurmd-node1.log"
  run -0 env SLURMD_NODENAME=cpu7 sfpga health
  run -1 user sfpga health
  assert_output --partial 'only root'
}

@test "a slow scrub idles neither the node nor its other board, and the job that needs it waits" {
  job=$(start_holder --gres=fpga:board:1)
  echo secret 1<>"$(hardware board/memory)"
  sandbox fault node1 b0 wipe-hang
  finish "$job"
  await_unit node1 b0 cleaning
  assert_idle
  wait_for prints '*cleaning*' scontrol show node node1
  assert_equal "$(units_given board:1) $(units_given tenant:1 --fpga-bitstream=design1)" 'b1 b1r0'

  job=$(submit --gres=fpga:board:2 --wrap "tr -d '\0' <$(hardware board/memory)")
  wait_for tasks_wait 1
  # As a reset and udev would.
  node=$SANDBOX/dev/node1/b0
  chmod 666 "$node"
  wait_for prints 0 stat --format %a "$node"
  rm "$node"
  reconfigure
  assert_equal "$(stat --format %a "$node")" 0
  sandbox fault node1 b0 none
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out")" ''
}

@test "a job waits while the unit that it was given is being tried" {
  job=$(start_obedient --gres=fpga:board:1)
  sandbox fault node1 b0 load-error
  run ! in_job "$job" 'sfpga load design3'
  finish "$job"
  await_all_clean
  sandbox fault node1 b0 wipe-hang
  sfpga health &>/dev/null 3>&- &
  await_unit node1 b0 cleaning
  assert_equal "$(units_given board:1)" b1
  job=$(submit --gres=fpga:board:2 --fpga-bitstream=design1 --wrap true)
  wait_for tasks_wait 1
  sandbox fault node1 b0 none
  await_state "$job" COMPLETED
  assert_equal "$(restarts_of "$job")" 0
  wait $!
}

@test "without sfpgad the boards leave service, and the job that found it out runs when it is back" {
  kill_daemon sfpgad-node1
  job=$(submit --gres=fpga:board:1 --wrap true)
  await_unit node1 b1 unhealthy
  assert_equal "$(unit_field node1 b0 reason)" 'sfpgad is not running'
  user srun true
  sandbox restart node1/sfpgad
  await_state "$job" COMPLETED
  assert_equal "$(restarts_of "$job")" 1

  kill_daemon sfpgad-node1
  run -1 sfpga health node1
  assert_equal "$(unit_field node1 b0 reason)" 'sfpgad is not running'
  sandbox restart node1/sfpgad
}
