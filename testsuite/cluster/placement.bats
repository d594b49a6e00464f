#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Which units each fpga_placement gives, as the jobs saw it.

# bats file_tags=area:scheduler

load lib/cluster

setup_file() { start_sandbox --nodes 1 --boards 2 --regions 3; }

# A job on both boards leaves no design, there or in slurmctld's mind.
setup() {
  cd "$WORK" || return
  user srun --gres=fpga:board:2 true
  await_all_clean
  : >"$SANDBOX/events.log"
}

# use PLACEMENT [SETTING...]
use() {
  append slurm.conf "SwitchParameters=fpga_placement=$1" "${@:2}"
  sandbox restart controller
}

# unit_for DESIGN [OPTION...]
unit_for() {
  user srun --quiet --gres=fpga:tenant:1 "--fpga-bitstream=$1" "${@:2}" printenv SLURM_FPGA_UNITS &&
    wait_for prints '' squeue --noheader --name printenv
}

units_for() { for design; do unit_for "design$design"; done | xargs; }

loads() { grep -c ' load ' "$SANDBOX/events.log"; }

@test "first_fit and pack take the lowest unit again, and round_robin each in turn" {
  for placement in first_fit pack; do
    use $placement
    assert_equal "$(units_for 1 2 1)" 'b0r0 b0r0 b0r0'
  done
  use round_robin
  assert_equal "$(units_for 1 1 1 1 1 1 1)" 'b0r0 b1r0 b0r1 b1r1 b0r2 b1r2 b0r0'
}

@test "hybrid reuses, fills empty regions, and then replaces a design that was never reused" {
  start_holder --gres=fpga:tenant:1
  assert_equal "$(units_for 1 2 1 3 2)" 'b0r1 b0r2 b0r1 b0r2 b0r2'
  assert_equal "$(loads)" 4
}

@test "hybrid lets a design in demand spread, and knows where it is after a restart" {
  assert_equal "$(units_for 2)" b0r0
  first=$(start_holder --gres=fpga:tenant:1 --fpga-bitstream=design1)
  assert_equal "$(units_of "$first") $(units_for 1)" 'b0r1 b0r2'
  sandbox restart controller
  assert_equal "$(units_for 1 2)" 'b0r2 b0r0'
  assert_equal "$(loads)" 3
}

@test "for a design, delay breaks up a node's last free board and hybrid does not" {
  filler=$(start_holder --gres=fpga:tenant:2)
  assert_equal "$(unit_for design1 --gres=fpga:tenant:2)" b1r0,b1r1
  assert_equal "$(units_for 1)" b0r2
  assert_equal "$(units_for 2)" b0r2
  use delay
  assert_equal "$(units_of "$filler") $(units_for 1)" 'b0r0,b0r1 b1r0'
}

# Leaves design1 in b0r0, which is being cleaned until the fault is taken away.
leave_being_cleaned() {
  local job
  job=$(start_holder --gres=fpga:tenant:1 --fpga-bitstream=design1)
  sandbox fault node1 b0r0 wipe-hang
  finish "$job"
  wait_for prints '*"cleaning":\["b0r0"\]*' scontrol show node node1
}

@test "delay waits for the unit that is being cleaned, but not with a job that cannot be requeued" {
  use delay,fpga_delay=3000
  leave_being_cleaned
  assert_equal "$(units_for 1)" b1r0
  user srun --gres=fpga:board:1 true
  job=$(submit_holder --gres=fpga:tenant:1 --fpga-bitstream=design1)
  await_state "$job" RUNNING
  sandbox fault node1 b0r0 none
  await_holder "$job"
  assert_equal "$(units_of "$job") $(events node1 b0r0 | xargs)" 'b0r0 load design1 reset scrub'
}

@test "after fpga_delay the job goes to another unit, while the cleaning goes on" {
  use delay,fpga_delay=2
  leave_being_cleaned
  job=$(start_holder --gres=fpga:tenant:1 --fpga-bitstream=design1)
  assert_equal "$(units_of "$job") $(restarts_of "$job")" 'b1r0 1'
  grep "job $job is requeued: node1: b0r0 is still being cleaned after 2 s" "$SANDBOX/log/slurmctld.log"
}

