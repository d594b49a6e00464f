#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Loads and cleanings of slots that fail or hang, and nodes and daemons that fail while they have slots.

# bats file_tags=area:remote-slots,long

load lib/cluster
load lib/pools

setup_file() {
  start_sandbox --nodes 3 --boards 1 --regions 0 --pool-board 2 --pool-board 1 --pool-nodes node2,node3
}

assert_all_wiped() {
  for place in '0 0' '0 1' '1 0'; do
    wait_for prints '' on_board "${place% *}" "read ${place#* }"
    assert_equal "$(on_board "${place% *}" "design ${place#* }")" ''
  done
}

# By what a job of another user finds.
assert_all_can_be_had() {
  assert_equal "$(other_user srun --quiet --fpga-remote=lab:3 ./use-slots read | xargs)" 'net0r0= net0r1= net1r0='
}

@test "a requeued job has its licences again" {
  job=$(start_holder --fpga-remote=lab:3)
  scontrol requeue "$job"
  other=$(start_holder --fpga-remote=lab:1)
  restart_at_once "$job"
  is_waiting_for_slots "$job"
  assert_equal "$(restarts_of "$job")" 1
  rm "holding.$job"
  finish "$other"
  await_holder "$job"
  assert_regex "$(scontrol --oneliner show licenses | xargs)" 'fpga_channel Total=[0-9]+ Used=1 .*fpga_remote_lab Total=3 Used=3 '
}

@test "a refused load fails a job that cannot be requeued on all its nodes, and drains none" {
  sandbox fault lab net1 load-error
  job=$(submit -N2 --no-requeue --fpga-remote=lab:3 --fpga-bitstream=design1 --wrap 'srun touch ran')
  await_state "$job" FAILED
  assert grep -q 'loading design1 into net1r0: .*the load failed' "slurm-$job.out"
  refute test -e ran
  assert_equal "$(sinfo --noheader --states drain --format %N)" ''
  wait_for prints '*load design1 blank reset scrub' slot_events net0r0
  sandbox fault lab net1 none
  assert_all_can_be_had
}

@test "the load of a job that is cancelled does not reach the next job, on another node" {
  sandbox fault lab net1 hang
  job=$(submit --nodelist=node2 --fpga-remote=lab:3 --fpga-bitstream=design1 --wrap true)
  wait_for prints '*load hangs' slot_events net1r0
  next=$(submit --nodelist=node3 --fpga-remote=lab:3 --wrap './use-slots design')
  scancel "$job"
  await_state "$job" CANCELLED
  await_slot net1r0 cleaning
  is_waiting_for_slots "$next"
  sandbox fault lab net1 none
  await_state "$next" COMPLETED
  assert_equal "$(xargs <"slurm-$next.out")" 'net0r0= net0r1= net1r0='
  assert_regex "$(slot_events net1r0)" 'load hangs load design1 blank reset scrub'
}

@test "a slot is not cleaned while a process of its job lives on another node" {
  job=$(start_marker -N2 --fpga-remote=lab:3)
  slurmd=$(<"$SANDBOX/run/slurmd-node3.pid")
  kill -STOP "$slurmd"
  scancel "$job"
  wait_for prints node3 job_field "$job" %N
  # A job on the other node passes through slurmctld and sfpgad meanwhile.
  user srun --quiet --nodelist=node2 --gres=fpga:board:1 true
  events=$(slot_events net0r0)
  kill -CONT "$slurmd"
  assert_equal "$events" ''
  assert_all_wiped
}

@test "a slow cleaning holds up neither a node nor another slot, and goes on over a restart" {
  job=$(start_marker --fpga-remote=lab:3)
  sandbox fault lab net1 wipe-hang
  scancel "$job"
  wait_for prints '*scrub hangs' slot_events net1r0
  await_slot net0r0 free
  sandbox restart controller
  assert_equal "$(slot_field net1r0 state)" cleaning
  user srun --quiet -N2 --fpga-remote=lab:2 true
  next=$(submit --fpga-remote=lab:3 --wrap './use-slots read')
  is_waiting_for_slots "$next"
  assert_equal "$(slot_events net1r0)" 'blank reset scrub hangs'
  sandbox fault lab net1 none
  await_state "$next" COMPLETED
  assert_equal "$(xargs <"slurm-$next.out")" 'net0r0= net0r1= net1r0='
}

@test "the slots of a job whose node goes down are cleaned by another node, once they are freed" {
  job=$(start_marker --nodelist=node2 --no-requeue --fpga-remote=lab:3 --fpga-bitstream=design1)
  kill_daemon sfpgad-node2
  scontrol update nodename=node2 state=down reason=gone
  await_state "$job" NODE_FAIL
  run -1 sfpga resume --slots node1
  assert_output 'sfpga: node1 reaches no pool'
  run -0 sfpga resume --slots --json node2
  assert_equal "$(jq --compact-output '.slots[2]' <<<"$output")" '{"node":"node2","slot":"net1r0"}'
  assert_all_wiped
  assert_equal "$(tail -n 3 ../events.log | cut -d ' ' -f 2 | sort -u)" node3
  await_all_free
  sandbox restart node2 --reboot
}

@test "so are those of a job whose sfpgad is dead" {
  job=$(start_marker --nodelist=node2 --fpga-remote=lab:3)
  kill_daemon sfpgad-node2
  scancel "$job"
  assert_all_wiped
  sandbox restart node2/sfpgad
  assert_all_can_be_had
}

@test "a job that starts on a node whose sfpgad is dead is requeued to another" {
  kill_daemon sfpgad-node2
  job=$(start_holder --fpga-remote=lab)
  assert_equal "$(restarts_of "$job") $(job_field "$job" %N)" '1 node3'
}

@test "an sfpgad that is killed in a load or a cleaning does it again" {
  sandbox fault lab net1 hang
  job=$(submit --nodelist=node2 --fpga-remote=lab:3 --fpga-bitstream=design1 use-slots)
  wait_for prints '*load hangs' slot_events net1r0
  sandbox restart node2/sfpgad --kill
  wait_for prints '*load hangs*load hangs' slot_events net1r0
  sandbox fault lab net1 wipe-hang
  wait_for grep -q "^$job " slots-used
  assert_equal "$(on_board 1 'design 0')" design1
  forget_events
  scancel "$job"
  wait_for prints '*scrub hangs' slot_events net1r0
  for node in node2 node3; do sandbox restart "$node/sfpgad" --kill; done
  wait_for prints '*scrub hangs*scrub hangs' slot_events net1r0
  sandbox fault lab net1 none
  assert_all_can_be_had
}

@test "a killed slurmctld keeps running jobs' slots, and frees those of a job that ended meanwhile" {
  stays=$(start_marker --fpga-remote=lab)
  ends=$(start_holder --fpga-remote=lab:2)
  next=$(submit --fpga-remote=lab:2 use-slots)
  last=$(submit --fpga-remote=lab:3 use-slots)
  await_saved_state
  kill_daemon slurmctld
  touch "end.$ends"
  sandbox restart controller
  wait_for grep -q "^$next " slots-used
  assert_equal "$(sed -n "s/^$next [^ ]* //p" slots-used)" "$(slots_of "$ends")"
  touch go
  for job in "$stays" "$next" "$last"; do await_state "$job" COMPLETED; done
}

@test "the load of a job that a killed slurmctld has forgotten does not reach the next job" {
  await_saved_state
  cp -a "$SANDBOX/state/slurmctld" "$BATS_TEST_TMPDIR/saved"
  sandbox fault lab net1 hang
  submit --nodelist=node2 --fpga-remote=lab:3 --fpga-bitstream=design1 --wrap true
  wait_for prints '*load hangs' slot_events net1r0
  kill_daemon slurmctld
  cp -a "$BATS_TEST_TMPDIR"/saved/{job,node}_state "$SANDBOX/state/slurmctld"
  sandbox restart controller
  submit --hold --wrap true # It takes the forgotten job's id.
  next=$(submit --nodelist=node3 --fpga-remote=lab:3 --wrap './use-slots design')
  await_slot net1r0 cleaning
  is_waiting_for_slots "$next"
  sandbox fault lab net1 none
  await_state "$next" COMPLETED
  assert_equal "$(xargs <"slurm-$next.out")" 'net0r0= net0r1= net1r0='
}

@test "a cleaning that a killed slurmctld recalls does not pass for that of a job that it has forgotten" {
  job=$(start_marker --fpga-remote=lab:3)
  sandbox fault lab net1 wipe-hang
  scancel "$job"
  wait_for prints '*scrub hangs' slot_events net1r0
  port=$(port_of_board 1)
  sandbox restart controller # This saves the lease and its grant.
  kill_daemon slurmctld
  sandbox fault lab net1 none
  wait_for prints '*scrub' slot_events net1r0
  # In its unsaved last seconds, slurmctld can hear of that cleaning and run a whole job in the slot.
  on_board 1 'write 0 forgotten' "$port"
  assert_equal "$(on_board 1 'read 0' "$port")" forgotten
  sandbox restart controller
  next=$(submit --fpga-remote=lab:3 --wrap './use-slots read')
  await_state "$next" COMPLETED
  assert_equal "$(xargs <"slurm-$next.out")" 'net0r0= net0r1= net1r0='
}

@test "a board that is renamed under a job is not given to another" {
  job=$(start_marker --fpga-remote=lab:3)
  edit fpga.yaml 's/name: net1/name: far1/; s/^  lab:/  shed:/'
  edit slurm.conf s/fpga_remote_lab/fpga_remote_shed/
  restart_all
  next=$(submit --fpga-remote=shed:3 use-slots)
  is_waiting_for_slots "$next"
  touch go
  await_state "$job" COMPLETED
  await_state "$next" COMPLETED
  await_all_free
}

@test "a job that is requeued gives its slots back, and gets clean ones" {
  job=$(start_marker --fpga-remote=lab:3)
  scontrol requeue "$job"
  assert_all_can_be_had
  restart_at_once "$job"
  touch go
  await_state "$job" COMPLETED
  refute grep -w node1 slots-used
}
