#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# However a job ends, the next user finds nothing of it.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:security

load lib/cluster
load lib/traces

setup_file() {
  start_sandbox --nodes 1 --boards 1 --regions 2 --set PreemptType=preempt/partition_prio \
    --set PreemptMode=CANCEL --set 'PartitionName=high Nodes=ALL PriorityTier=2'
  cp "$SFPGA_TEST_PLUGINS/../careless" "$WORK"
}

# Hidden from the job's end: a session of its own, deaf to SIGTERM.
LINGER='setsid sh -c "trap \"\" TERM; echo \$\$ >lingers.$SLURM_JOB_ID; exec sleep 1000" </dev/null >/dev/null 2>&1'

@test "the search finds the pattern where nothing has cleaned" {
  user srun --gres=fpga:board:1 true
  await_all_clean
  echo secret 1<>"$(hardware board/memory)"
  assert_equal "$(look_for_traces)" $'secret\nlooked'
}

@test "after an exit" {
  finish "$(start_writer)"
  assert_no_traces
}

@test "after scancel" {
  user scancel "$(start_writer)"
  assert_no_traces
}

@test "after a timeout" {
  job=$(start_writer --time 10)
  scontrol update "job=$job" endtime=now+1
  await_state "$job" TIMEOUT
  assert_no_traces
}

@test "after preemption" {
  job=$(start_writer)
  assert_no_traces -p high
  assert_equal "$(state_of "$job")" PREEMPTED
}

# bats test_tags=confinement
@test "after kill -9 of every slurmstepd, with a process that has the device open and one that could open it" {
  job=$(start_writer)
  in_job "$job" "$LINGER 5<>../dev/node1/b0 &"
  wait_for test -s "lingers.$job"
  holder=$(<"lingers.$job")
  rm "lingers.$job"
  in_job "$job" "$LINGER &"
  wait_for test -s "lingers.$job"
  kill_step_daemons
  scancel "$job"
  assert_no_traces
  for pid in "$holder" "$(<"lingers.$job")"; do assert is_gone "$pid"; done
}

@test "a process whose main thread has ended is found too" {
  job=$(start_writer)
  in_job "$job" './careless thread ../dev/node1/b0r1 >threaded &'
  wait_for grep -q kept threaded
  kill_step_daemons
  scancel "$job"
  assert_no_traces
  run ! grep -s '^State:.[^Z]' "/proc/$(cut -d ' ' -f 2 threaded)"/task/*/status
}

# bats test_tags=confinement
@test "a process outside the job that was passed the device does not keep it, and root's is left alone" {
  user ./careless take given >taken 3>&- &
  sleep 1000 5<>../dev/node1/b0 3>&- &
  roots=$!
  job=$(start_writer)
  wait_for in_job "$job" './careless give ../dev/node1/b0 given'
  wait_for grep -q taken taken
  finish "$job"
  assert_no_traces
  assert is_gone "$(cut -d ' ' -f 2 taken)"
  kill "$roots"
}

@test "a job that loses only its extern step runs on, and is cleaned after when it ends" {
  job=$(start_writer)
  for pid in $(step_daemons); do ! grep -q step_extern "/proc/$pid/cgroup" || kill -KILL "$pid"; done
  sandbox restart node1/sfpgad
  sfpga health
  in_job "$job" "grep -q secret $(hardware board/memory)"
  finish "$job"
  assert_no_traces
}

@test "an allocation that has lost its only slurmstepd is told why its next steps fail" {
  job=$(allocate --gres=fpga:board:1)
  user srun --jobid "$job" sh -c "echo secret 1<>$(hardware board/memory)"
  has_one_left() { (($(step_daemons | wc -l) == 1)); }
  wait_for has_one_left
  kill_step_daemons
  wait_for memory_is_wiped
  for option in --quiet --fpga-bitstream=design1; do
    run ! user srun --jobid "$job" "$option" touch "ran.$job"
    assert_output --regexp "node[0-9]+: the job's FPGAs were taken back, since it has ended or lost every slurmstepd here"
  done
  assert [ ! -e "ran.$job" ]
  scancel "$job"
  assert_no_traces
}

@test "a job whose epilog never comes is cleaned after without waiting for the next" {
  job=$(start_writer)
  kill_daemon slurmd-node1
  kill_step_daemons
  wait_for memory_is_wiped
  await_all_clean
  sandbox restart node1
  scancel "$job" || true
  assert_no_traces
}

@test "after slurmd is killed in mid-load" {
  sandbox fault node1 b0 hang
  job=$(submit_holder --gres=fpga:board:1 --fpga-bitstream=design2)
  wait_for grep -q design2 "$(hardware board/design)"
  echo secret 1<>"$(hardware board/memory)"
  kill_daemon slurmd-node1
  scancel "$job"
  sandbox fault node1 b0 none
  sandbox restart node1
  assert_no_traces
}

@test "after slurmd is killed in mid-clean" {
  job=$(start_writer)
  sandbox fault node1 b0 wipe-hang
  touch "end.$job"
  wait_for prints $'*load design1\nreset' events node1 b0
  sandbox restart node1 --kill
  next=$(other_user sbatch --parsable --gres=fpga:board:1 --wrap "tr -d '\0' <$(hardware board/memory)")
  wait_for tasks_wait 1
  sandbox fault node1 b0 none
  await_state "$next" COMPLETED
  assert_equal "$(<"slurm-$next.out")" ''
}

@test "after the node is set DOWN and resumed, also if slurmd was away meanwhile" {
  for away in true 'kill_daemon slurmd-node1'; do
    job=$(start_writer)
    $away
    scontrol update nodename=node1 state=down reason=test
    await_state "$job" NODE_FAIL
    [[ $away == true ]] || sandbox restart node1
    resume_nodes
    assert_no_traces
  done
}

# Slurm takes a job that began seconds before a boot to be starting still, until its node registers again.
is_missed() { [[ $(state_of "$1") != RUNNING ]] || ! sandbox restart node1; }

@test "after a reboot, from which a requeued job starts once and on a clean board" {
  job=$(start_writer --requeue --open-mode append)
  sandbox restart node1 --reboot
  wait_for is_missed "$job"
  resume_nodes
  assert_no_traces
  restart_at_once "$job"
  assert_equal "$(in_job "$job" "tr -d '\0' <$(hardware board/memory)")" ''
  assert_equal "$(restarts_of "$job")" 1
}

@test "a reboot voids what was believed to be clean" {
  user srun --gres=fpga:board:1 true
  await_all_clean
  echo 'from its flash' 1<>"$(hardware board/memory)"
  sandbox restart node1 --reboot
  resume_nodes
  assert_no_traces
}
