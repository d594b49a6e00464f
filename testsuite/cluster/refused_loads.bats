#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A load is refused. Hardware that is at fault costs no job, and a file that is costs no hardware.

# bats file_tags=area:load-and-clean

load lib/cluster
load lib/pools

setup_file() {
  start_sandbox --nodes 2 --boards 2 --regions 0 --load-ms 0 --pool-board 1 --pool-board 1
  cd "$WORK" || return
  # shellcheck disable=SC2016 # the user's shell expands it
  user sh -c 'for name in 1 2 3 4 5 6; do echo "$name" >good$name.rbf; done'
  write_bad_design
}

setup() { cd "$WORK" || return; }

without_catalogue() {
  edit fpga.yaml '/^catalog:/d; /^  design[0-9]+:/d'
  restart_all
}

units_out() { sfpga list --json | jq --raw-output '[.units[] | select(.since) | "\(.node) \(.unit)"] | join(",")'; }

# assert_all_complete COUNT OPTION...: of an array.
assert_all_complete() {
  local job
  job=$(submit "--array=1-$1" "${@:2}" --wrap true)
  wait_for prints '' squeue --noheader
  assert_equal "$(squeue --noheader --states all --array --jobs "$job" --format %T | uniq --count | xargs)" "$1 COMPLETED"
}

# assert_fails_alone RESTARTS OPTION...
assert_fails_alone() {
  local job
  job=$(submit "${@:2}" --fpga-bitstream=bad.rbf --wrap true)
  await_state "$job" FAILED
  assert grep -qE 'CRC error|the load failed' "slurm-$job.out"
  assert_equal "$(restarts_of "$job") $(units_out)" "$1 "
}

@test "a board that refuses the catalogue's designs too leaves service, and costs no task of an array" {
  sandbox fault node1 b0 load-error
  assert_all_complete 20 --gres=fpga:board:1 --fpga-bitstream=good1.rbf
  assert_equal "$(units_out) $(unit_field node1 b0 state)" 'node1 b0 unhealthy'
}

@test "a file that is refused where the catalogue's designs load fails its job at once" {
  assert_fails_alone 0 --gres=fpga:board:1
  assert_fails_alone 0 --fpga-remote=lab
  await_all_free
}

@test "with no catalogue, a board leaves service once another has loaded what it refused" {
  without_catalogue
  sandbox fault node1 b0 load-error
  assert_all_complete 6 -w node1 --gres=fpga:board:1 --fpga-bitstream=good%a.rbf
  assert_equal "$(units_out)" 'node1 b0'
  assert_equal "$(unit_field node1 b0 reason)" 'it refused a design that node1 b1 loads'
}

@test "with no catalogue, a job goes to another node if its own has no other board" {
  without_catalogue
  sfpga drain node1 b1 --reason test
  holder=$(start_holder -w node2 --gres=fpga:board:2)
  sandbox fault node1 b0 load-error
  job=$(submit --gres=fpga:board:1 --fpga-bitstream=good2.rbf --wrap true)
  wait_for prints 1 restarts_of "$job"
  await_pending "$job" '@(Resources|ReqNodeNotAvail*)'
  finish "$holder"
  await_state "$job" COMPLETED
  assert_equal "$(job_field "$job" %N) $(restarts_of "$job")" 'node2 1'
}

@test "with no catalogue, a file fails its job when a second board refuses it, or there is none" {
  without_catalogue
  assert_fails_alone 1 --gres=fpga:board:1
  assert_fails_alone 0 -w node1 --gres=fpga:board:2
  assert_fails_alone 1 --fpga-remote=lab
}

@test "a pool's board that refuses every design costs no task, and is out until it loads again" {
  # The board is tried again once in each probe_interval.
  edit fpga.yaml 's/^    backend: command/&\n    probe_interval: 2/'
  restart_all
  sandbox fault lab net0 load-error
  assert_all_complete 6 --fpga-remote=lab --fpga-bitstream=good3.rbf
  await_slot net0 unhealthy
  assert_regex "$(slot_field net0 reason)" "refuses the catalogue's designs"
  sandbox fault lab net0 none
  await_all_free
}

@test "with no catalogue it costs none either" {
  without_catalogue
  sandbox fault lab net0 load-error
  assert_all_complete 4 --fpga-remote=lab --fpga-bitstream=good4.rbf
}
