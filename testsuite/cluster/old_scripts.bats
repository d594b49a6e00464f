#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Scripts from before FPGAs were scheduled: they ask for none, and load their boards themselves.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:submitting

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
  scontrol create reservation=cpus users=daemon nodes=cpu1 starttime=now duration=5
  run user srun --reservation=cpus printenv SLURMD_NODENAME
  wait_for scontrol delete reservation=cpus
  assert_line cpu1
  run -0 batch --no-kill --wrap './probe | grep opened'
  assert_line opened=b0,b1
  assert_output --partial 'warning: --no-kill is ignored'
  run -0 batch -w node1 -p fpga,plain --wrap './probe | grep opened'
  assert_line opened=
  assert_output --partial 'warning: the job gets no FPGAs by default in these partitions together'
}

# As a program does through its board's device. The emulated board has only this file for it.
LOAD='cd ../hardware/$SLURMD_NODENAME/0000:3b:00.0/board && echo $1 >new && mv -f new design'

# accounted JOB FILTER: of its record in sacct.
accounted() {
  wait_for prints '*fpga*' sacct --noheader -P -X --jobs "$1" --format AdminComment
  sacct --noheader -P -X --jobs "$1" --format AdminComment | jq --compact-output ".fpga | $2"
}

@test "a job that loads its own board is in sacct as self-loaded, with the id, however soon it ends" {
  chmod 777 "$SANDBOX"/hardware/*/*/board
  printf '%s\n' '#!/bin/sh' "$LOAD" 'echo $SLURM_JOB_ID' >host && chmod 755 host
  expected='[true,[{"name":"self-loaded","id":"4d2-fft"}]]'
  seen_last='[.self_loaded, .nodes[-1].holds]'
  assert_equal "$(accounted "$(submit --wait -p one host 4d2-fft)" "$seen_last")" "$expected"
  assert_equal "$(accounted "$(user srun -p one ./host 4d2-fft)" "$seen_last")" "$expected"
  assert_equal "$(accounted "$(user salloc -p one srun ./host 4d2-fft)" "$seen_last")" "$expected"
  assert_equal "$(accounted "$(submit --wait -p one -N2 --wrap 'srun ./host 4d2-fft')" "$seen_last")" "$expected"
  assert_equal "$(accounted "$(submit --wait -p one --fpga-bitstream=design1 host 4d2-fft)" "$seen_last")" "$expected"
  assert_equal "$(accounted "$(submit --wait -p one --wrap './host 4d2-fft; sfpga reset')" "$seen_last")" "$expected"
}

@test "without an id it is self-loaded all the same, and a job with only our loads is not" {
  job=$(start_holder -p one)
  scancel "$job"
  assert_equal "$(accounted "$job" '[.self_loaded, .nodes[0].holds]')" '[true,null]'
  job=$(start_obedient -p one -w node1 --fpga-bitstream=design1)
  sandbox fault node1 b0 load-error
  run ! in_job "$job" 'sfpga load design2'
  finish "$job"
  assert_equal "$(accounted "$job" '.self_loaded')" null
}

@test "a job's own load counts as such while we load its other board" {
  job=$(start_obedient -w node1 --gres=fpga:u55c:2 --fpga-bitstream=design1)
  sandbox fault node1 b1 hang
  give_order "$job" 'sfpga load design2 b1'
  wait_for grep -qr design2 "$SANDBOX"/hardware/node1/*/board/design
  echo own >"$(hardware board/design)"
  sandbox fault node1 b1 none
  await_order "$job"
  finish "$job"
  assert_equal "$(accounted "$job" '.self_loaded')" true
}

@test "while fpga.yaml has a mistake, such a job is refused and does not run without its boards" {
  append fpga.yaml 'mistake: here'
  sandbox restart controller
  refused 'until an administrator mends this'
  user srun -p plain true
}
