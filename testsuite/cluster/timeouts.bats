#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Loads and scrubs that hang until their timeout: what becomes of the unit, and of the job.

# bats file_tags=area:recovery,long

load lib/cluster
load lib/health

setup_file() {
  start_sandbox --nodes 1 --regions 2
  # Each load would otherwise hang for five minutes.
  set_model 'load_timeout: 4'
  keep_settings
}

@test "a load that hangs times out while the other board works, and its job is requeued there" {
  sandbox fault node1 b0 hang
  job=$(submit --gres=fpga:board:1 --fpga-bitstream=design1 --wrap 'printenv SLURM_FPGA_UNITS >>ran')
  wait_for grep -q design1 "$(hardware board/design)"
  assert_equal "$(units_given board:1 --fpga-bitstream=design2)" b1
  await_state "$job" COMPLETED
  assert_equal "$(<ran) $(restarts_of "$job")" 'b1 1'
  assert_only_b0_is_out 'a load hung: it did not finish within 4 s'

  run -1 sfpga health
  assert_output --partial 'node1 b0 is unhealthy since 20'
  sandbox fault node1 b0 none
  run -0 sfpga health
  assert_output 'all units are healthy'
  assert_equal "$(events node1 b0 | tail -n 4 | xargs)" 'load design1 blank reset scrub'
  mend_units
  assert_equal "$(units_given board:2)" b0,b1
}

@test "a job that may not be requeued fails with the fault, and Extra does not name its file" {
  echo design >private-name.rbf
  sandbox fault node1 b0 hang
  job=$(submit --no-requeue --gres=fpga:board:1 --fpga-bitstream=private-name.rbf --wrap true)
  await_state "$job" FAILED
  grep 'cannot load private-name.rbf into b0: it did not finish within 4 s' "slurm-$job.out"
  run -0 scontrol show node node1
  assert_output --partial 'a load hung'
  refute_output --partial private-name

  sandbox fault node1 b1r0 hang
  run ! units_given tenant:2 --fpga-bitstream=design7
  assert_output --partial 'into b1r0: it did not finish'
}

@test "a scrub that never ends takes its unit out" {
  edit fpga.yaml 's/load_timeout: 4/&\n    clean_timeout: 4/'
  sandbox restart node1/sfpgad
  job=$(start_holder --gres=fpga:board:1)
  sandbox fault node1 b0 wipe-hang
  finish "$job"
  assert_only_b0_is_out 'cannot clean b0: it did not finish within 4 s'
}

@test "a job that hangs every unit it meets is requeued three times, and then fails" {
  edit fpga.yaml 's/load_timeout: 4/load_timeout: 2/'
  sandbox restart node1/sfpgad
  for board in b0 b1; do sandbox fault node1 "$board" hang; done
  job=$(submit --gres=fpga:tenant:1 --fpga-bitstream=design1 --wrap true)
  await_state "$job" FAILED
  assert_equal "$(restarts_of "$job")" 3
}

@test "a user's own design that hangs is tried once more, on another board" {
  use_site 'user_designs_on_regions: true'
  echo design >hangs.rbf
  for board in b0 b1; do sandbox fault node1 "$board" hang; done
  job=$(submit --gres=fpga:tenant:1 --fpga-bitstream=hangs.rbf --wrap true)
  await_state "$job" FAILED
  assert_equal "$(restarts_of "$job") $(states)" '1 blocked unhealthy free blocked unhealthy free'
}

@test "the routine check gives a region that hangs a rest, and a check by hand does not" {
  sandbox fault node1 b0r0 hang
  run ! units_given tenant:1 --fpga-bitstream=design1
  wait_for prints '' squeue --noheader
  tries() { grep -c 'stands for the recovery of b0r0' "$SANDBOX/log/sfpgad-node1.out"; }
  run -1 sfpga health --routine
  before=$(tries)
  run -1 sfpga health --routine
  assert_equal "$(tries)" "$before"
  run -1 sfpga health
  assert_equal "$(tries)" $((before + 1))
}

@test "with no design to try it with, only a person brings back a unit whose load hung" {
  edit fpga.yaml '/^ +design[0-9]+:/d; /^catalog:/d'
  edit fpga.yaml "s|load_timeout: 4|&\n    clean: reset_only\n    blank: $SANDBOX/catalog/design1.rbf|"
  sandbox restart node1/sfpgad
  echo design >hangs.rbf
  sandbox fault node1 b0 hang
  run ! units_given board:1 --fpga-bitstream=hangs.rbf
  wait_for prints '' squeue --noheader
  sandbox fault node1 b0 none
  run -1 sfpga health --routine
  assert_output --partial 'a load hung'
  run -0 sfpga health
}
