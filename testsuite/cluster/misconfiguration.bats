#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# An administrator's mistake is named, kills no job, and leaves no device open.

load lib/cluster

setup_file() { start_sandbox --nodes 1; }

@test "a mistake in fpga.yaml holds FPGA jobs until it is mended, and stops nothing else" {
  running=$(start_holder --gres=fpga:board:2)
  pending=$(submit_holder --gres=fpga:tenant:1)
  edit fpga.yaml 's/regions: 4/region: 4/'
  reconfigure

  mistake="$SANDBOX/etc/fpga.yaml:10: models.emulated.region: unknown key"
  refused "$mistake" --gres=fpga:tenant:1
  await_pending "$pending" "fpga: $mistake*"
  run -0 user srun ./probe
  assert_line opened=
  probe_again "$running"
  finish "$running"

  edit fpga.yaml 's/region: 4/regions: 4/'
  reconfigure
  await_holder "$pending"
  assert_equal "$(seen "$pending" opened)" b0r0
}

@test "an unknown word in SwitchParameters is named" {
  edit slurm.conf 's/fpga_placement=hybrid/fpga_placment=hybrid/'
  reconfigure
  refused "SwitchParameters: 'fpga_placment' is unknown" --gres=fpga:tenant:1
  run -1 sfpga check
  assert_line --partial "'fpga_placment' is unknown"
}

@test "a Gres= that differs from fpga.yaml takes the node out, with the right line" {
  edit slurm.conf 's/fpga:tenant:8/fpga:tenant:6/'
  sandbox restart controller
  wait_for prints '*set Gres=fpga:tenant:8,fpga:board:2' sinfo --noheader --format %E
  run -1 sfpga check
  assert_line --regexp '^node1 is drained; .* set Gres=fpga:tenant:8,fpga:board:2$'
}

@test "sfpga check gives the Gres= line for a new fpga.yaml" {
  sed 's/regions: 4/regions: 3/' "$SANDBOX/etc/fpga.yaml" >new.yaml
  run -1 sfpga check --config new.yaml
  assert_line 'slurm.conf needs NodeName=node1 Gres=fpga:tenant:6,fpga:board:2'
}

# slurmd_refuses TEXT FILE SED-SCRIPT
slurmd_refuses() {
  edit "${@:2}"
  run ! sandbox restart node1
  assert_output --partial 'slurmd will not start with FPGAs that it cannot confine'
  assert_output --partial "$1"
}

@test "slurmd does not start without ConstrainDevices" {
  slurmd_refuses 'add ConstrainDevices=yes' cgroup.conf /ConstrainDevices/d
}

@test "slurmd does not start without the SPANK plugin" {
  slurmd_refuses 'spank_fpga.so was not loaded' plugstack.conf 's/^/#/'
  run -1 sfpga check
  assert_line --partial 'plugstack.conf needs the line: required /'
}

@test "slurmd does not start with management nodes left open" {
  slurmd_refuses 'GresTypes=fpga_mgmt,fpga' slurm.conf 's/fpga_mgmt,//'
}
