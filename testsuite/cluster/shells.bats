#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Jobs go only where their designs and their --constraint fit. node1 has one u55c with each of two
# shells, node2 two with the first, and node3 a u250.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:scheduler

load lib/cluster

setup_file() {
  start_sandbox --nodes 3 --boards 2 --regions 0
  write_site <<END
models:
  xdma: {$(emulated), gres_type: u55c, shell: xdma_3, own_type: true}
  qdma: {$(emulated), gres_type: u55c, shell: [qdma_1, $(printf '%032d' 7)]}
  u250: {$(emulated), gres_type: u250, shell: xdma_2, features: [U250, XRT-2.15]}
nodes:
  - {names: node1, boards: [{model: xdma, address: "3b:00.0"}, {model: qdma, address: "3c:00.0"}]}
  - {names: node2, boards: [{model: xdma, address: "3b:00.0"}, {model: xdma, address: "3c:00.0"}]}
  - {names: node3, boards: [{model: u250, address: "3b:00.0"}]}
END
  append slurm.conf 'PartitionName=mixed Nodes=node1' 'PartitionName=old Nodes=node3' \
    'PartitionName=high Nodes=ALL PriorityTier=2' PreemptType=preempt/partition_prio PreemptMode=CANCEL
  keep_settings
  cd "$WORK" || return
  for shell in xdma_3 qdma_1 xdma_2; do
    echo $shell >$shell.rbf
    echo "{version: 1, images: [{file: $shell.rbf, shell: $shell}]}" >$shell.yaml
  done
}

WHERE='echo $SLURMD_NODENAME $SLURM_FPGA_UNITS'

@test "sfpga config prints each node's shells as features, and check misses one that is left out" {
  run -0 sfpga config
  assert_line --regexp '^NodeName=node1 Gres=\S+ Features=xdma_3,qdma_1$'
  assert_line --regexp '^NodeName=node3 Gres=fpga:board:1,fpga:u250:1 Features=U250,XRT-2.15$'
  assert_equal "$(sfpga check --json | jq -c .warnings)" '[]'
  scontrol update nodename=node3 activefeatures=U250 availablefeatures=U250
  run -0 sfpga check
  assert_output --partial 'add to the Features= of node3: XRT-2.15'
  scontrol update nodename=node3 availablefeatures=U250,XRT-2.15 activefeatures=U250,XRT-2.15
}

@test "a design goes to the one board that it fits, whatever type was asked for" {
  for type in u55c board; do
    assert_equal "$(batch --gres=fpga:$type:1 --fpga-bitstream=qdma_1.yaml --wrap "$WHERE")" 'node1 b1'
  done
  assert_equal "$(batch --gres=fpga:board:1 --fpga-bitstream=xdma_2.yaml --wrap "$WHERE")" 'node3 b0'
}

@test "a job waits for its shell while the other shell's board on that node is free" {
  holder=$(start_holder --gres=fpga:u55c:1 --fpga-bitstream=qdma_1.yaml)
  job=$(submit --gres=fpga:u55c:1 --fpga-bitstream=qdma_1.yaml --wrap "srun --gres=fpga:u55c:1 sh -c '$WHERE'")
  await_pending "$job"
  kill_controller
  await_pending "$job"
  run -0 user srun --jobid "$holder" --overlap --gres=fpga:u55c:1 printenv SLURM_FPGA_UNITS
  assert_output b1
  finish "$holder"
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out")" 'node1 b1'
  assert_regex "$(scontrol show job "$job")" 'Restarts=0 .*"type":"u55c"'
}

@test "it is due when the job on its shell ends, and keeps its own request and --exclude" {
  start_holder --time 10 -w node1 --gres=fpga:u55c:1 --fpga-bitstream=xdma_3.yaml
  holder=$(start_holder --time 30 --gres=fpga:u55c:1 --fpga-bitstream=qdma_1.yaml)
  job=$(submit --time 5 -x node3 --gres=fpga:board:1 --fpga-bitstream=qdma_1.yaml --wrap true)
  await_start_at_end_of "$job" "$holder"
  assert_equal "$(job_field "$job" '%x %b')" 'node3 gres/fpga:board:1'
}

