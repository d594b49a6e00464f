#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Units for each task, two types in one job, --exclusive, and what a node shows of them.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:scheduler

load lib/cluster

setup_file() {
  start_sandbox --nodes 3 --cpu-nodes 1 --boards 2 --regions 4 --accounting \
    --set AccountingStorageEnforce=limits,qos --set 'PartitionName=high Nodes=ALL PriorityTier=2' \
    --set PreemptType=preempt/partition_prio --set PreemptMode=CANCEL
  sacctmgr --immediate add qos one-board MaxTRESPerUser=gres/fpga:board=1
  sacctmgr --immediate add account lab
  sacctmgr --immediate add user daemon account=lab qos=normal,one-board
  # Slurm 26.05 does not start after a kill unless it has saved its usage once.
  sandbox restart controller
  wait_for submit --test-only --qos one-board --wrap true
}

OPENS='echo $SLURMD_NODENAME $SLURM_FPGA_UNITS $(./probe | grep ^opened)'

accounted() { sacct --noheader --parsable2 --allocations --jobs "$1" --format AllocTRES | grep -o 'gres/[^,]*' | xargs; }
await_accounted() { wait_for prints "$2" accounted "$1"; }
node_tres() { scontrol show node "$1" | sed -n "s/^ *$2=//p" | grep -o 'gres/[^,]*' | xargs; }

@test "five ranks get a board each on three nodes, and each opens only its own" {
  run -0 user srun --quiet -n5 --tres-per-task=gres/fpga:board=1 --fpga-bitstream=design1 sh -c "$OPENS"
  assert_equal "$(grep -cE '^node[1-3] (b[01]) opened=\1,\1r0,\1r1,\1r2,\1r3$' <<<"$output")" 5
  assert_distinct "${lines[@]}"
  assert_equal "$(grep -c ' load design1' "$SANDBOX/events.log")" 5
}

@test "a batch job per task has all its units, its steps share them out, and it is accounted" {
  job=$(start_obedient -w node1 -N1 -n3 --tres-per-task=gres/fpga:tenant=2)
  kill_controller
  run -0 in_job "$job" 'srun printenv SLURM_FPGA_UNITS | sort | xargs; echo $SLURM_FPGA_UNITS'
  assert_output $'b0r0,b0r1 b0r2,b0r3 b1r0,b1r1\nb0r0,b0r1,b0r2,b0r3,b1r0,b1r1'
  await_accounted "$job" 'gres/fpga:tenant=6 gres/fpga=6'
}

@test "a job per task waits for enough units, also after a requeue, and gets the default type" {
  holder=$(start_holder -w node1 --gres=fpga:tenant:1)
  job=$(submit_holder -n6 --tres-per-task=gres/fpga=1)
  await_pending "$job"
  run -0 user sfpga status "$job"
  assert_output --partial 'gres/fpga:board=1 per task'
  assert_output --partial 'enough are free for 5 tasks'
  user scontrol update "job=$job" trespertask=gres/fpga:tenant=4 numtasks=5
  await_state "$job" RUNNING
  user scontrol requeue "$job"
  restart_at_once "$job"
  await_state "$job" RUNNING
  await_accounted "$job" 'gres/fpga:tenant=20 gres/fpga=20'
  assert_equal "$(state_of "$holder")" RUNNING
}

@test "a board and two regions are on different boards, each with its design, and both are accounted" {
  start_holder -w node1 --gres=fpga:tenant:1
  job=$(start_holder -w node1 --gres=fpga:board:1,fpga:tenant:2 --fpga-bitstream=design2,design3)
  assert_equal "$(seen "$job" UNITS) $(seen "$job" opened)" 'b1,b0r1,b0r2 b0r1,b0r2,b1,b1r0,b1r1,b1r2,b1r3'
  assert_equal "$(for unit in b1 b0r1 b0r2; do unit_field node1 $unit design; done | xargs)" 'design2 design3 design3'
  assert_equal "$(<"$(hardware region2/design)")" design3
  await_accounted "$job" 'gres/fpga:board=1 gres/fpga:tenant=2 gres/fpga=3'
  assert_equal "$(user srun --quiet --jobid "$job" --overlap --gres=fpga:tenant:2 printenv SLURM_FPGA_UNITS)" b0r1,b0r2
}

