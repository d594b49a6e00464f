#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# slurmctld is killed before it has saved, and a node that could tell what it has forgotten is silent.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:recovery,long

load lib/cluster
load lib/frames
load lib/pools

setup_file() {
  start_sandbox --nodes 2 --boards 1 --regions 0 --channels 1 --pool-board 2 --pool-board 1 --set MessageTimeout=6
  PLACE=$(slot_field net0r0 properties.address):$(slot_field net0r0 properties.port)
  export PLACE
}

teardown() {
  sandbox restart node1 --reboot
  end_test
}

# Jobs start only once the roll call after an earlier test's kill is over.
keep_saved_state() {
  user srun --quiet --gres=fpga:board:1 --nodes 2 true
  wait_for prints '' squeue --noheader
  sandbox restart controller
  cp -a "$SANDBOX/state/slurmctld" "$BATS_TEST_TMPDIR/saved"
}

# kill_before_saving FILE...: slurmctld comes back with these as they were kept.
kill_before_saving() {
  kill_daemon slurmctld
  (cd "$BATS_TEST_TMPDIR/saved" && cp -a "$@" "$SANDBOX/state/slurmctld")
  sandbox restart controller
  submit --hold --wrap true # It may take the forgotten job's id.
}

# start_trying [OPTION...]: a job whose script keeps trying its slot from node1.
start_trying() {
  rm -f tries
  submit -w node1 --no-requeue --fpga-remote=lab:3 "$@" --wrap "./keep_trying.py $PLACE >tries"
  wait_for grep -qs open tries
}

# strand_job [OPTION...]: such a job, on a node whose daemons then stand still.
strand_job() {
  keep_saved_state
  start_trying "$@"
  # The node speaks for a job's slots until Slurm must have saved the job.
  wait_for prints '*"busy"*' scontrol show node node1
  wait_for eval "! scontrol show node node1 | grep -q '\"busy\"'"
  kill -STOP "$(<"$SANDBOX/run/sfpgad-node1.pid")"
  kill_daemon slurmd-node1
}

# lose_failure_of_node1 QUEUE: the jobs are saved with these states, and the nodes are not.
lose_failure_of_node1() {
  scontrol update nodename=node1 state=down reason=test
  wait_for prints "$1" squeue --noheader --format %T
  await_saved_state
  [[ -n $1 ]] || wait_for eval "! grep -q '\"has_ended\":false' $SANDBOX/state/slurmctld/fpga_journal"
  kill_before_saving node_state
  kill -CONT "$(<"$SANDBOX/run/sfpgad-node1.pid")"
}

assert_only_the_next_job_reaches_the_slot() {
  run -0 other_user srun --quiet -w node2 --fpga-remote=lab:3 sh -c "tail -n 1 tries; ./reach.py $PLACE"
  assert_output $'denied\nopen'
}

@test "the channel of a forgotten job is withheld while its node is silent, also over a second kill" {
  keep_saved_state
  last=$(start_chatter --nodes 2 --gres=fpga:board:1)
  kill_daemon slurmd-node1
  kill_before_saving job_state node_state
  kill_before_saving node_state
  assert_is_apart_until_node1_returns "$last"
}

@test "so is that of a job whose end was saved, while the failure of its node was not" {
  keep_saved_state
  last=$(start_chatter --nodes 2 --gres=fpga:board:1 --no-requeue)
  kill_daemon slurmd-node1
  scontrol update nodename=node1 state=down reason=test
  await_state "$last" NODE_FAIL
  await_saved_state
  kill_before_saving node_state
  assert_is_apart_until_node1_returns "$last"
}

@test "a forgotten job's channel is not withheld for a node that answers" {
  keep_saved_state
  start_holder -w node1 --gres=fpga:board:1
  kill_before_saving job_state node_state
  assert_equal "$(next_channel)" 1
}

@test "nor for one that is powered down" {
  append slurm.conf SuspendProgram=/bin/true ResumeProgram=/bin/true SuspendTime=3600 SuspendTimeout=1 \
    SlurmctldParameters=power_save_interval=1,power_save_min_interval=1
  reconfigure
  user srun --quiet --gres=fpga:board:1 --nodes 2 true
  kill_daemon slurmd-node1
  scontrol update nodename=node1 state=power_down_force
  wait_for prints '*POWERED_DOWN*' scontrol show node node1
  # After a restart, 26.05 would give that node no job.
  scontrol update nodename=node1 comment=saved-as-off
  wait_for grep -q saved-as-off "$SANDBOX/state/slurmctld/node_state"
  await_saved_state
  mkdir "$BATS_TEST_TMPDIR/saved"
  wait_for cp -a "$SANDBOX"/state/slurmctld/{job,node}_state "$BATS_TEST_TMPDIR/saved"
  await_state "$(submit -w node1 --gres=fpga:board:1 --wrap true)" CONFIGURING
  kill_before_saving job_state node_state
  assert_equal "$(next_channel)" 1
  scontrol update nodename=node1 state=power_up
}

@test "without the select plugin, a job that starts during the roll call gets no forgotten job's channel" {
  drop_select_plugin
  keep_saved_state
  last=$(start_chatter --nodes 2 --gres=fpga:board:1)
  kill_daemon slurmd-node1
  kill_before_saving job_state node_state
  assert_is_apart_until_node1_returns "$last"
}

@test "a forgotten job on a silent node loses its slot before another gets it" {
  keep_saved_state
  start_trying
  kill_daemon slurmd-node1
  kill_before_saving job_state node_state
  next=$(submit -w node2 --fpga-remote=lab:3 --wrap "tail -n 1 tries; ./reach.py $PLACE")
  wait_for grep -q denied tries
  sandbox restart node1
  await_state "$next" COMPLETED
  assert_equal "$(xargs <"slurm-$next.out")" 'denied open'
}