@test "a list of designs is due when both its boards are free" {
  holder=$(start_holder --time 30 -w node1 --gres=fpga:u55c:1 --fpga-bitstream=xdma_3.yaml)
  job=$(submit --time 5 --gres=fpga:u55c:2 --fpga-bitstream=xdma_3.yaml,qdma_1.yaml --wrap "$WHERE")
  await_start_at_end_of "$job" "$holder"
  finish "$holder"
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out") $(restarts_of "$job")" 'node1 b0,b1 0'
}

@test "preemption takes the job on the board that fits" {
  spared=$(start_holder -w node1 --gres=fpga:u55c:1 --fpga-bitstream=xdma_3.yaml)
  victim=$(start_holder --gres=fpga:u55c:1 --fpga-bitstream=qdma_1.yaml)
  assert_equal "$(batch -p high --gres=fpga:board:1 --fpga-bitstream=qdma_1.yaml --wrap "$WHERE")" 'node1 b1'
  assert_equal "$(state_of "$spared") $(state_of "$victim")" 'RUNNING PREEMPTED'
}

@test "a job with two models names a design for each" {
  run -0 batch --gres=fpga:qdma-board:1,fpga:xdma-board:1 --fpga-bitstream=qdma_1.yaml,xdma_3.yaml \
    --wrap 'echo $SLURM_FPGA_UNITS'
  assert_line b1,b0
  assert_equal "$(events node1 b0 | grep ^load | tail -n 1) $(events node1 b1 | grep ^load | tail -n 1)" \
    'load xdma_3.yaml load qdma_1.yaml'
}

@test "a design for the first shell has the boards of both nodes, and never the second shell's" {
  for _ in 1 2 3; do started+=("$(start_holder --gres=fpga:u55c:1 --fpga-bitstream=xdma_3.yaml)"); done
  job=$(submit_holder --gres=fpga:u55c:1 --fpga-bitstream=xdma_3.yaml)
  await_pending "$job"
  assert_equal "$(sfpga list --json | jq -r '.units[] | select(.state == "free") | .node + .unit' | xargs)" 'node1b1 node3b0'
}

@test "--constraint chooses a shell, also within a node and from srun" {
  assert_equal "$(user srun --gres=fpga:u55c:1 --constraint=qdma_1 sh -c "$WHERE")" 'node1 b1'
  assert_equal "$(user srun --gres=fpga:board:1 --constraint='U250&XRT-2.15' sh -c "$WHERE")" 'node3 b0'
  start_holder -w node1 --gres=fpga:u55c:1 --constraint=xdma_3
  job=$(submit -w node1 --gres=fpga:u55c:1 --constraint=xdma_3 --wrap true)
  await_pending "$job"
  scontrol update "job=$job" features=qdma_1
  await_state "$job" COMPLETED
}

@test "what could only fail is refused at submit and at an update" {
  refused "it is built for the shell 'qdma_1', and the board has 'xdma_2'" -p old --gres=fpga:board:1 --fpga-bitstream=qdma_1.yaml
  refused 'no node has 2 units of type u55c for this' --gres=fpga:u55c:2 --fpga-bitstream=qdma_1.yaml
  refused 'the designs fit on 1 node, and the job asks for 2' -N2 --gres=fpga:u55c:1 --fpga-bitstream=qdma_1.yaml
  refused 'does not fit' -w node2 --gres=fpga:u55c:1 --fpga-bitstream=qdma_1.yaml
  refused 'does not fit' --constraint=xdma_3 -x node1 --gres=fpga:u55c:1 --fpga-bitstream=qdma_1.yaml
  job=$(submit --hold --gres=fpga:board:1 --fpga-bitstream=qdma_1.yaml --wrap "$WHERE")
  run ! user scontrol update "job=$job" partition=old
  assert_output --partial 'does not fit'
  # Without accounting, Slurm fails some changes of partition for no reason.
  wait_for user scontrol update "job=$job" partition=mixed excnodelist=
  scontrol release "$job"
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out")" 'node1 b1'
}

@test "a user's own --exclude holds, and outlasts an update" {
  job=$(submit --hold -x node1 --gres=fpga:board:2 --fpga-bitstream=xdma_3.yaml --wrap "$WHERE")
  user scontrol update "job=$job" gres=fpga:board:1
  scontrol release "$job"
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out")" 'node2 b0'
}

