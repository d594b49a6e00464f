#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Jobs whose units are still being loaded come through a restart of any daemon.

# bats file_tags=area:recovery

load lib/cluster

setup_file() { start_sandbox; }

setup() {
  cd "$WORK" || return
  blank_boards 'node[1-2]' 2
}

# starts_after COMMAND...: a batch job on two nodes, of which one is loading, and an srun.
starts_after() {
  local job client
  rm -f srun.out
  sandbox fault node1 b0 hang
  job=$(submit_holder --nodes 2 --gres=fpga:board:1 --fpga-bitstream=design1)
  wait_for grep -q design1 "$(hardware board/design)"
  sandbox fault node1 b1 hang
  user srun -w node1 --gres=fpga:board:1 --fpga-bitstream=design2 ./probe >srun.out 3>&- &
  client=$!
  wait_for grep -q design2 "$(hardware ../0000:3c:00.0/board/design)"
  wait_for tasks_wait 2

  "$@"

  assert [ ! -e "holding.$job" ]
  find "$SANDBOX/hardware" -name fault -delete
  await_holder "$job"
  assert_equal "$(units_of "$job") $(cat "$(hardware board/design)")" 'b0 b0 design1'
  wait "$client"
  grep -qx UNITS=b1 srun.out
  assert_regex "$(scontrol show job "$job")" Restarts=0
  finish "$job"
}

@test "scontrol reconfigure" { starts_after reconfigure; }

@test "a killed slurmctld" { starts_after kill_controller; }

@test "a restart of slurmd" { starts_after sandbox restart node1; }

@test "a killed slurmd" { starts_after sandbox restart node1 --kill; }

@test "a killed sfpgad" { starts_after sandbox restart node1/sfpgad --kill; }

@test "salloc goes on waiting through a reconfigure" {
  sandbox fault node1 b0 hang
  user salloc -J waiting -w node1 --gres=fpga:board:1 --fpga-bitstream=design3 \
    grep -q 'load design3' ../events.log 3>&- &
  client=$!
  wait_for grep -q design3 "$(hardware board/design)"
  reconfigure
  # Slurm refuses a step for as long as it keeps salloc waiting.
  run ! user srun --immediate=1 --jobid "$(squeue --noheader --name waiting --format %A)" true
  assert_output --partial 'Unable to create step'
  sandbox fault node1 b0 none
  wait "$client"
}

@test "salloc does not wait for ever for an extern step that was killed" {
  # These timeouts add up to how long salloc waits.
  set_model 'load_timeout: 5' 'clean_timeout: 5'
  edit fpga.yaml 's/^fabric:/&\n  timeout: 2/'
  sandbox restart controller
  sandbox fault node1 b0 hang
  user salloc -J orphan -w node1 --gres=fpga:board:1 --fpga-bitstream=design4 srun true &>orphan.out 3>&- &
  client=$!
  wait_for grep -q design4 "$(hardware board/design)"
  # The extern step is what has the lock.
  kill -KILL "$(grep -F "$(stat --format ':%i ' "$SANDBOX"/spool/node1/fpga/[0-9]*)" /proc/locks | awk '{ print $5 }')"
  wait "$client" || true
  grep 'preparing the FPGAs was interrupted' orphan.out
}

@test "a batch script that slurmctld was holding back when it restarted runs, once" {
  printf '%s\n' '#!/bin/sh' "touch $WORK/in-prolog" \
    "until [ -e $WORK/leave-prolog ]; do sleep 0.1; done" >"$SANDBOX/etc/prolog"
  chmod +x "$SANDBOX/etc/prolog"
  append slurm.conf "Prolog=$SANDBOX/etc/prolog"
  reconfigure
  job=$(submit --no-requeue --gres=fpga:tenant:1 --wrap 'echo ran >>runs')
  wait_for test -e in-prolog
  sandbox restart controller
  touch leave-prolog
  await_state "$job" COMPLETED
  assert_equal "$(<runs)" ran
}
