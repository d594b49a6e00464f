#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each step opens its own devices and no others, and its variables describe them.

# bats file_tags=area:security,confinement

load lib/cluster

setup_file() {
  start_sandbox --nodes 1 --set LaunchParameters=use_interactive_step \
    --set 'InteractiveStepOptions="--interactive ./probe"'
}

setup() {
  cd "$WORK" || return
  blank_boards node1 2
}

# assert_opens_only DEVICE...: in the output of ./probe, with EPERM for all the others.
assert_opens_only() {
  local device denied=() IFS=,
  for device in b0 b0mgmt b0r{0..3} b1 b1mgmt b1r{0..3}; do
    [[ ,$*, == *",$device,"* ]] || denied+=("$device")
  done
  assert_line "opened=$*"
  assert_line "denied=${denied[*]}"
  assert_line uid=1
}

assert_two_regions() {
  assert_opens_only b0r0 b0r1
  assert_line visible=b0r0,b0r1
  assert_line UNITS=b0r0,b0r1
  assert_line "DEVICES=$SANDBOX/dev/node1/b0r0,$SANDBOX/dev/node1/b0r1"
  assert_line ADDRESSES=0000:3b:00.0,0000:3b:00.0
  assert_line --regexp '^CHANNEL=[1-9][0-9]*$'
}

@test "a batch step opens its own regions" {
  run -0 batch --gres=fpga:tenant:2 --wrap ./probe
  assert_two_regions
  refute_line --partial BITSTREAM
}

@test "an interactive step opens its own regions" {
  run -0 user salloc --gres=fpga:tenant:2
  assert_two_regions
}

@test "an srun step opens its own regions" {
  run -0 user srun --gres=fpga:tenant:2 ./probe
  assert_two_regions
}

@test "a board's owner opens the board and its regions, and no management node" {
  run -0 user srun --gres=fpga:board:1 ./probe
  assert_opens_only b0 b0r{0..3}
  assert_line UNITS=b0
}

@test "a narrower step opens only its share" {
  run -0 batch --gres=fpga:tenant:2 --wrap 'srun --gres=fpga:tenant:1 ./probe'
  assert_opens_only b0r0
  assert_line visible=b0r0
  assert_line UNITS=b0r0
}

@test "two narrower steps side by side get a region each" {
  # Not sh: Slurm 25.05 starts a script with SIGCHLD blocked, and dash then waits for ever.
  cat >pair <<'END'
#!/bin/bash
for step in 1 2; do
  srun -n1 --exact --gres=fpga:tenant:1 sh -c "./probe >pair.$step.new; mv pair.$step.new pair.$step
    until [ -e pair.1 -a -e pair.2 ]; do sleep 0.1; done" &
done
wait
END
  batch -n2 --gres=fpga:tenant:2 pair
  assert_equal "$(grep -h ^opened pair.[12] | sort | xargs)" 'opened=b0r0 opened=b0r1'
}

@test "a step with --gres=none opens nothing" {
  run -0 batch --gres=fpga:tenant:2 --fpga-bitstream=design1 --wrap 'srun --gres=none ./probe'
  assert_opens_only
  assert_line visible=
  assert_line UNITS=
  assert_line DEVICES=
  refute_line --partial BITSTREAM
}

@test "a job without FPGAs opens nothing, even with --exclusive" {
  for option in --ntasks=1 --exclusive; do
    run -0 batch "$option" --wrap ./probe
    assert_opens_only
    refute_line --regexp '^[A-Z]+='
    run -0 user srun "$option" ./probe
    assert_opens_only
  done
}

@test "a path that the job was not told about is confined too" {
  cp -a "$SANDBOX/dev/node1" elsewhere
  run -0 user ./probe elsewhere
  assert_line denied=
  run -0 user srun --gres=fpga:tenant:2 ./probe elsewhere
  assert_opens_only b0r0 b0r1
}

@test "a neighbour's regions stay closed, and root's jobs are confined like any other" {
  start_holder --gres=fpga:tenant:1
  run -0 srun --gres=fpga:tenant:1 ./probe
  assert_line opened=b0r1
}

@test "inherited variables do not describe the new job" {
  export SLURM_FPGA_UNITS=b1 SLURM_FPGA_BITSTREAM=/old.rbf
  run -0 user srun --gres=fpga:tenant:2 ./probe
  assert_two_regions
  refute_line --partial BITSTREAM
  run -0 user srun ./probe
  refute_line --regexp '^[A-Z]+='
}

@test "a job submitted from inside an FPGA job does not inherit its design" {
  run -0 batch --gres=fpga:tenant:1 --fpga-bitstream=design1 \
    --wrap 'sbatch --parsable --gres=fpga:tenant:1 --wrap ./probe'
  await_state "$output" COMPLETED
  run -0 cat "slurm-$output.out"
  assert_line --regexp '^UNITS=b0r[01]$'
  refute_line --partial BITSTREAM
}

@test "a task that is bound to one unit is told of that one" {
  run -0 user srun -n2 --label --gres=fpga:tenant:2 --tres-bind=gres/fpga:per_task:1 ./probe
  for line in '0: opened=b0r0' '0: UNITS=b0r0' '1: opened=b0r1' '1: UNITS=b0r1'; do
    assert_line "$line"
  done
}

@test "a board that does not answer when sfpgad starts stays closed, and works once it is back" {
  board=$SANDBOX/hardware/node1/0000:3b:00.0
  mv "$board" "$board.away"
  sandbox restart node1/sfpgad
  mv "$board.away" "$board"
  mend_units
  blank_boards node1 2
  run -0 user srun ./probe
  assert_opens_only
  run -0 user srun --gres=fpga:tenant:2 ./probe
  assert_two_regions
}

# bats test_tags=confinement
@test "a board that does not answer after a boot is open to no job, and neither are nodes that come later" {
  sandbox fault node1 b1 vanish
  mv "$SANDBOX/hardware/node1/0000:3c:00.0"{,.away}
  sandbox restart node1 --reboot
  older=$(start_obedient)
  mv "$SANDBOX/hardware/node1/0000:3c:00.0"{.away,}
  for node in board:b1 mgmt:b1mgmt; do
    rm -f "$SANDBOX/dev/node1/${node#*:}"
    IFS=: read -r major minor <"$SANDBOX/hardware/node1/0000:3c:00.0/${node%:*}/dev"
    mknod --mode 666 "$SANDBOX/dev/node1/${node#*:}" c "$major" "$minor"
    mknod --mode 666 "copy-of-${node#*:}" c "$major" "$minor"
  done
  wait_for prints '600 600' eval "stat --format %a $SANDBOX/dev/node1/b1{,mgmt} | xargs"
  wait_for grep -q b1mgmt "$SANDBOX/run/node1/inventory"
  for node in b1 b1mgmt; do
    run ! in_job "$older" "echo <>$SANDBOX/dev/node1/$node"
    run ! other_user srun sh -c "echo <>copy-of-$node"
    assert_output --partial 'Operation not permitted'
  done
  sandbox fault node1 b1 none
  sfpga health
  user srun --gres=fpga:board:2 sh -c "echo <>$SANDBOX/dev/node1/b1"
}
