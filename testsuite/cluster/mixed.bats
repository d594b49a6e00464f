#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Boards of several kinds on one node, under the site's own names, and nodes that differ.
# b0 is a u55c without regions, b1 has two regions, and b2 is a u250 with two small and a large one.

# bats file_tags=area:scheduler

load lib/cluster

setup_file() {
  start_sandbox --nodes 1 --cpu-nodes 1 --board u55c:0 --board 2 --board u250:small,small,large \
    --accounting --set AccountingStorageEnforce=limits,qos \
    --set 'PartitionName=fpga Nodes=ALL Default=YES TRESBillingWeights=CPU=0,GRES/fpga:board=80,GRES/fpga:u250=80,GRES/fpga:u55c=50,GRES/fpga:tenant=20,GRES/fpga:large=20,GRES/fpga:small=10'
  sacctmgr --immediate add qos two-units MaxTRESPerUser=gres/fpga=2
  sacctmgr --immediate add qos regions-only \
    MaxTRESPerUser=gres/fpga:board=0,gres/fpga:u55c=0,gres/fpga:u250=0
  sacctmgr --immediate add qos one-u55c MaxTRESPerUser=gres/fpga:u55c=1,gres/fpga:board=0
  sacctmgr --immediate add account lab
  sacctmgr --immediate add user daemon account=lab qos=normal,two-units,regions-only,one-u55c
  wait_for submit --test-only --qos two-units --wrap true
}

gets() { assert_equal "$(units_of "$(start_holder "--gres=fpga:$1")")" "$2"; }

waits() {
  local job
  job=$(submit_holder "--gres=fpga:$1" "${@:3}")
  await_pending "$job" "${2:-Resources}"
  scancel "$job"
}

@test "a model's name and 'board' are the same hardware" {
  gets u55c:1 b0
  waits board:3
  gets board:1 b1
  gets board:1 b2
  waits u250:1
  waits small:1
}

@test "a board job leaves the regions free for as long as it can" {
  gets board:1 b0
  waits u55c:1
  gets tenant:5 b1r0,b1r1,b2r0,b2r1,b2r2
}

@test "regions of two sizes share a board, and block it under both its names" {
  gets large:1 b2r2
  waits u250:1
  waits board:3
  gets small:2 b2r0,b2r1
  waits tenant:3
  gets tenant:2 b1r0,b1r1
  gets board:1 b0
}

@test "a region that was taken as a tenant is gone under its size" {
  gets tenant:3 b2r0,b2r1,b2r2
  waits small:1
  waits large:1
}

@test "a job opens only its own devices under a second name, also in a narrower step" {
  run -0 batch --gres=fpga:small:2 --wrap './probe; srun --gres=fpga:small:1 ./probe'
  assert_line opened=b2r0,b2r1
  assert_line opened=b2r0
  run -0 user srun --gres=fpga:u250:1 ./probe
  assert_line opened=b2,b2r0,b2r1,b2r2
}

@test "second names come through a restart" {
  small=$(start_holder --gres=fpga:small:1)
  gets u55c:1 b0
  sandbox restart controller
  scontrol update partition=fpga nodes=ALL
  probe_again "$small"
  assert_equal "$(seen "$small" opened)" b2r0
  waits u250:1
  waits board:2
  waits small:2
  gets tenant:4 b1r0,b1r1,b2r1,b2r2
}

@test "a node without FPGAs runs jobs from the same configuration" {
  run -0 user srun --quiet -w cpu1 printenv SLURMD_NODENAME
  assert_output cpu1
  run -0 batch --nodes 2 --wrap 'srun printenv SLURMD_NODENAME'
  assert_line cpu1
  assert_line node1
  run ! submit -w cpu1 --gres=fpga:board:1 --wrap true
}

@test "a limit on gres/fpga holds under every name" {
  start_holder --qos two-units --gres=fpga:u55c:1
  start_holder --qos two-units --gres=fpga:small:1
  for type in board tenant large; do waits "$type:1" QOSMaxGRESPerUser --qos two-units; done
}

@test "a limit of 0 on each name keeps a user from whole boards" {
  for type in board u55c u250; do waits "$type:1" QOSMaxGRESPerUser --qos regions-only; done
  start_holder --qos regions-only --gres=fpga:tenant:1
}

@test "a limit on a model holds once 'board' is closed" {
  waits board:1 QOSMaxGRESPerUser --qos one-u55c
  start_holder --qos one-u55c --gres=fpga:u55c:1
}

@test "a job is billed once, under the name that it asked for" {
  for bill in u55c:1=50 board:1=80 u250:1=80 small:2=20 tenant:3=60; do
    job=$(submit --wait "--gres=fpga:${bill%=*}" --wrap true)
    wait_for prints "billing=${bill#*=},*" sacct -nXP --jobs "$job" --format AllocTRES
  done
}

@test "a layout that could crash slurmctld is refused when it is read" {
  edit fpga.yaml 's/gres_type: u250/gres_type: small/'
  sandbox restart controller
  refused "'small' cannot name both boards and regions" --gres=fpga:small:1
  user srun -w cpu1 true
}
