#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A daemon is killed at the worst moment of a job's start. Most tests wait for Slurm's timeouts.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:recovery,long

load lib/cluster

setup_file() {
  start_sandbox --nodes 3 --boards 3 --regions 0 --channels 4 --set KillWait=15
  install /dev/stdin "$SANDBOX/etc/prolog" <<END
#!/bin/sh
while [ -e $WORK/prolog.\$SLURM_JOB_COMMENT.\$SLURMD_NODENAME ]; do sleep 0.2; done
END
  append slurm.conf "Prolog=$SANDBOX/etc/prolog"
  keep_settings
}

setup() {
  cd "$WORK" || return
  rm -f prolog.* runs.*
  blank_boards 'node[1-3]' 3
}

teardown() {
  rm -f "$WORK"/prolog.*
  end_test
}

COUNT_RUNS='echo ran >>runs.$SLURM_JOB_ID'

# kill_step JOB NODE batch|extern
kill_step() {
  local pid
  for pid in $(pgrep --full "^slurmstepd: \[$1\.$3\]"); do
    ! grep -qE "/(slurm_$2|$2_slurmstepd\.scope)/" "/proc/$pid/cgroup" || { kill -KILL "$pid" && return; }
  done
  fail "job $1 has no $3 step on $2"
}

has_passed() { ((EPOCHSECONDS > $1)); }

# assert_runs_once_after_a_requeue JOB
assert_runs_once_after_a_requeue() {
  wait_for prints 1 restarts_of "$1"
  wait_for hasten "$1"
  await_state "$1" COMPLETED
  assert_equal "$(<"runs.$1")" ran
}

# Slurm lets a job wait for two minutes after a node's failure, from when it has done completing.
hasten() { [[ -e runs.$1 ]] || { prints PENDING state_of "$1" && scontrol update "job=$1" starttime=now+2; }; }

@test "a job whose batch step is killed is requeued, and opens its new board on the same node" {
  job=$(start_holder -w node1 --gres=fpga:board:1)
  final=$(start_holder -w node2 --no-requeue --gres=fpga:board:1)
  alive=$(start_holder -w node3 --gres=fpga:board:1)
  kill_step "$job" node1 batch
  kill_step "$final" node2 batch
  await_state "$final" NODE_FAIL
  await_state "$job" PENDING
  sfpga drain node1 b0 --reason 'so that the job gets another'
  rm "holding.$job"
  restart_at_once "$job"
  await_holder "$job"
  assert_equal "$(seen "$job" opened) $(restarts_of "$alive")" 'b1 0'
  finish "$alive"
  assert_idle --nodes node2
}

@test "a job whose extern step is killed while it loads is requeued before its script has run" {
  sandbox fault node1 b0 hang
  job=$(submit -w node1 --gres=fpga:board:1 --fpga-bitstream=design1 --wrap "$COUNT_RUNS")
  wait_for grep -q design1 "$(hardware board/design)"
  wait_for tasks_wait 1
  kill_step "$job" node1 extern
  sandbox fault node1 b0 none
  assert_runs_once_after_a_requeue "$job"
}

@test "a job is requeued if an extern step is killed as it waits for the script's node" {
  sandbox fault node1 b0 hang
  job=$(submit -w 'node[1-2]' --gres=fpga:board:1 --fpga-bitstream=design1 --wrap "srun true && $COUNT_RUNS")
  wait_for prints '*"preparing":1*' scontrol show job "$job"
  kill_step "$job" node2 extern
  sandbox fault node1 b0 none
  assert_runs_once_after_a_requeue "$job"
}

@test "a node that has lost an extern step or a script is found out, and one that is only slow is not" {
  touch prolog.slow.node3
  sandbox fault node3 b0 hang
  sandbox fault node3 b1 hang
  loading=$(submit -w 'node[2-3]' --gres=fpga:board:1 --fpga-bitstream=design1 --wrap "$COUNT_RUNS")
  wait_for grep -q design1 "$(hardware ../../node3/0000:3b:00.0/board/design)"
  silent=$(submit -w 'node[1,3]' --gres=fpga:board:1 --fpga-bitstream=design2 --wrap "$COUNT_RUNS")
  wait_for grep -q design2 "$(hardware ../../node3/0000:3c:00.0/board/design)"
  slow=$(submit --comment slow -w 'node[2-3]' --fpga-bitstream=design3 --gres=fpga:board:1 --wrap "$COUNT_RUNS")
  wait_for test -e "$SANDBOX/spool/node2/fpga/$slow"
  kill_step "$silent" node3 extern
  sandbox fault node3 b1 none

  touch prolog.unlaunched.node2
  unlaunched=$(submit --comment unlaunched -w 'node[1-2]' --gres=fpga:board:1 --wrap "$COUNT_RUNS")
  wait_for prints "*job $unlaunched: connected*" cat "$SANDBOX/log/sfpgad-node1.out"
  # slurmd has confirmed the launch by the time that it forks.
  strace --follow-forks --trace clone --inject clone:signal=KILL --attach "$(<"$SANDBOX/run/slurmd-node1.pid")" &>strace.out 3>&- &
  wait_for grep -q attached strace.out
  rm prolog.unlaunched.node2
  wait_for grep -q 'killed by SIGKILL' strace.out
  sandbox restart node1

  wait_for prints '1 1' eval "echo \$(restarts_of $silent) \$(restarts_of $unlaunched)"
  assert_equal "$(restarts_of "$loading") $(restarts_of "$slow")" '0 0'
  rm prolog.*
  sandbox fault node3 b0 none
  for job in "$silent" "$unlaunched"; do assert_runs_once_after_a_requeue "$job"; done
  for job in "$loading" "$slow"; do await_state "$job" COMPLETED; done
  assert_idle
}