@test "two types keep their units through a restart and a replay, and their types through a requeue" {
  job=$(start_holder -w node1 --gres=fpga:tenant:3,fpga:board:1)
  before=$(seen "$job" opened)
  kill_controller
  scontrol update partition=fpga nodes=ALL
  probe_again "$job"
  assert_equal "$(seen "$job" opened)" "$before"
  waiting=$(submit_holder -w node1 --gres=fpga:tenant:2)
  await_pending "$waiting"
  scancel "$waiting"
  user scontrol requeue "$job"
  restart_at_once "$job"
  rm -f "holding.$job"
  await_holder "$job"
  assert_equal "$(restarts_of "$job")" 1
  assert_regex "$(seen "$job" UNITS)" '^(b.r.,){3}b.$'
}

@test "a board and regions wait while one board is all that is free, and are due when that ends" {
  holder=$(start_holder --time 20 -w node1 --gres=fpga:board:1)
  job=$(submit_holder --time 5 -w node1 --gres=fpga:board:1,fpga:tenant:1)
  await_start_at_end_of "$job" "$holder"
  finish "$holder"
  await_holder "$job"
  assert_equal "$(restarts_of "$job")" 0
  refused 'would need some hardware twice' --gres=fpga:board:2,fpga:tenant:1
}

@test "a board and regions preempt only the jobs in their way" {
  one=$(start_holder -w node1 --gres=fpga:tenant:4)
  other=$(start_holder -w node1 --gres=fpga:tenant:1)
  start_holder -p high -w node1 --gres=fpga:board:1,fpga:tenant:3
  assert_equal "$(state_of "$one") $(state_of "$other")" 'PREEMPTED RUNNING'
}

@test "a job with a board loads its own file there, and not into its regions" {
  user sh -c 'echo "An emulated bitstream: own" >own.rbf'
  job=$(start_obedient -w node1 --gres=fpga:board:1,fpga:tenant:1)
  run -0 in_job "$job" 'sfpga load ./own.rbf ${SLURM_FPGA_UNITS%,*}'
  run ! in_job "$job" 'sfpga load ./own.rbf ${SLURM_FPGA_UNITS#*,}'
  assert_output --partial 'only catalogue designs'
}

@test "AllocTRES counts what jobs have or block, and is CfgTRES on a full node" {
  start_holder -w node1 --gres=fpga:tenant:3
  wait_for prints 'gres/fpga=4 gres/fpga:board=1 gres/fpga:tenant=3' node_tres node1 AllocTRES
  start_holder -w node2 --gres=fpga:board:2
  wait_for prints "$(node_tres node2 CfgTRES)" node_tres node2 AllocTRES
  sfpga drain node3 b0 --reason test
  assert_equal "$(node_tres node3 AllocTRES)" ''
  cancel_all
  wait_for prints '' node_tres node2 AllocTRES
  run -1 grep underflow "$SANDBOX/log/slurmctld.log"
}

@test "--exclusive takes no FPGA unless the site says so" {
  assert_equal "$(seen "$(start_holder --exclusive -w node1)" opened)" ''
}

@test "with exclusive_takes_boards it takes the boards, or all of the type that it names" {
  use_site 'exclusive_takes_boards: true'
  sfpga drain node3 b0 --reason test
  await_unit node3 b0 offline
  boards=$(start_holder --exclusive -w node1)
  regions=$(start_holder --exclusive -w node2 --gres=fpga:tenant:1 --fpga-bitstream=design1)
  rest=$(start_holder --exclusive -w node3)
  assert_equal "$(units_of "$boards" "$regions" "$rest")" "b0,b1 $(echo b{0,1}r{0..3} | tr ' ' ,) b1"
  await_accounted "$boards" 'gres/fpga:board=2 gres/fpga=2'
  kill_controller
  probe_again "$boards"
  assert_equal "$(units_of "$boards") $(unit_field node1 b1 job)" "b0,b1 $boards"
  finish "$boards"
  wait_for prints '*scrub' events node1 b1
  assert_equal "$(job_field "$boards" %b)" N/A
  assert_equal "$(seen "$(start_holder --exclusive -w node1 --gres=none)" opened)" ''
}