@test "so does a job whose end was saved, while the failure of its node was not" {
  strand_job
  lose_failure_of_node1 ''
  assert_only_the_next_job_reaches_the_slot
}

@test "so does one that was already ending when its node failed" {
  strand_job
  scancel --user daemon
  lose_failure_of_node1 ''
  assert_only_the_next_job_reaches_the_slot
}

@test "so does one that is still ending on another node" {
  strand_job --nodes 2
  kill_daemon slurmd-node2
  scancel --user daemon
  lose_failure_of_node1 COMPLETING
  sandbox restart node2
  assert_only_the_next_job_reaches_the_slot
}

@test "the slots of a forgotten job are withheld while its node's sfpgad is silent too" {
  strand_job
  kill_before_saving job_state node_state
  next=$(submit -w node2 --fpga-remote=lab:3 --wrap 'tail -n 1 tries')
  is_held_for_slots "$next"
  kill -CONT "$(<"$SANDBOX/run/sfpgad-node1.pid")"
  await_state "$next" COMPLETED
  assert_equal "$(<"slurm-$next.out")" denied
}

@test "they are withheld also while its load goes on" {
  keep_saved_state
  sandbox fault lab net1 hang
  submit -w node1 --fpga-remote=lab:3 --fpga-bitstream=design1 --wrap true
  wait_for prints '*load hangs' slot_events net1r0
  kill_daemon slurmd-node1
  kill_before_saving job_state node_state
  await_slot net1r0 unhealthy
  sandbox fault lab net1 none
  await_slot net1r0 '@(cleaning|free)'
}

# forget_cleaning FILE...: these are from while the job ran, and node1 falls silent as it cleans.
forget_cleaning() {
  keep_saved_state
  job=$(start_marker -w node1 --no-requeue --fpga-remote=lab:3)
  await_saved_state
  cp -a "$SANDBOX/state/slurmctld/job_state" "$BATS_TEST_TMPDIR/saved"
  sandbox fault lab net1 wipe-hang
  forget_events
  scancel "$job"
  wait_for prints '*scrub hangs' slot_events net1r0
  await_saved_state
  wait_for eval "! grep -q '\"id\":$job,' $SANDBOX/state/slurmctld/fpga_journal"
  kill -STOP "$(<"$SANDBOX/run/sfpgad-node1.pid")"
  kill_before_saving "$@"
}

assert_the_slot_waits_for_node1() {
  wait_for test ! -s "$SANDBOX/state/slurmctld/fpga_running"
  next=$(submit -w node2 --fpga-remote=lab:3 --wrap './use-slots read')
  is_held_for_slots "$next"
  assert_equal "$(slot_field net1r0 reason)" 'node1 may still be cleaning it'
  assert_equal "$(slot_events net1r0)" 'blank reset scrub hangs'
  kill -CONT "$(<"$SANDBOX/run/sfpgad-node1.pid")"
  sandbox fault lab net1 none
  await_state "$next" COMPLETED
  assert_equal "$(xargs <"slurm-$next.out")" 'net0r0= net0r1= net1r0='
}

@test "a slot is withheld while a silent node cleans it under a forgotten lease, also over a second kill" {
  forget_cleaning node_state
  kill_before_saving node_state
  assert_the_slot_waits_for_node1
}

@test "it is withheld also if the end of its last job is forgotten with the lease" {
  forget_cleaning job_state node_state
  scancel --quiet "$job"
  assert_the_slot_waits_for_node1
}

@test "a job keeps its slot if slurmctld has forgotten both its end and the failure of its node" {
  keep_saved_state
  job=$(start_obedient -w node1 --fpga-remote=lab:3)
  await_saved_state
  cp -a "$SANDBOX/state/slurmctld/job_state" "$BATS_TEST_TMPDIR/saved"
  agent=$(<"$SANDBOX/run/sfpgad-node1.pid")
  kill -STOP "$agent"
  kill_daemon slurmd-node1
  scontrol update nodename=node1 state=down reason=test
  kill_before_saving job_state node_state
  kill -CONT "$agent"
  wait_for test ! -s "$SANDBOX/state/slurmctld/fpga_running"
  assert_equal "$(in_job "$job" "./reach.py $PLACE")" open
}

@test "so does a job that is using the time which KillWait gives it" {
  edit slurm.conf 's/^KillWait=.*/KillWait=300/'
  reconfigure
  job=$(submit -w node1 --fpga-remote=lab:3 --wrap "trap '' TERM; touch began
    until [ -e last-try ]; do sleep 0.2; done; ./reach.py $PLACE >reached")
  wait_for test -e began
  scancel "$job"
  kill_controller
  wait_for test ! -s "$SANDBOX/state/slurmctld/fpga_running"
  run scontrol show node node1
  touch last-try
  await_state "$job" CANCELLED
  refute_output --partial "{\"job\":$job,\"started\"" # That is how given_up lists it.
  assert_equal "$(<reached)" open
}

@test "a slot that is cleaned while a forgotten job may still write to it is cleaned again" {
  job=$(start_marker -w node2 --fpga-remote=lab:3)
  await_saved_state
  kill_daemon slurmd-node1
  # This leaves node1 two minutes to answer.
  append slurm.conf MessageTimeout=40
  sandbox restart controller --kill
  forget_events
  scancel "$job"
  wait_for prints '*scrub' slot_events net0r0
  await_all_free
  on_board 0 'write 0 forgotten'
  assert_equal "$(on_board 0 'read 0')" forgotten
  sandbox restart node1
  assert_equal "$(other_user srun --quiet -w node2 --fpga-remote=lab:3 ./use-slots read | xargs)" 'net0r0= net0r1= net1r0='
}
