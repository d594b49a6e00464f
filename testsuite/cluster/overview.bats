#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What a user without root sees of the cluster: sfpga list, and what a pending job waits for.

# bats file_tags=area:reporting

load lib/cluster

setup_file() {
  start_sandbox --board 2 --board u55c:0 --cpu-nodes 1 --channels 4 --pool-board 2 --pool-nodes node2
  wait_for prints free free_slots
}

free_slots() { sfpga list --json | jq --raw-output '[.slots[].state] | unique | join(",")'; }
listed() { other_user sfpga list --json "$@" | jq --raw-output '[(.units[] | "\(.node):\(.unit)"), .slots[].slot] | join(" ")'; }
waits() { user sfpga status --json "$1" | jq --raw-output '.waits_for | join(" ")'; }

@test "list filters by node and by state" {
  start_holder -w node1 --gres=fpga:tenant:1
  assert_equal "$(listed --node node1)" 'node1:b0 node1:b0r0 node1:b0r1 node1:b1'
  assert_equal "$(listed -w 'node[2-5],cpu1' --state free)" 'node2:b0 node2:b0r0 node2:b0r1 node2:b1 net0r0 net0r1'
  assert_equal "$(listed --state USED,blocked)" 'node1:b0 node1:b0r0'
  assert_equal "$(listed -t used -t unhealthy)" 'node1:b0r0'
  run -0 other_user sfpga list --state unhealthy
  assert_output --regexp '^NODE[ A-Z]*$'
  run -1 other_user sfpga list --node cpu1
  assert_output "sfpga: fpga.yaml lists no boards for 'cpu1'"
  run -1 other_user sfpga list --node 'node[1-'
  assert_output --partial 'is not a Slurm host list'
  run -2 other_user sfpga list --state idle
  assert_output --partial 'free,used,blocked,reserved,cleaning,unhealthy,offline'
}

@test "list sums up in one line for each model" {
  start_holder -w node1 --gres=fpga:tenant:1
  start_holder -w node2 --gres=fpga:u55c:1 --fpga-remote=lab
  run -0 other_user sfpga list --summary
  assert_output - <<'END'
emulated: 2 boards (1 free, 1 blocked), 4 regions (3 free, 1 used)
emulated1: 2 boards (1 free, 1 used)
net: 2 slots (1 free, 1 used)
END
  assert_equal "$(other_user sfpga list | tail -n 3)" "$output"
  assert_equal "$(other_user sfpga list -s --json | jq -c '.models[0] | [.model, .boards.blocked, .regions.free, .slots.free]')" \
    '["emulated",1,3,0]'
}

@test "list has colours on a terminal, and only there" {
  start_holder -w node1 --gres=fpga:tenant:1
  run -0 on_terminal 'sfpga list --node node1'
  assert_line --regexp '^node1 +b0r0 .*\^\[\[36mused *\^\[\[0m '
  assert_line --regexp '^node1 +b0r1 .*\^\[\[32mfree *\^\[\[0m '
  assert_equal "$(sed -E 's/\^\[\[[0-9;]*m|\^M//g' <<<"$output")" "$(sfpga list --node node1)"
  for command in 'NO_COLOR=1 sfpga list' 'TERM=dumb sfpga list' 'sfpga list --color=never' 'sfpga list --json' 'sfpga list | cat'; do
    run -0 on_terminal "$command"
    refute_output --partial '^['
  done
  assert_regex "$(sfpga list --color=always)" $'\e'
}

@test "under PrivateData list shows what other users hold as used, and nothing of their jobs" {
  append slurm.conf PrivateData=jobs
  reconfigure
  job=$(start_holder -w node2 --gres=fpga:tenant:1 --fpga-remote=lab --fpga-bitstream=design1 --fpga-remote-bitstream=design2)
  start_holder -w node1 --gres=fpga:u55c:1
  truth='[(.units + .slots)[] | .state]'
  wait_for prints '*used*' listed_slots
  run -0 other_user sfpga list --json
  assert_equal "$(jq -c "$truth" <<<"$output")" "$(sfpga list --json | jq -c "$truth")"
  assert_equal "$(listed --state used)" "node1:b1 node2:$(seen "$job" UNITS) $(seen "$job" REMOTE_SLOTS)"
  assert_equal "$(jq -c '[(.units + .slots)[] | .job, .user, .design, .channel] | unique' <<<"$output")" '[null]'
  run -0 user sfpga list
  assert_line --regexp "^node2 .* used +$job +daemon +design1 "
  run ! grep -E 'daemon|design' <<<"$(other_user sfpga list && other_user sfpga metrics | grep -v ^# && other_user scontrol show nodes)"
  run -1 other_user sfpga status "$job"

  cancel_all
  wait_for prints '' listed --state used
}

listed_slots() { other_user sfpga list --json | jq --raw-output '.slots[].state'; }

@test "under PrivateData=nodes list says why it shows a user nothing" {
  append slurm.conf PrivateData=nodes
  reconfigure
  run -1 other_user sfpga list
  assert_output --partial "the site's PrivateData keeps that from you"
}

