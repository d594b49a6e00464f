#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Nodes that Slurm powers down, and cloud nodes that have never been up.

# bats file_tags=area:scheduler

load lib/cluster
load lib/pools

setup_file() {
  start_sandbox --nodes 1 --boards 1 --regions 0 --pool-board 1
  printf '%s\n' '#!/bin/sh' "echo \"\$1\" >>$WORK/\${0##*/}" | tee "$SANDBOX"/etc/{suspended,resumed}
  chmod 755 "$SANDBOX"/etc/{suspended,resumed}
  append slurm.conf "SuspendProgram=$SANDBOX/etc/suspended" "ResumeProgram=$SANDBOX/etc/resumed" SuspendTime=3600 \
    SuspendTimeout=1 SlurmctldParameters=power_save_interval=1,power_save_min_interval=1
  keep_settings
}

setup() {
  cd "$WORK" || return
  rm -f suspended resumed
  forget_events
}

power_down() {
  scontrol update nodename=node1 state=power_down_asap
  wait_for test -s suspended
  kill_daemon slurmd-node1
  kill_daemon sfpgad-node1
}

# Once a job has asked for it.
boot() {
  wait_for test -s resumed
  sandbox restart node1 --reboot
}

@test "a slot whose cleaning a power-down has cut short goes to a job, which wakes the node and finds it clean" {
  job=$(start_obedient --fpga-remote=lab)
  in_job "$job" './use-slots write secret'
  sandbox fault lab net0 wipe-hang
  finish "$job"
  wait_for prints '*scrub hangs' slot_events net0
  power_down
  sandbox fault lab net0 wipe-error
  next=$(submit --fpga-remote=lab --wrap './use-slots read')
  wait_for test -s resumed
  assert_equal "$(on_board 0 'read 0')" secret
  sandbox fault lab net0 none
  boot
  await_state "$next" COMPLETED
  assert_equal "$(<"slurm-$next.out")" net0=
}

@test "a slot is not withheld for a node that has failed under its job, once that node is powered down" {
  job=$(start_obedient --no-requeue --fpga-remote=lab)
  kill_daemon slurmd-node1
  kill_daemon sfpgad-node1
  scontrol update nodename=node1 state=down reason=gone
  await_slot net0 unhealthy
  scontrol update nodename=node1 state=power_down_force
  await_slot net0 free
  scontrol update nodename=node1 state=power_up
  boot
}

@test "it is withheld while a silent node, on which its job was completing, is only powering down" {
  edit slurm.conf 's/^SuspendTimeout=.*/SuspendTimeout=3600/'
  reconfigure
  job=$(start_obedient --no-requeue --fpga-remote=lab)
  kill_daemon slurmd-node1
  kill_daemon sfpgad-node1
  sandbox restart controller # A late reply of the killed slurmd would make the node responding again.
  scancel "$job"
  scontrol update nodename=node1 state=noresp
  await_look node1
  scontrol update nodename=node1 state=power_down_force
  await_slot net0 unhealthy
  scontrol update nodename=node1 state=resume # This cuts SuspendTimeout short.
  await_slot net0 free
  scontrol update nodename=node1 state=power_up
  boot
}

@test "the fault of one cloud instance does not keep jobs from waking the next" {
  edit slurm.conf 's/^NodeName=node1 /&State=CLOUD /'
  restart_all
  scontrol update nodename=node1 state=power_up
  rm -f resumed
  sandbox fault node1 b0 vanish
  run sfpga health
  await_unit node1 b0 unhealthy
  power_down
  rm -f resumed
  sandbox fault node1 b0 none
  job=$(submit --gres=fpga:board:1 --wrap true)
  boot
  await_state "$job" COMPLETED
}

@test "an exclusive job gets its board from a node that has never registered" {
  kill_daemon slurmd-node1
  kill_daemon slurmctld
  rm "$SANDBOX"/state/slurmctld/node_state*
  edit slurm.conf 's/^NodeName=node1 /&State=CLOUD /'
  sandbox restart controller
  job=$(submit --exclusive --gres=fpga:board:1 --wrap 'printenv SLURM_FPGA_UNITS')
  boot
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out")" b0
}
