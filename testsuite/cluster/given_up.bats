#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Slurm gives up a job on a node that is down, where it may live on and reach its slots.

# bats file_tags=area:remote-slots,long

load lib/cluster
load lib/pools

setup_file() {
  # With the sandbox's own setting, a late reply of a killed slurmd can bring its node back at once.
  start_sandbox --nodes 2 --boards 1 --regions 0 --pool-board 2 --pool-board 1 --set ReturnToService=0
  PLACE=$(slot_field net1r0 properties.address):$(slot_field net1r0 properties.port)
  export PLACE
}

teardown() {
  [[ -n ${BATS_TEST_COMPLETED-} ]] || { sfpga list && scontrol show nodes | grep Extra; }
  sandbox restart node2 --reboot
  end_test
}

# The job's task on node2 keeps trying its slot, and no slurmd is left there to end it.
strand_job_on_node2() {
  local job
  rm -f tries
  job=$(start_obedient -N2 --no-requeue --fpga-remote=lab:3)
  give_order "$job" "srun -N1 -n1 -w node2 sh -c 'trap \"\" TERM; ./keep_trying.py $PLACE >tries'"
  wait_for grep -qs open tries
  kill_daemon slurmd-node2
}

@test "a job on a node that is set down loses its slots before another gets them" {
  strand_job_on_node2
  scontrol update nodename=node2 state=down reason=gone
  seen=$(other_user srun --quiet --nodelist=node1 --fpga-remote=lab:3 sh -c 'tail -n 1 tries')
  assert_equal "$seen" denied
}

@test "it loses them also if the node is back before its sfpgad has seen it down" {
  strand_job_on_node2
  agent=$(<"$SANDBOX/run/sfpgad-node2.pid")
  kill -STOP "$agent"
  scontrol update nodename=node2 state=down reason=gone
  scontrol update nodename=node2 state=resume
  kill -CONT "$agent"
  seen=$(other_user srun --quiet --nodelist=node1 --fpga-remote=lab:3 sh -c 'tail -n 1 tries')
  assert_equal "$seen" denied
}

@test "while the node's sfpgad is away too, they are withheld, also over a restart and a kill of slurmctld" {
  strand_job_on_node2
  kill_daemon sfpgad-node2
  scontrol update nodename=node2 state=down reason=gone
  next=$(submit --nodelist=node1 --fpga-remote=lab:3 --wrap 'tail -n 1 tries')
  is_held_for_slots "$next"
  for how in '' --kill; do
    sandbox restart controller ${how:+"$how"}
    assert_equal "$(slot_field net1r0 state): $(slot_field net1r0 reason)" \
      'unhealthy: an ended job may still reach it from node2'
  done
  # This job starts only once the roll call is over.
  user srun --quiet --nodelist=node1 --gres=fpga:board:1 true
  assert_equal "$(state_of "$next") $(tail -n 1 tries)" 'PENDING open'
  sandbox restart node2/sfpgad
  await_state "$next" COMPLETED
  assert_equal "$(<"slurm-$next.out")" denied
}

@test "so are those of a job that was still ending on another node when its node came back" {
  strand_job_on_node2
  kill_daemon sfpgad-node2
  kill_daemon slurmd-node1
  scancel --user daemon
  scontrol update nodename=node2 state=down reason=gone
  wait_for prints '*"slots":*' scontrol show node node2
  scontrol update nodename=node2 state=idle
  sandbox restart node1
  wait_for prints '' squeue --noheader
  await_slot net1r0 unhealthy
}

@test "they show as withheld also once the node has been moved to another pool" {
  strand_job_on_node2
  kill_daemon sfpgad-node2
  scontrol update nodename=node2 state=down reason=gone
  await_slot net0r0 unhealthy
  edit fpga.yaml '/^pools:/,$ s/nodes: .*/nodes: [node1]/
    s/.*name: net1.*/  shed:\n    model: net\n    nodes: [node2]\n    boards:\n&/'
  edit slurm.conf 's/fpga_remote_lab:3/fpga_remote_lab:2,fpga_remote_shed:1/'
  sandbox restart controller
  is_held_for_slots "$(submit --fpga-remote=lab --wrap true)"
  assert_equal "$(slot_field net0r0 state): $(slot_field net0r0 reason)" \
    'unhealthy: an ended job may still reach it from node2'
}

licences_kept_back() {
  scontrol --json show licenses | jq '.licenses[] | select(.LicenseName == "fpga_remote_lab").LastDeficit'
}

# Slurm frees the job's licences as it sets the node down, and may start the next job at once.
@test "their licences are kept back as soon as a node of the ending job is silent" {
  strand_job_on_node2
  assert_equal "$(licences_kept_back)" 0
  scancel --user daemon
  wait_for prints '*NOT_RESPONDING*' scontrol show node node2
  await_look node2
  wait_for prints 3 licences_kept_back
  assert_equal "$(squeue --noheader --format %T)" COMPLETING
}

@test "no slot is withheld for a node that fails after it has ended its part of the job" {
  job=$(start_obedient -N2 --no-requeue --fpga-remote=lab:3)
  first=$(<"$SANDBOX/run/slurmd-node1.pid")
  kill -STOP "$first"
  scancel "$job"
  wait_for prints node1 squeue --noheader --jobs "$job" --format %N
  await_look node2
  kill_daemon sfpgad-node2
  scontrol update nodename=node2 state=down reason=gone
  kill -CONT "$first"
  user srun --quiet --nodelist=node1 --fpga-remote=lab:3 true
}

@test "an administrator frees them for a node that will not return" {
  strand_job_on_node2
  kill_daemon sfpgad-node2
  scontrol update nodename=node2 state=down reason=gone
  await_slot net1r0 unhealthy
  run ! user sfpga resume --slots node2
  run -2 sfpga resume node2
  assert_output 'sfpga: UNIT is required'
  run -2 sfpga resume --slots node2 b0
  run -0 sfpga resume node2 b0
  run -0 sfpga resume --slots node1
  assert_output 'no slot is withheld for node1'
  assert_equal "$(slot_states)" unhealthy

  run -0 sfpga resume --slots node2
  assert_output 'no longer withheld for node2: net0r0,net0r1,net1r0'
  await_all_free
  assert_regex "$(slot_events net1r0)" 'scrub$'
  sandbox restart controller
  user srun --quiet --nodelist=node1 --fpga-remote=lab:3 true
}