@test "the bound holds also if only one of a job's two units could be another" {
  use delay,fpga_delay=2
  start_holder --gres=fpga:board:1
  first=$(start_holder --gres=fpga:tenant:2 --fpga-bitstream=design1)
  sandbox fault node1 b1r1 wipe-hang
  finish "$first"
  wait_for prints '*"cleaning":\["b1r1"\]*' scontrol show node node1
  job=$(submit_holder --gres=fpga:tenant:2 --fpga-bitstream=design1)
  wait_for grep -q "job $job is requeued: node1: b1r1 is still being cleaned" "$SANDBOX/log/slurmctld.log"
}

@test "a region that holds the design is used while its neighbour is being cleaned" {
  first=$(start_holder --gres=fpga:tenant:1 --fpga-bitstream=design1)
  assert_equal "$(units_for 2)" b0r1
  wait_for prints '*scrub' events node1 b0r1
  sandbox fault node1 b0r0 wipe-hang
  finish "$first"
  wait_for prints '*"cleaning":\["b0r0"\]*' scontrol show node node1
  assert_equal "$(units_for 2) $(loads)" 'b0r1 2'
}

@test "hybrid does not wait for a slow cleaning" {
  leave_being_cleaned
  job=$(start_holder --gres=fpga:tenant:1 --fpga-bitstream=design1)
  assert_equal "$(units_of "$job") $(restarts_of "$job")" 'b1r0 0'
}

@test "a job gets the board on the socket of its cores" {
  edit fpga.yaml 's/(address: "0000:3b:00.0")/\1, socket: 1/; s/(address: "0000:3c:00.0")/\1, socket: 0/'
  edit slurm.conf 's/CPUs=16/Sockets=2 CoresPerSocket=8/; s/CR_CPU/CR_Core,CR_CORE_DEFAULT_DIST_BLOCK/'
  restart_all
  first=$(start_holder --gres=fpga:board:1)
  assert_regex "$(units_of "$first") $(scontrol show job --details "$first")" '^b1 .*CPU_IDs=0 '
  finish "$first"
  start_holder --ntasks 8
  second=$(start_holder --gres=fpga:tenant:1)
  assert_regex "$(units_of "$second") $(scontrol show job --details "$second")" '^b0r0 .*CPU_IDs=8 '
}

@test "no placement lets a job overtake another for its design, under either scheduler" {
  for setting in {delay,hybrid}:{builtin,backfill}; do
    use "${setting%:*}" "SchedulerType=sched/${setting#*:}"
    holder=$(start_holder --gres=fpga:board:2 --fpga-bitstream=design1)
    rm -f order
    for design in 2 1 3 1; do
      submit --gres=fpga:board:2 "--fpga-bitstream=design$design" --wrap "echo $design >>order"
    done
    finish "$holder"
    wait_for prints '' squeue --noheader
    assert_equal "$(xargs <order)" '2 1 3 1'
  done
}

@test "backfill starts the job that ends in time, and not the one whose design is there" {
  use delay SchedulerType=sched/backfill SchedulerParameters=bf_interval=1,bf_licenses
  holder=$(start_holder --gres=fpga:board:1 --time=60)
  user srun --gres=fpga:board:1 --fpga-bitstream=design1 true
  first=$(submit_holder --gres=fpga:board:2 --time=60)
  long=$(submit_holder --gres=fpga:board:1 --fpga-bitstream=design1 --time=600)
  short=$(start_holder --gres=fpga:board:1 --fpga-bitstream=design2 --time=5)
  assert_regex "$(scontrol show job "$short")" Scheduler=Backfill
  finish "$short"
  finish "$holder"
  await_holder "$first"
  assert_equal "$(state_of "$long")" PENDING
}

@test "a job's boards are loaded side by side" {
  sandbox fault node1 b0 hang
  job=$(submit_holder --gres=fpga:board:2 --fpga-bitstream=design1)
  wait_for prints 'load design1' events node1 b1
  assert_equal "$(events node1 b0)" ''
  sandbox fault node1 b0 none
  await_holder "$job"
}