@test "an update that Slurm refuses leaves the job as it was" {
  job=$(submit --hold --gres=fpga:u55c:1 --fpga-bitstream=qdma_1.yaml --wrap 'srun --gres=fpga:u55c:1 true')
  run ! user scontrol update "job=$job" partition=typo
  scontrol release "$job"
  await_state "$job" COMPLETED
}

@test "an update reaches each part of an array or a heterogeneous job as it was typed" {
  job=$(submit --hold --gres=fpga:u55c:1 --fpga-bitstream=qdma_1.yaml : --wrap true)
  user scontrol update "job=$job" excnodelist=node3
  array=$(submit --array=1-2 --gres=fpga:u55c:1 --fpga-bitstream=qdma_1.yaml hold)
  wait_for prints '*RUNNING*' job_field "$array" %T
  run user scontrol update "job=$array" comment=new numnodes=1
  refute_output --partial 'its GRES can change only'
}

@test "a shell that no node has enough of is a preference, with a warning" {
  run -0 user srun -w node1 --gres=fpga:u55c:2 --constraint=qdma_1 printenv SLURM_FPGA_UNITS
  assert_line b0,b1
  assert_output --partial 'may have another shell than --constraint names'
  assert_equal "$(user srun -w node1 --gres=fpga:u55c:1 --prefer=qdma_1 printenv SLURM_FPGA_UNITS)" b1
  run -0 submit --hold --gres=fpga:u55c:1 --fpga-bitstream=later.yaml --fpga-bind=start --wrap true
  assert_output --partial 'these boards have several shells'
}

@test "a default of all boards is those that the design or the constraint means" {
  append fpga.yaml 'partitions: {mixed: {default_gres: "fpga:u55c:all"}}'
  sandbox restart controller
  assert_equal "$(batch -p mixed --fpga-bitstream=qdma_1.yaml --wrap "$WHERE")" 'node1 b1'
  assert_equal "$(batch -p mixed --constraint=qdma_1 --wrap "$WHERE")" 'node1 b1'
  assert_equal "$(batch -p mixed --wrap "$WHERE")" 'node1 b0,b1'
}

@test "a job whose tasks need two nodes gets the shell on both" {
  edit fpga.yaml 's/, own_type: true//'
  edit slurm.conf '/^NodeName=node2/s/,fpga:xdma-board:2//'
  restart_all
  resume_nodes
  run -0 user srun -n20 --gres=fpga:u55c:1 --constraint=xdma_3 sh -c "$WHERE"
  assert_line 'node1 b0'
  assert_line --regexp '^node2 b[01]$'
}

@test "each task of an array goes where its own design fits" {
  cp xdma_2.yaml task1.yaml && cp qdma_1.yaml task2.yaml
  job=$(submit --array=1-2 --gres=fpga:board:1 --fpga-bitstream=task%a.yaml --wrap "$WHERE")
  for task in 1 2; do await_state "${job}_$task" COMPLETED; done
  assert_equal "$(cat "slurm-${job}_"[12].out | xargs)" 'node3 b0 node1 b1'
}

@test "a waiting job follows a change of boards, and no other node's types change" {
  job=$(submit --hold --gres=fpga:u55c:1 --fpga-bitstream=qdma_1.yaml --wrap "$WHERE")
  before=$(sfpga config | grep node2)
  edit fpga.yaml '/names: node1/s/xdma/qdma/'
  assert_equal "$(sfpga config | grep node2)" "$before"
  edit slurm.conf "/^NodeName=node1/s/Gres=.*/$(sfpga config | sed -n 's/^NodeName=node1 //p')/"
  restart_all
  resume_nodes
  scontrol release "$job"
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out")" 'node1 b0'
}

@test "a waiting job avoids a node that is given another shell, and starts when it is back" {
  job=$(submit --hold --gres=fpga:board:1 --fpga-bitstream=xdma_2.yaml --wrap true)
  edit fpga.yaml 's/shell: xdma_2/shell: xdma_4/'
  sandbox restart controller
  scontrol release "$job"
  await_pending "$job" BadConstraints
  restore_settings
  await_state "$job" COMPLETED
  assert_equal "$(restarts_of "$job")" 0
}
