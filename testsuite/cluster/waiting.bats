#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A job that waits for its hardware or its files loses nothing by that, and holds up no other.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:load-and-clean

load lib/cluster

setup_file() { start_sandbox --nodes 1 --regions 2; }

setup() {
  cd "$WORK" || return
  blank_boards node1 2
}

end_of() { SLURM_TIME_FORMAT=%s job_field "$1" %e; }
# Beyond its limit of a minute.
seconds_given() { echo $(($(end_of "$1") - $(SLURM_TIME_FORMAT=%s job_field "$1" %S) - 60)); }

@test "jobs avoid a board whose load hangs, and one that cannot is given the time back" {
  sandbox fault node1 b0r0 hang
  submit --gres=fpga:tenant:1 --fpga-bitstream=design1 --wrap true
  wait_for prints '*"working":\["b0"\]*' scontrol show node node1
  other=$(start_holder --gres=fpga:tenant:2 --fpga-bitstream=design2)
  assert_equal "$(units_of "$other")" b1r0,b1r1

  job=$(submit_holder --time 1 --gres=fpga:tenant:1 --fpga-bitstream=design3)
  await_state "$job" RUNNING
  wait_for prints '[1-9]*' seconds_given "$job"
  released=$EPOCHSECONDS
  sandbox fault node1 b0r0 none
  await_holder "$job"
  assert [ "$(end_of "$job")" -ge $((released + 60)) ]
}

@test "the signal of --signal comes once the script runs, and another is not the end of a waiting job" {
  sandbox fault node1 b0 hang
  sandbox fault node1 b1 hang
  plain=$(submit --time 1 --signal=B:USR2@60 --wrap 'trap "exit 0" USR2; sleep infinity & wait')
  job=$(submit --time 2 --signal=B:TERM@120 --gres=fpga:board:1 --fpga-bitstream=design1 \
    --wrap 'trap "echo warned; exit 0" TERM; echo began; sleep infinity & wait')
  steps=$(submit --time 2 --signal=USR2@90 --gres=fpga:board:1 --fpga-bitstream=design1 --wrap true)
  wait_for tasks_wait 2
  user scancel --full --signal=USR1 "$job"
  # Slurm looks at all jobs' limits together, every 30 seconds.
  later=$(submit --time 1 --signal=B:USR2@60 --wrap 'trap "exit 0" USR2; sleep infinity & wait')
  wait_for prints '' squeue --noheader --jobs "$plain,$later"
  sandbox fault node1 b0 none
  sandbox fault node1 b1 none
  await_state "$steps" COMPLETED
  await_state "$job" COMPLETED
  assert_equal "$(grep -v 'error: ' "slurm-$job.out" | xargs)" 'began warned'
}

@test "a home that hangs holds up neither the job's cancelling nor the node" {
  for binding in submit start; do
    user sh -c "mkdir home-$binding && echo mine >home-$binding/mine.rbf"
    job=$(SFPGA_SNAPSHOT_DIR=$WORK/home-$binding/snapshots submit --hold --gres=fpga:board:1 \
      "--fpga-bitstream=home-$binding/mine.rbf" "--fpga-bind=$binding" --wrap true)
    hang_folder "home-$binding" killable
    scontrol release "$job"
    wait_for tasks_wait 1
    user scancel "$job"
    await_state "$job" CANCELLED
    other_user srun --quiet true
    end_hang
  done
}

@test "a job is prepared although its extern step takes the user's id for a while, as for --x11" {
  append plugstack.conf "required $SFPGA_TEST_PLUGINS/spank_x11.so"
  user sh -c 'echo mine >x11.rbf'
  user srun --gres=fpga:board:1 --fpga-bitstream=x11.rbf true
}