@test "status says that a job waits for a whole board, or for regions" {
  start_holder -w node1 --gres=fpga:tenant:1
  start_holder -w node1 --gres=fpga:u55c:1
  board=$(submit_holder -w node1 --gres=fpga:board:1)
  run -0 user sfpga status "$board"
  assert_line 'It waits for 1 whole board: none is free on a node that it can use.'
  assert_equal "$(waits "$board")" board

  regions=$(submit_holder --exclude node2 --gres=fpga:tenant:2)
  run -0 user sfpga status "$regions"
  assert_line 'It waits for 2 regions: no node that it can use has more than 1 free.'
  assert_equal "$(waits "$regions")" regions

  run -0 user sfpga status "$(submit_holder --nodes 2 --gres=fpga:u55c:1)"
  assert_line 'It waits for 1 whole board of type u55c on each of 2 nodes: only 1 of those that it can use has enough free.'
  run -0 user sfpga status "$(submit_holder -w 'node[1-2]' --gres=fpga:u55c:1)"
  assert_line --partial 'too few are free on node1.'
}

@test "a job that is still completing counts only where it has not left, and frees nothing on a drained node" {
  # shellcheck disable=SC2016
  printf '%s\n' '#!/bin/sh' 'while [ -e "'"$WORK"'/linger.$SLURMD_NODENAME" ]; do sleep 0.1; done' >"$SANDBOX/etc/epilog"
  chmod 755 "$SANDBOX/etc/epilog"
  append slurm.conf "Epilog=$SANDBOX/etc/epilog"
  reconfigure
  touch linger.node2
  job=$(start_holder --nodes 2 --gres=fpga:board:2)
  touch "end.$job"
  await_state "$job" COMPLETING
  await_unit node1 b0r0 free
  assert_equal "$(unit_field node2 b1 state) $(unit_field node2 b1 job)" "cleaning $job"
  scontrol update nodename=node2 state=drain reason=test
  run -0 waits "$(submit_holder --exclude node1 --gres=fpga:u55c:1)"
  rm linger.node2
  assert_output board
}

@test "status says that a job waits for a channel, or for slots" {
  start_holder -w node2 --fpga-remote=lab
  slots=$(submit_holder --fpga-remote=lab:2)
  run -0 user sfpga status "$slots"
  assert_line 'It waits for 2 slots of the pool lab: only 1 is free.'
  assert_equal "$(waits "$slots")" slots
  scancel "$slots"

  for node in node1 node1 node2; do start_holder -w "$node" --gres=fpga:tenant:1; done
  channel=$(submit_holder --gres=fpga:u55c:1)
  await_pending "$channel" Licenses
  run -0 user sfpga status "$channel"
  assert_line 'It waits for a channel: all are taken.'
  assert_equal "$(waits "$channel")" channel
  assert_equal "$(waits "$(submit_holder -w node1 --gres=fpga:tenant:1)")" 'regions channel'
}

@test "status takes the ids that squeue shows, and looks at every component and only at partitions that are up" {
  start_holder -w node1 --gres=fpga:board:2
  pair=$(submit -w cpu1 --licenses fpga_channel : -w node1 --gres=fpga:tenant:1 --wrap true)
  for id in "$pair" "$pair+0" "$pair+1"; do
    run -0 user sfpga status "$id"
    assert_line 'It waits for 1 region: none is free on a node that it can use (component 1).'
  done
  scancel "$pair"

  array=$(submit_holder -w node2 --array 1-5:2 --gres=fpga:board:2)
  await_state "${array}_1" RUNNING
  assert_equal "$(user sfpga status --json "${array}_1" | jq -r .state) $(waits "${array}_5")" 'running board'
  for id in "${array}_4" "$array+1"; do
    run -1 user sfpga status "$id"
    assert_output "sfpga: slurmctld knows no job $id"
  done
  run -1 user sfpga status "${array}_"
  assert_output --partial 'is not a job id'
  scancel "$array"

  append slurm.conf 'PartitionName=one Nodes=node1' 'PartitionName=two Nodes=node2 State=DOWN'
  reconfigure
  await_unit node2 b1 free
  job=$(submit_holder --partition one,two --gres=fpga:u55c:1)
  wait_for prints board waits "$job"
}

@test "status does not blame FPGAs for another wait" {
  first=$(start_holder -w node1 --cpus-per-task 16)
  cpus=$(submit_holder -w node1 --gres=fpga:tenant:1)
  await_pending "$cpus"
  run -0 user sfpga status "$cpus"
  assert_line 'Enough FPGAs are free, unless they are reserved or closed to it.'
  assert_line "Slurm's reason is Resources."
  later=$(submit_holder --dependency "afterok:$first" --gres=fpga:tenant:1)
  await_pending "$later" Dependency
  run -0 user sfpga status "$later"
  assert_line 'It does not wait for FPGAs yet.'
  assert_equal "$(user sfpga status --json "$later" | jq -c '[.waits_for, .reason]')" '[[],"Dependency"]'
}

@test "status says that a job waits for an administrator" {
  sfpga drain 'node[1-2]' b1 --reason test
  job=$(submit_holder --gres=fpga:u55c:1)
  await_pending "$job" 'fpga: *'
  run -0 user sfpga status "$job"
  assert_line --regexp '^It waits for an administrator: it needs units that are out of service'
  assert_equal "$(waits "$job")" administrator
}
