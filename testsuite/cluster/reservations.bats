#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A reservation of a number of units keeps those, and all that overlaps them, for its jobs.

# bats file_tags=area:scheduler

load lib/cluster

setup_file() { start_sandbox --backup --accounting; }

teardown() {
  [[ -n ${BATS_TEST_COMPLETED-} ]] || scontrol show reservations
  cancel_all
  for name in $(scontrol --oneliner show reservations | grep -oP '^ReservationName=\K\S+'); do
    wait_for scontrol delete "reservation=$name"
  done
  end_test
}

# reserve NAME TRES [OPTION...]: on node1, from now on.
reserve() {
  scontrol create "reservation=$1" start=now duration=60 users=daemon nodes=node1 "TRES=cpu=4,$2" "${@:3}"
}

# gets UNITS REQUEST [OPTION...]
gets() { assert_equal "$(units_of "$(start_holder --time 5 -w node1 "--gres=fpga:$2" "${@:3}")")" "$1"; }

# waits REQUEST [OPTION...]
waits() {
  local job
  job=$(submit_holder --time 5 -w node1 "--gres=fpga:$1" "${@:2}")
  await_pending "$job" '[RP]*'
  scancel "$job"
}

states() { other_user sfpga list --json | jq -r ".units[] | select(.node == \"${1:-node1}\") | .state[:1]" | tr -d '\n'; }
await_states() { wait_for prints "$1" states "${2-}"; }

@test "a reserved board and its regions are the class's, and the other board is everyone's" {
  reserve class gres/fpga:board=1
  assert_regex "$(scontrol show reservation class)" ' CoreCnt=4 '
  await_states rrrrrfffff
  assert_equal "$(other_user sfpga list --state reserved --json | jq '.units | length')" 5
  gets b1 board:1
  waits tenant:1
  waits board:1
  gets b0r0,b0r1 tenant:2 --reservation class
  cancel_all
  gets b0 board:1 --reservation class
  waits tenant:1 --reservation class
  gets b1r0 tenant:1
}

@test "reserved regions admit no board job, from inside or outside" {
  reserve class gres/fpga:tenant=2
  await_states brrfffffff
  waits board:1 --reservation class
  waits tenant:3 --reservation class
  gets b1 board:1
  waits board:1
  gets b0r2,b0r3 tenant:2
  waits tenant:1
  gets b0r0,b0r1 tenant:2 --reservation class
}

@test "it holds through a restart, a reconfigure and a takeover, and ends when it is deleted" {
  reserve class gres/fpga:board=1
  gets b1 board:1
  outsider=$(submit_holder --time 5 -w node1 --gres=fpga:tenant:1)
  for disturbance in 'sandbox restart controller' reconfigure 'scontrol takeover' 'sandbox restart controller'; do
    $disturbance
    assert_equal "$(batch --reservation class --gres=fpga:board:1 --wrap 'printenv SLURM_FPGA_UNITS')" b0
    await_states rrrrrubbbb
    assert_equal "$(state_of "$outsider")" PENDING
  done
  scontrol delete reservation=class
  await_holder "$outsider"
  await_states bufffubbbb
}

@test "it keeps its units when a node is added before its own" {
  reserve class gres/fpga:board=1
  await_states rrrrrfffff
  append slurm.conf 'NodeName=first NodeHostname=localhost Port=1 State=FUTURE'
  reconfigure
  gets b1 board:1
  waits tenant:1
  gets b0 board:1 --reservation class
}

@test "two reservations never overlap, and neither's jobs get the other's units" {
  reserve regions gres/fpga:tenant=1
  reserve board gres/fpga:board=1
  run ! reserve clash gres/fpga:board=1
  run ! reserve clash gres/fpga:tenant=4
  await_states brfffrrrrr
  gets b1r0 tenant:1 --reservation board
  scontrol create reservation=cores start=now duration=60 users=daemon nodes=node1 TRES=cpu=2
  gets b0r1,b0r2,b0r3 tenant:3 --reservation cores
  waits tenant:1 --reservation cores
}

@test "a reservation takes a board that is free, and the default type if it names none" {
  gets b0r0 tenant:1
  reserve class gres/fpga=1
  await_states bufffrrrrr
}

@test "one that begins later keeps off only the jobs that would last until then" {
  reserve class gres/fpga:board=2 start=now+30minutes
  waits tenant:1 --time 40
  gets b0r0 tenant:1
  await_states buffffffff
}

@test "one over several nodes has its units on each" {
  scontrol create reservation=class start=now duration=60 users=daemon nodes=node1,node2 \
    TRES=cpu=4,gres/fpga:board=3
  await_states rrrrrrrrrr
  await_states rrrrrfffff node2
  job=$(start_holder --reservation class --nodes 2 --gres=fpga:tenant:1)
  assert_equal "$(units_of "$job")" 'b0r0 b0r0'
}

@test "a job that waits in a reservation keeps no other from being backfilled" {
  edit slurm.conf 's/^SchedulerParameters=.*/&,defer/; s/sched_interval=1/sched_interval=-1/'
  sandbox restart controller
  reserve class gres/fpga:board=1
  gets b0 board:1 --reservation class
  await_pending "$(submit_holder --time 5 --gres=fpga:board:1 --reservation class)" '*'
  gets b1 board:1 --time 1
}
