#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A class on shared boards: who may bring designs, and a catalogue that its teachers keep.
# The users daemon, bin and games each have a group of their own name.
# shellcheck disable=SC2016 # the jobs expand their own variables

load lib/cluster

setup_file() {
  start_sandbox --nodes 1 --boards 1 --accounting --set AccountingStorageEnforce=limits
  sacctmgr --immediate add account lab,ece385
  sacctmgr --immediate add user daemon account=lab,ece385 defaultaccount=lab
  sacctmgr --immediate add user bin account=ece385
  sacctmgr --immediate add user games account=lab
  append slurm.conf 'PartitionName=class Nodes=node1'
  edit fpga.yaml 's/^(user_designs_on_regions:).*/\1 {partitions: class, accounts: [ECE385], groups: [games]}/'
  keep_settings
  echo mine >"$WORK/mine.rbf"
  wait_for as games sbatch --test-only --wrap true
}

OWN=(--gres=fpga:tenant:1 --fpga-bitstream=mine.rbf)
LOADED=(sh -c 'cat $SLURM_FPGA_BITSTREAM')

@test "own designs go into regions by partition, account or group, and otherwise not" {
  refused 'only catalogue designs into regions' "${OWN[@]}"
  refused 'only catalogue designs into regions' "${OWN[@]}" -p class,fpga
  assert_equal "$(user srun "${OWN[@]}" -p class "${LOADED[@]}")" mine
  assert_equal "$(user srun "${OWN[@]}" -A ece385 "${LOADED[@]}")" mine
  assert_equal "$(other_user srun "${OWN[@]}" "${LOADED[@]}")" mine
  assert_equal "$(as games srun "${OWN[@]}" "${LOADED[@]}")" mine
}

@test "sfpga load follows the same rule" {
  user srun -p class --gres=fpga:tenant:1 sfpga load mine.rbf
  run ! user srun --gres=fpga:tenant:1 sfpga load mine.rbf
  assert_output --partial 'only catalogue designs into regions'
}

@test "a job cannot take the permission along to another partition or account" {
  job=$(submit --hold "${OWN[@]}" -p class --wrap true)
  run ! user scontrol update "job=$job" partition=fpga
  assert_output --partial 'only catalogue designs into regions'
  job=$(submit --hold "${OWN[@]}" -A ece385 --wrap true)
  run ! user scontrol update "job=$job" account=lab
  assert_output --partial 'only catalogue designs into regions'
}

@test "an account counts only while Slurm enforces accounts" {
  edit slurm.conf /^AccountingStorageEnforce/d
  sandbox restart controller
  refused 'only catalogue designs into regions' "${OWN[@]}" -A ece385
  run -1 sfpga check
  assert_output --partial 'add AccountingStorageEnforce=associations'
}
