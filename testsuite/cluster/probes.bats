#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Faults of a board or a region that only the periodic probe finds.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:recovery

load lib/cluster
load lib/health

setup_file() {
  start_sandbox --nodes 1 --regions 2
  probe_often
  keep_settings
}

@test "a board that vanishes leaves service alone, and is cleaned when it returns by itself" {
  user srun --gres=fpga:board:1 true
  await_all_clean
  sandbox fault node1 b0 vanish
  assert_only_b0_is_out 'the emulated board is gone'
  echo 'written meanwhile' 1<>"$(hardware board/memory)"
  sandbox fault node1 b0 none
  await_unit node1 b0 free
  run -0 user srun --quiet --gres=fpga:board:2 sh -c 'tr -d "\0" <"$0"' "$(hardware board/memory)"
  assert_output ''
}

@test "a board that overheats takes no new job, and its running job goes on" {
  job=$(start_holder --gres=fpga:tenant:1)
  sandbox fault node1 b0 overheat
  await_unit node1 b0r1 unhealthy
  assert_equal "$(unit_field node1 b0r0 job) $(units_given tenant:1)" "$job b1r0"
  probe_again "$job"
  finish "$job"
  assert_only_b0_is_out 'it overheated: 110 C'
  sandbox fault node1 b0 none
  await_unit node1 b0 free
}

@test "a region that vanishes leaves its neighbour in service" {
  user srun --gres=fpga:board:1 true
  sandbox fault node1 b0r0 vanish
  await_unit node1 b0r0 unhealthy
  assert_equal "$(units_given tenant:3)" b0r1,b1r0,b1r1
  sandbox fault node1 b0r0 none
  await_unit node1 b0r0 free
}

@test "a board whose probe hangs leaves service alone" {
  sandbox fault node1 b0 probe-hang
  assert_only_b0_is_out 'it did not finish within 20 s'
  sandbox fault node1 b0 none
  await_unit node1 b0 free
}
