#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The choices of how a model is cleaned.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:load-and-clean

load lib/cluster

setup_file() {
  # Only b0r0 is of the type home, so each such job meets what the last has left.
  start_sandbox --nodes 1 --board lazy:home,neighbour --board quick:0
  edit fpga.yaml 's/^    gres_type: lazy/&\n    clean: between_users/; s/^    gres_type: quick/&\n    clean: reset_only/'
  keep_settings
}

teardown() {
  end_test
  : >"$SANDBOX/events.log"
}

# visit USER TYPE: prints the mark that it finds in the first board's memory, and leaves its own.
visit() {
  local memory
  memory=$(hardware board/memory)
  "$1" srun --quiet "--gres=fpga:$2:1" "${@:3}" sh -c "tr -d '\0' <$memory; echo \$(id -un) 1<>$memory"
}

# As on an Alveo. Giving up a kept design is a cleaning of its own, which reuse.bats tests.
keep_no_design() { set_model 'keep_design: 0' && sandbox restart node1/sfpgad; }

await_release() { wait_for prints '' grep -rl '"state":"used"' "$SANDBOX/state/node1/ledger"; }

@test "between_users: one user's jobs follow each other with no cleaning, also over a restart" {
  keep_no_design
  visit user lazy --fpga-bitstream=design1
  await_release
  before=$(events node1 b0)
  sandbox restart node1/sfpgad --kill
  assert_equal "$(visit user lazy)" daemon
  await_release
  assert_equal "$(events node1 b0)" "$before"
}

@test "between_users: another user finds nothing" {
  visit user lazy --fpga-bitstream=design1
  assert_equal "$(visit other_user lazy)" ''
  assert_equal "$(events node1 b0 | tail -n 4 | xargs)" 'load design1 blank reset scrub'
}

@test "between_users: nor after a job of theirs that failed before the board was clean" {
  visit user lazy
  sandbox fault node1 b0 wipe-error
  run ! visit other_user lazy
  sandbox fault node1 b0 none
  mend_units
  assert_equal "$(visit other_user lazy)" ''
}

@test "between_users: a board is cleaned before its regions are shared, and a region between its users" {
  visit user lazy
  assert_equal "$(visit user home)" ''
  memory=$(hardware region0/memory)
  user srun --gres=fpga:home:1 sh -c "echo mark 1<>$memory"
  assert_equal "$(user srun --gres=fpga:home:1 tr -d '\0' <"$memory")" mark
  assert_equal "$(other_user srun --gres=fpga:home:1 sh -c "tr -d '\0' <$memory")" ''
}

@test "between_users: what was kept is cleaned when the site goes back to always" {
  visit user lazy
  await_release
  edit fpga.yaml '/clean: between_users/d'
  sandbox restart node1/sfpgad
  wait_for memory_is_wiped
  assert_equal "$(visit user lazy)" ''
}

@test "reset_only: the board is reset after each job, and nothing more" {
  keep_no_design
  user srun --gres=fpga:quick:1 true
  await_all_clean
  : >"$SANDBOX/events.log"
  user srun --gres=fpga:quick:1 --fpga-bitstream=design2 true
  other_user srun --gres=fpga:quick:1 true
  await_all_clean
  assert_equal "$(events node1 b1 | xargs)" 'load design2 reset reset'
}
