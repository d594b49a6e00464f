#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The sfpga command.

load lib/cluster

setup_file() { start_sandbox --regions 2; }

states() {
  other_user sfpga list --json |
    jq --raw-output --arg node "$1" '[.units[] | select(.node == $node) | .state] | join(" ")'
}

@test "list shows who has each unit, and what that blocks" {
  assert_equal "$(states node1)" 'free free free free free free'
  tenant=$(start_holder -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design1)
  start_holder -w node1 --gres=fpga:board:1
  assert_equal "$(states node1)" 'blocked used free used blocked blocked'
  run -0 other_user sfpga list
  assert_line --regexp "^node1 +b0r0 +tenant +emulated +used +$tenant +daemon +design1 +$(seen "$tenant" CHANNEL)\$"
  cancel_all
  assert_equal "$(states node1)" 'free free free free free free'
}

@test "list shows a drained node's units as offline" {
  scontrol update nodename=node2 state=drain reason=test
  run -0 states node2
  scontrol update nodename=node2 state=resume
  assert_output 'offline offline offline offline offline offline'
}

@test "status inside a job shows what the job sees" {
  # shellcheck disable=SC2016
  run -0 user srun --quiet -w node2 --gres=fpga:tenant:2 --fpga-bitstream=design1,design2 sh -c \
    'sfpga status --json | jq -c "[.channel == $SLURM_FPGA_CHANNEL, (.nodes[] | .node, .units)]"'
  assert_output '[true,"node2",[{"unit":"b0r0","design":"design1","reused":false},{"unit":"b0r1","design":"design2","reused":false}]]'
}

@test "status names a job from outside, and says why it cannot" {
  blank_boards node1 2
  job=$(start_holder -w node1 --gres=fpga:board:1 --fpga-bitstream=design3)
  run -0 user sfpga status "$job"
  assert_line --regexp '^node1 +b0 +design3 +[0-9]+ ms$'
  run -0 user sfpga status "$(submit_holder --hold --gres=fpga:board:1)"
  assert_output --partial 'is pending'
  run -1 user sfpga status
  assert_output --partial 'not inside a job'
  run -1 user sfpga status "$(submit_holder --hold)"
  assert_output --partial 'has no FPGAs'
  run -1 user sfpga status 99999
  assert_output --partial 'Invalid job id'
}

@test "config prints the lines for Slurm's files" {
  run -0 sfpga config
  assert_line 'NodeName=node[1-2] Gres=fpga:tenant:4,fpga:board:2'
  assert_line AccountingStorageTRES=gres/fpga,gres/fpga:board,gres/fpga:tenant
  assert_equal "$(sfpga config --json | jq -r '."cgroup.conf"[]')" ConstrainDevices=yes
}

@test "check passes a sound cluster, and names a lost design and a stopped agent" {
  run -0 sfpga check --node node1 --json
  assert_equal "$(jq --compact-output . <<<"$output")" '{"version":1,"ok":true,"problems":[],"warnings":[]}'
  edit fpga.yaml 's/design16.rbf/lost.rbf/'
  kill "$(<"$SANDBOX/run/sfpgad-node1.pid")"
  wait_for prints '*node1: sfpgad is not running*' sfpga check --node node1
  run -1 sfpga check --offline
  assert_line --regexp "^catalogue design design16: .*lost.rbf': No such file"
}

@test "a file saved on Windows gives the same settings" {
  { printf '\xef\xbb\xbf' && sed 's/"\(0000:3.\)/"\U\1/; s/$/\r/' "$SANDBOX/etc/fpga.yaml"; } >windows.yaml
  assert_equal "$(sfpga config -f windows.yaml)" "$(sfpga config)"
}

@test "a host list that Slurm would die of is a mistake with a line" {
  for names in 'node[1-' 'node[2-1]' 'node[1-99999999]' 'node[a-b]'; do
    sed "s/node\[1-2\]/$names/" "$SANDBOX/etc/fpga.yaml" >bad.yaml
    run -1 sfpga check --offline -f bad.yaml
    assert_line "bad.yaml:$(grep -n names: bad.yaml | cut -d : -f 1): nodes[0].names: '$names' is not a Slurm host list such as n[01-16]"
  done
}

@test "wrong usage exits with 2" {
  run -2 sfpga
  run -2 sfpga list --jsno
  assert_output --partial --jsno
}

@test "the plugins export only what Slurm looks up" {
  plugins=$(sfpga config | sed -n 's/^PluginDir=\([^:]*\):.*/\1/p')
  run -0 nm --dynamic --defined-only --just-symbols "$plugins"/{switch,job_submit,gres,spank}_*.so
  assert_line switch_p_job_start
  run -1 grep -Ev '^$|\.so:$|^(switch_p|gres_p|slurm_spank|plugin|spank_plugin)_|^(init|fini|job_submit|job_modify)$' <<<"$output"
}