@test "a node that loads is not taken for lost while no node can reach slurmctld" {
  sandbox fault node2 b0 hang
  job=$(submit -w 'node[1-2]' --no-requeue --gres=fpga:board:1 --fpga-bitstream=design1 --wrap "$COUNT_RUNS")
  wait_for prints '*"preparing":1*' scontrol show job "$job"
  kill_daemon munged
  gone=$EPOCHSECONDS
  # This is how long a node may be silent.
  wait_for has_passed $((gone + 55))
  sandbox restart munged
  wait_for has_passed $((gone + 75))
  sandbox fault node2 b0 none
  await_state "$job" COMPLETED
}

@test "a job starts although slurmd was killed before it could tell the end of the prolog" {
  agent=$(<"$SANDBOX/run/sfpgad-node1.pid")
  # slurmd waits for the extern step, and that waits two seconds for sfpgad.
  kill -STOP "$agent"
  job=$(submit -w node1 --no-requeue --gres=fpga:board:1 --wrap "$COUNT_RUNS")
  FIRST_PAUSE_MS=10 wait_for test -e "$SANDBOX/spool/node1/fpga/$job"
  kill_daemon slurmd-node1
  kill -CONT "$agent"
  sandbox restart node1
  await_state "$job" COMPLETED
  assert_equal "$(<"runs.$job")" ran
  assert_idle
}

@test "no job gets a channel while a job that slurmctld has forgotten may still have it" {
  ending=$(submit --hold -w node1 --gres=fpga:board:1 --wrap 'trap "" TERM; exec ./hold')
  mixed=$(submit --hold -w node3 --licenses fpga_channel : -w node2 --gres=fpga:board:1 --wrap true)
  next=$(submit_holder --hold -w node2 --gres=fpga:board:1)
  await_saved_state
  cp -a "$SANDBOX/state/slurmctld/job_state" before
  scontrol release "$ending"
  await_holder "$ending"
  start_holder -w node1 --gres=fpga:board:1
  kill_daemon slurmd-node1
  kill_daemon slurmctld
  cp -a before "$SANDBOX/state/slurmctld/job_state"
  # This leaves node1 a minute to answer.
  append slurm.conf MessageTimeout=20
  sandbox restart controller
  # Slurm takes the job for a pending one, and tells no node.
  scancel "$ending"
  # The next slurmctld must know since when the nodes have been missing.
  wait_for has_passed "$EPOCHSECONDS"
  sandbox restart controller
  scontrol release "$next"
  await_pending "$next"
  scontrol release "$mixed"
  sandbox restart node1
  await_holder "$next"
  # A step that an earlier test has killed may have left its socket.
  assert_equal "$(find "$SANDBOX/spool/node1" -type s -name 'node1_*' -newer before)" ''
  await_state "$mixed" 'COMPLETED*'
  run ! grep "Deallocate JobId=$mixed" "$SANDBOX/log/slurmctld.log"

  sandbox restart controller
  assert_equal "$(tac "$SANDBOX/log/slurmctld.log" | sed '/slurmctld version/q' | grep -c 'was killed')" 0
}

@test "a job whose end slurmctld has forgotten is requeued, although its epilog then reports" {
  install /dev/stdin "$SANDBOX/etc/epilog" <<<"#!/bin/sh
while [ -e $WORK/prolog.epilog ]; do sleep 0.2; done"
  append slurm.conf "Epilog=$SANDBOX/etc/epilog" BatchStartTimeout=1 SwitchParameters=fpga_audit_interval=1
  reconfigure
  touch prolog.epilog
  job=$(start_holder -w node1 --gres=fpga:board:1)
  await_saved_state
  cp -a "$SANDBOX/state/slurmctld/job_state" before
  scancel "$job"
  wait_for pgrep --full "$SANDBOX/etc/epilog"
  kill_daemon slurmctld
  cp -a before "$SANDBOX/state/slurmctld/job_state"
  sandbox restart controller
  rm prolog.epilog
  wait_for prints '*MESSAGE_EPILOG_COMPLETE*' sdiag
  wait_for prints mixed sinfo --noheader --nodes node1 --format %T
  # Slurm misses a batch step when its node registers.
  wait_for eval "sandbox restart node1 && prints 1 restarts_of $job"
  scancel "$job"
  assert_idle
  assert_only_licences_were_miscounted
}

@test "a heterogeneous job gives its boards back although slurmd was killed in its epilog" {
  install /dev/stdin "$SANDBOX/etc/epilog" <<<"#!/bin/sh
while [ -e $WORK/prolog.epilog.\$SLURMD_NODENAME ]; do touch $WORK/prolog.waits; sleep 0.2; done"
  append slurm.conf "Epilog=$SANDBOX/etc/epilog"
  reconfigure
  touch prolog.epilog.node2
  job=$(start_holder -w node1 --gres=fpga:board:1 : -w node2 --gres=fpga:board:3)
  scontrol requeuehold "$job"
  wait_for test -e prolog.waits
  kill_daemon slurmd-node2
  rm prolog.epilog.node2
  sandbox restart node2
  next=$(submit -w node2 --gres=fpga:board:3 --wrap true)
  await_state "$next" COMPLETED
}
