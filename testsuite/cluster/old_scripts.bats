#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Scripts from before FPGAs were scheduled: they ask for none, and load their boards themselves.
# shellcheck disable=SC2016 # the jobs expand their own variables

load lib/cluster

setup_file() {
  start_sandbox --nodes 2 --cpu-nodes 1 --board u55c:0 --board u55c:0 --accounting
  append slurm.conf 'PartitionName=one Nodes=node[1-2]' 'PartitionName=plain Nodes=ALL'
  append fpga.yaml 'partitions:' '  fpga: {default_gres: "fpga:board:all"}' '  one: {default_gres: "fpga:u55c"}'
  keep_settings
}

opened() { user srun "$@" ./probe | sed -n 's/^opened=//p'; }

@test "a job that asks for no FPGA gets its partition's default" {
  assert_equal "$(batch --wrap './probe | grep opened')" opened=b0,b1
  assert_equal "$(opened --exclusive)" b0,b1
  assert_equal "$(opened -p one)" b0
  assert_equal "$(user salloc -p one srun ./probe | grep opened)" opened=b0
  assert_equal "$(batch -p one --fpga-bitstream=design3 --wrap 'sfpga status | grep -o design3')" design3
}

@test "such jobs wait for each other" {
  start_holder -w node1
  job=$(submit -w node1 --wrap true)
  await_pending "$job"
}

@test "a job that asks for something, or for none, gets no default" {
  assert_equal "$(opened --gres=fpga:u55c:1)" b0
  assert_equal "$(opened -w node1 --gres=none)" ''
  assert_equal "$(batch -w node1 --gres=fpga:0 --wrap './probe | grep opened')" opened=
  assert_equal "$(batch -w node1 --gres=none --wrap './probe | grep opened')" opened=
  assert_equal "$(opened -w node1 -p plain)" ''
}

@test "a default never makes Slurm refuse a job that it took before" {
  assert_equal "$(user srun -w cpu1 printenv SLURMD_NODENAME)" cpu1
  assert_equal "$(user srun -N3 true && echo ran)" ran
  run -0 batch --no-kill --wrap './probe | grep opened'
  assert_line opened=b0,b1
  assert_output --partial 'warning: --no-kill is ignored'
  run -0 batch -w node1 -p fpga,plain --wrap './probe | grep opened'
  assert_line opened=
  assert_output --partial 'warning: the job gets no FPGAs by default in these partitions together'
}
