#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A controller or a node goes away under running jobs.

# bats file_tags=area:recovery,long

load lib/cluster

# A backup that takes over again hears from the nodes at its next ping, a third of SlurmdTimeout after its last.
setup_file() { start_sandbox --backup --channels 4 --set ReturnToService=0 --set SlurmdTimeout=120; }

await_registration() {
  for node in node1 node2; do wait_for prints '*SlurmdStartTime=2*' scontrol show node "$node"; done
}

# With b0r0 and b1 of node1 taken, only b0's other regions are to be had there.
assert_books_are_right() {
  local job
  await_registration
  probe_again "$tenant"
  assert_equal "$(seen "$tenant" opened)" b0r0
  job=$(submit_holder -w node1 --gres=fpga:board:1)
  await_pending "$job"
  scancel "$job"
  job=$(start_holder -w node1 --gres=fpga:tenant:3)
  assert_equal "$(seen "$job" opened)" b0r1,b0r2,b0r3
  assert_distinct "$(seen "$tenant" CHANNEL)" "$(seen "$board" CHANNEL)" "$(seen "$job" CHANNEL)"
  finish "$job"
  audit
}

@test "the backup takes over and hands back, twice" {
  tenant=$(start_holder -w node1 --gres=fpga:tenant:1)
  board=$(start_holder -w node1 --gres=fpga:board:1)
  scontrol takeover
  assert_books_are_right

  # The primary must learn of what the backup did, and the backup must forget what it knew.
  finish "$board"
  board=$(start_holder -w node1 --gres=fpga:board:1)
  sandbox restart controller
  assert_books_are_right
  finish "$board"
  board=$(start_holder -w node1 --gres=fpga:board:1)

  await_saved_state
  kill_daemon slurmctld
  wait_for prints $'*as primary*as primary*' cat "$SANDBOX/log/backup.log"
  assert_books_are_right
  sandbox restart controller
  assert_books_are_right
}

@test "a job whose node fails runs again elsewhere, and that node comes back clean" {
  job=$(start_holder --gres=fpga:board:2 --fpga-bitstream=design1)
  assert [ -e "seen.$job.node1" ]
  kill_daemon slurmd-node1
  scontrol update nodename=node1 state=down reason=failed
  restart_at_once "$job"
  wait_for test -s "seen.$job.node2"

  # The job's old processes are still there, until slurmctld hears of them.
  next=$(submit_holder -w node1 --gres=fpga:tenant:1)
  sandbox restart node1
  resume_nodes
  await_holder "$next"
  assert_equal "$(seen "$next" opened)" b0r0
  assert [ ! -e "$(hardware board/design)" ]
  assert_equal "$(state_of "$job")" RUNNING
}

@test "a job that loses one of its nodes frees its units on the other" {
  job=$(start_holder --no-requeue --nodes 2 --gres=fpga:tenant:5)
  board=$(submit_holder -w node1 --gres=fpga:board:2)
  await_pending "$board"
  scontrol update nodename=node2 state=down reason=failed
  await_state "$job" NODE_FAIL
  await_holder "$board"
  resume_nodes
  assert_equal "$(units_of "$(start_holder -w node2 --gres=fpga:board:2)")" b0,b1
}
