#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Shells on demand, judged by what the emulated boards logged. Both boards start with the shell a.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:scheduler

load lib/cluster

setup_file() { start_sandbox --nodes 1 --boards 2 --regions 2 --shells a,b --accounting; }

setup() {
  cd "$WORK" || return
  user srun --quiet --gres=fpga:board:2 -C a true
  await_all_clean
  : >"$SANDBOX/events.log"
}

switches() { sed -n 's/^[^ ]* node1 \(b.\) shell /\1:/p' "$SANDBOX/events.log" | xargs; }
SHELL_SEEN='board=$(echo $SLURM_FPGA_UNITS | cut -c 2); cat ../hardware/node1/*:$(printf %x $((0x3b + board))):*/board/shell'

@test "a job gets the shell that its constraint or its design names, and list and the record show it" {
  job=$(submit --gres=fpga:board:1 -C b --wrap "$SHELL_SEEN")
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out")" b
  board=$(switches) board=${board%:b}
  assert_equal "$(unit_field node1 "$board" 'shell + " of " + (.shells | join(","))')" 'b of a,b'
  run -0 sfpga list
  assert_line --regexp "^node1 +$board .* b +a,b\$"
  run -0 sfpga status "$job"
  assert_line --partial "node1 $board was switched from the shell a to b"

  echo b >b.rbf
  echo '{version: 1, images: [{file: b.rbf, shell: b}]}' >b.yaml
  assert_equal "$(batch --gres=fpga:board:2 --fpga-bitstream=b.yaml --wrap 'cat ../hardware/node1/*/board/shell' | xargs)" 'b b'
  echo '{version: 1, images: [{file: b.rbf, shell: c}]}' >c.yaml
  refused 'does not fit' --gres=fpga:board:1 --fpga-bitstream=c.yaml
  refused 'feature' --gres=fpga:board:1 -C c
}

@test "five jobs that alternate between two shells on two boards cost one switch" {
  for shell in a b a b a; do jobs+=("$(submit --gres=fpga:board:1 -C "$shell" --wrap "$SHELL_SEEN")"); done
  for job in "${jobs[@]}"; do await_state "$job" COMPLETED; done
  assert_equal "$(for job in "${jobs[@]}"; do cat "slurm-$job.out"; done | xargs)" 'a b a b a'
  assert_regex "$(switches)" '^b.:b$'
}

@test "a switch waits for the board's tenants, and later tenants do not starve it" {
  other=$(start_holder --gres=fpga:board:1 -C a --time 60)
  tenant=$(start_holder --gres=fpga:tenant:1 -C a --time 10)
  job=$(submit --gres=fpga:tenant:1 -C b --time 10 --wrap "$SHELL_SEEN")
  await_start_at_end_of "$job" "$tenant"
  run -0 sfpga status "$job"
  assert_line --partial 'It waits for 1 region'
  later=$(submit_holder --gres=fpga:tenant:1 -C a --time 30)
  await_pending "$later" Priority
  assert_equal "$(switches)" ''
  finish "$tenant"
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out") $(state_of "$other")" 'b RUNNING'
}

@test "a switch that fails takes the board out, requeues the job, and is recovered" {
  start_holder --gres=fpga:board:1 -C a >holder
  board=b$((1 - $(units_of "$(<holder)" | tr -d b)))
  sandbox fault node1 "$board" load-error
  job=$(submit --gres=fpga:board:1 -C b --wrap "$SHELL_SEEN")
  await_unit node1 "$board" unhealthy
  assert_regex "$(unit_field node1 "$board" reason)" 'shell'
  wait_for prints 1 restarts_of "$job"
  sandbox fault node1 "$board" none
  sfpga resume node1 "$board"
  await_state "$job" COMPLETED
  assert_equal "$(tail -n 1 "slurm-$job.out")" b
}

@test "a switch is not charged to the job, and one that breaks off is made good" {
  for board in b0 b1; do sandbox fault node1 "$board" hang; done
  job=$(submit --no-requeue --gres=fpga:board:1 -C b --time 5 --wrap "$SHELL_SEEN")
  wait_for grep -qx none "$SANDBOX"/hardware/node1/*/board/shell
  wait_for prints '!(300)' eval "SLURM_TIME_FORMAT=%s squeue --noheader --jobs $job --format '%e - %S' | xargs expr"
  kill_daemon sfpgad-node1
  for board in b0 b1; do sandbox fault node1 "$board" none; done
  sandbox restart node1/sfpgad
  await_state "$job" COMPLETED
  assert_equal "$(tail -n 1 "slurm-$job.out")" b
  mend_units
  run -1 grep -x none "$SANDBOX"/hardware/node1/*/board/shell
}

@test "after a restart the card says which shell it has" {
  kill_daemon sfpgad-node1
  echo b >"$(hardware board/shell)"
  sandbox restart node1/sfpgad
  wait_for prints b unit_field node1 b0 shell
  sandbox restart controller
  assert_equal "$(batch --gres=fpga:board:1 -C b --wrap 'echo $SLURM_FPGA_UNITS') $(switches)" 'b0 '
}

@test "a site's program switches the shell, and the card is not taken at its word" {
  printf '%s\n' '#!/bin/sh' "[ -e $WORK/idle ] || echo \$2 >$SANDBOX/hardware/node1/\$1/board/shell" >"$SANDBOX/etc/switch"
  chmod 755 "$SANDBOX/etc/switch"
  set_model "switch: [$SANDBOX/etc/switch, \"{address}\", \"{shell}\"]" 'clean_timeout: 8'
  restart_all
  assert_equal "$(batch --gres=fpga:board:2 -C b --wrap "$SHELL_SEEN") $(switches)" 'b '
  touch idle
  run ! user srun --gres=fpga:board:1 -C a true
  rm idle
  assert_output --partial 'cannot switch'
}

@test "a job in a reservation of one region has its board switched" {
  wait_for scontrol create reservation=one start=now duration=60 users=daemon nodes=node1 TRES=cpu=1,gres/fpga:tenant=1
  run batch --reservation one --gres=fpga:tenant:1 -C b --wrap "$SHELL_SEEN"
  cancel_all
  wait_for scontrol delete reservation=one
  assert_output b
}

@test "a card that cannot tell its shell is given it again after a boot" {
  batch --gres=fpga:board:2 -C b --wrap true
  await_all_clean
  rm "$(hardware board/shell)"
  : >"$SANDBOX/events.log"
  sandbox restart node1 --reboot
  wait_for prints b0:b switches
}
