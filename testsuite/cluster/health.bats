#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# One bad unit costs one unit: it leaves service with a reason, and comes back.
# shellcheck disable=SC2016 # the jobs expand their own variables

load lib/cluster

setup_file() {
  start_sandbox --nodes 1 --regions 2
  set_model 'load_timeout: 4'
  probe_often
  keep_settings
}

units_given() { user srun --quiet "--gres=fpga:$1" "${@:2}" printenv SLURM_FPGA_UNITS; }

states() { sfpga list --json | jq --raw-output '[.units[].state] | join(" ")'; }

# assert_only_b0_is_out REASON
assert_only_b0_is_out() {
  await_unit node1 b0 unhealthy
  assert_equal "$(states)" 'unhealthy unhealthy unhealthy free free free'
  run -0 other_user sfpga list
  assert_line --regexp "^node1 +b0 .* unhealthy .* 20[0-9-]+T[0-9:]+ +.*$1"
  assert_equal "$(units_given board:1 --fpga-bitstream=design2) $(units_given tenant:2)" 'b1 b1r0,b1r1'
  user srun --ntasks 16 true
  assert_equal "$(sinfo --noheader --format %E)" none
}

# Leaves b0r0 with a job's traces that cannot be wiped.
spoil_region() {
  local job
  job=$(start_holder --gres=fpga:tenant:1)
  sandbox fault node1 b0r0 wipe-error
  finish "$job"
  await_unit node1 b0r0 unhealthy
}

@test "a board that vanishes leaves service alone, and is cleaned when it returns by itself" {
  user srun --gres=fpga:board:1 true
  await_all_clean
  sandbox fault node1 b0 vanish
  assert_only_b0_is_out 'the emulated board is gone'
  echo 'written meanwhile' 1<>"$(hardware board/memory)"
  sandbox fault node1 b0 none
  await_unit node1 b0 free
  run -0 user srun --quiet --gres=fpga:board:2 sh -c 'tr -d "\0" <"$0"' "$(hardware board/memory)"
  assert_output ''
}

@test "a board that overheats takes no new job, and its running job goes on" {
  job=$(start_holder --gres=fpga:tenant:1)
  sandbox fault node1 b0 overheat
  await_unit node1 b0r1 unhealthy
  assert_equal "$(unit_field node1 b0r0 job) $(units_given tenant:1)" "$job b1r0"
  probe_again "$job"
  finish "$job"
  assert_only_b0_is_out 'it overheated: 110 C'
  sandbox fault node1 b0 none
  await_unit node1 b0 free
}

@test "a load that hangs times out while the other board works, and its job is requeued there" {
  sandbox fault node1 b0 hang
  job=$(submit --gres=fpga:board:1 --fpga-bitstream=design1 --wrap 'printenv SLURM_FPGA_UNITS >>ran')
  wait_for grep -q design1 "$(hardware board/design)"
  assert_equal "$(units_given board:1 --fpga-bitstream=design2)" b1
  await_state "$job" COMPLETED
  assert_equal "$(<ran) $(restarts_of "$job")" 'b1 1'
  assert_only_b0_is_out 'a load hung: it did not finish within 4 s'

  run -1 sfpga health
  assert_output --partial 'node1 b0 is unhealthy since 20'
  sandbox fault node1 b0 none
  run -0 sfpga health
  assert_output 'all units are healthy'
  assert_equal "$(events node1 b0 | tail -n 4 | xargs)" 'load design1 blank reset scrub'
  mend_units
  assert_equal "$(units_given board:2)" b0,b1
}

@test "a job that may not be requeued fails with the fault, and Extra does not name its file" {
  echo design >private-name.rbf
  sandbox fault node1 b0 hang
  job=$(submit --no-requeue --gres=fpga:board:1 --fpga-bitstream=private-name.rbf --wrap true)
  await_state "$job" FAILED
  grep 'cannot load private-name.rbf into b0: it did not finish within 4 s' "slurm-$job.out"
  run -0 scontrol show node node1
  assert_output --partial 'a load hung'
  refute_output --partial private-name

  sandbox fault node1 b1r0 hang
  run ! units_given tenant:2 --fpga-bitstream=design7
  assert_output --partial 'into b1r0: it did not finish'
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

@test "a region that vanishes leaves its neighbour in service" {
  user srun --gres=fpga:board:1 true
  sandbox fault node1 b0r0 vanish
  await_unit node1 b0r0 unhealthy
  assert_equal "$(units_given tenant:3)" b0r1,b1r0,b1r1
  sandbox fault node1 b0r0 none
  await_unit node1 b0r0 free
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

@test "a board whose probe hangs leaves service alone" {
  sandbox fault node1 b0 probe-hang
  assert_only_b0_is_out 'it did not finish within 20 s'
  sandbox fault node1 b0 none
  await_unit node1 b0 free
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

@test "a scrub that never ends takes its unit out" {
  edit fpga.yaml 's/load_timeout: 4/&\n    clean_timeout: 4/'
  sandbox restart node1/sfpgad
  job=$(start_holder --gres=fpga:board:1)
  sandbox fault node1 b0 wipe-hang
  finish "$job"
  assert_only_b0_is_out 'cannot clean b0: it did not finish within 4 s'
}

@test "a job that hangs every unit it meets is requeued three times, and then fails" {
  edit fpga.yaml 's/load_timeout: 4/load_timeout: 2/'
  sandbox restart node1/sfpgad
  for board in b0 b1; do sandbox fault node1 "$board" hang; done
  job=$(submit --gres=fpga:tenant:1 --fpga-bitstream=design1 --wrap true)
  await_state "$job" FAILED
  assert_equal "$(restarts_of "$job")" 3
}

@test "a user's own design that hangs is tried once more, on another board" {
  use_site 'user_designs_on_regions: true'
  echo design >hangs.rbf
  for board in b0 b1; do sandbox fault node1 "$board" hang; done
  job=$(submit --gres=fpga:tenant:1 --fpga-bitstream=hangs.rbf --wrap true)
  await_state "$job" FAILED
  assert_equal "$(restarts_of "$job") $(states)" '1 blocked unhealthy free blocked unhealthy free'
}

@test "the routine check gives a region that hangs a rest, and a check by hand does not" {
  sandbox fault node1 b0r0 hang
  run ! units_given tenant:1 --fpga-bitstream=design1
  wait_for prints '' squeue --noheader
  tries() { grep -c 'stands for the recovery of b0r0' "$SANDBOX/log/sfpgad-node1.out"; }
  run -1 sfpga health --routine
  before=$(tries)
  run -1 sfpga health --routine
  assert_equal "$(tries)" "$before"
  run -1 sfpga health
  assert_equal "$(tries)" $((before + 1))
}

@test "with no design to try it with, only a person brings back a unit whose load hung" {
  edit fpga.yaml '/^ +design[0-9]+:/d; /^catalog:/d'
  edit fpga.yaml "s|load_timeout: 4|&\n    clean: reset_only\n    blank: $SANDBOX/catalog/design1.rbf|"
  sandbox restart node1/sfpgad
  echo design >hangs.rbf
  sandbox fault node1 b0 hang
  run ! units_given board:1 --fpga-bitstream=hangs.rbf
  wait_for prints '' squeue --noheader
  sandbox fault node1 b0 none
  run -1 sfpga health --routine
  assert_output --partial 'a load hung'
  run -0 sfpga health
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
