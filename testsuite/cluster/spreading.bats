#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# When the default placement breaks up a free board to spare a load.

# bats file_tags=area:scheduler

load lib/cluster

setup_file() { start_sandbox --nodes 1 --boards 3 --regions 2; }

# Leaves a job on b0r0, design1 in b0r1 and design2 in b1r0.
setup() {
  cd "$WORK" || return
  blank_boards node1 3
  assert_equal "$(units_of "$(start_holder --time 10 --gres=fpga:tenant:1)")" b0r0
  assert_equal "$(unit_for design1) $(unit_for design2)" 'b0r1 b1r0'
}

# unit_for DESIGN [OPTION...]
unit_for() {
  user srun --quiet --time 1 --gres=fpga:tenant:1 "--fpga-bitstream=$1" "${@:2}" printenv SLURM_FPGA_UNITS &&
    wait_for prints '' squeue --noheader --name printenv
}

@test "a job goes to its design on a free board, unless that is the node's last" {
  : >"$SANDBOX/events.log"
  assert_equal "$(unit_for design2) $(unit_for design1)" 'b1r0 b0r1'
  run ! grep ' load ' "$SANDBOX/events.log"
  assert_equal "$(units_of "$(start_holder --gres=fpga:board:1)")" b2
  assert_equal "$(unit_for design2)" b0r1
}

@test "a job that cannot skip a load breaks up no board" {
  assert_equal "$(unit_for design2 --fpga-reload)" b0r1
}

@test "no board is broken up while a job waits for boards, also after a restart, but a held one does not count" {
  job=$(submit --hold --nice=1000 --time 10 --gres=fpga:board:3 --wrap true)
  assert_equal "$(unit_for design2)" b1r0
  scontrol release "$job"
  await_pending "$job"
  assert_equal "$(unit_for design2)" b0r1
  sandbox restart controller
  assert_equal "$(unit_for design3)" b0r1
}