@test "such a job still runs on nodes without boards, within its limits, and asks for none when requeued" {
  use_site 'exclusive_takes_boards: true'
  assert_equal "$(batch --exclusive -w cpu1 --wrap 'echo "ran $SLURM_FPGA_UNITS"')" 'ran '
  limited=$(submit_holder --exclusive -w node2 --qos one-board)
  await_pending "$limited" 'QOSMax*'
  scancel "$limited"
  job=$(start_obedient --exclusive -w node1,cpu1)
  run -0 in_job "$job" 'srun -N2 true && srun -N1 -w node1 --gres=fpga:board:2 printenv SLURM_FPGA_UNITS'
  assert_output b0,b1
  user scontrol requeuehold "$job"
  await_state "$job" PENDING
  scontrol update "job=$job" reqnodelist=cpu1 numnodes=1-1 starttime=now+2
  scontrol release "$job"
  wait_for prints 'RUNNING cpu1' job_field "$job" '%T %N'
  array=$(submit --array 1-3 --exclusive -w node1 --wrap 'echo $SLURM_FPGA_UNITS')
  await_state "${array}_3" COMPLETED
  assert_equal "$(cat "slurm-${array}_"?.out | xargs)" 'b0,b1 b0,b1 b0,b1'
}

@test "with exclusive_takes_boards a job that could not be an FPGA job runs without them" {
  use_site 'exclusive_takes_boards: true'
  job=$(start_holder --exclusive --no-kill -w node1)
  assert_equal "$(seen "$job" opened)" ''
}

@test "such jobs leave the licensed channels alone, and wait for a spare one" {
  edit slurm.conf 's/fpga_channel:[0-9]+/fpga_channel:1/'
  use_site 'exclusive_takes_boards: true'
  first=$(start_holder --exclusive -w node1)
  second=$(submit_holder --exclusive -w node2)
  await_pending "$second"
  assert_equal "$(seen "$first" CHANNEL) $(seen "$(start_holder -w node3 --gres=fpga:board:1)" CHANNEL)" '2 1'
  finish "$first"
  await_holder "$second"
  assert_equal "$(restarts_of "$second")" 0
}

@test "GPUs beside FPGAs: per task, with two types, and in a reservation" {
  for number in 0 1; do mknod "$WORK/gpu$number" c 1 $((200 + number)); done
  edit slurm.conf 's/^GresTypes=.*/&,gpu/; s|^AccountingStorageTRES=.*|&,gres/gpu|
    /^NodeName=node1/s/CPUs=16(.*Gres=)/Sockets=1 CoresPerSocket=16\1gpu:2,/'
  append gres.conf "NodeName=node1 Name=gpu File=$WORK/gpu[0-1]"
  restart_all
  resume_nodes
  both='echo $SLURM_STEP_GPUS/$CUDA_VISIBLE_DEVICES $SLURM_FPGA_UNITS'
  run -0 user srun --quiet -n2 --tres-per-task=gres/gpu=1,gres/fpga:board=1 sh -c "$both"
  assert_line --regexp '/[01] b0$'
  assert_line --regexp '/[01] b1$'
  assert_regex "$(user srun --quiet --gres=fpga:board:1,gpu:2,fpga:tenant:1 sh -c "$both")" '^0,1/0,1 b.,b.r0$'
  scontrol create reservation=both start=now duration=60 users=daemon nodes=node1 \
    TRES=cpu=2,gres/gpu=1,gres/fpga:board=1
  outside=$(user srun --quiet --time 1 --gres=gpu:1,fpga:tenant:1 sh -c "$both")
  inside=$(user srun --quiet --reservation both --gres=gpu:1,fpga:tenant:1 sh -c "$both")
  await_pending "$(submit_holder --time 1 --gres=gpu:2,fpga:tenant:1)" '[RP]*'
  scontrol delete reservation=both
  assert_regex "$outside, $inside" '^./. b1r0, ./. b0r0$'
}
