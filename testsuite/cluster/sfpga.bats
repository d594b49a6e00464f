#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The sfpga command.

# bats file_tags=area:reporting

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

@test "check --offline says what it did not check, and gives no all-clear" {
  edit plugstack.conf 's/^/#/'
  run -0 sfpga check --offline
  assert_line --regexp '^not checked: slurm.conf, cgroup.conf, plugstack.conf, slurmctld, sfpgad'
  refute_output --partial 'no problems'
  assert_equal "$(sfpga check --offline --json | jq --raw-output '.not_checked[2]')" plugstack.conf
}

@test "check warns of a partition or a group in fpga.yaml that does not exist" {
  sed 's/^version.*/&\npartitions: {fgpa: {default_gres: "fpga:1"}}\nuser_designs_on_regions: {groups: no-such}/' \
    "$SANDBOX/etc/fpga.yaml" >typo.yaml
  run -0 sfpga check --config typo.yaml
  assert_line --partial "the partition 'fgpa', which slurm.conf does not have (did you mean 'fpga'?)"
  assert_line --partial "the group 'no-such'"
}

@test "a typo in a command, an option or a name is named, with the nearest that exists" {
  append fpga.yaml 'actions: {shell: {program: /bin/true, arguments: [qdma, xdma]}}'
  job=$(start_obedient --gres=fpga:board:1)
  while read -r typed meant command; do
    run ! in_job "$job" "sfpga $command"
    assert_output --regexp "'$typed'.* \(did you mean '$meant'\?\)"
  done <<'END'
lsit list lsit
delegat delegate catalog delegat lab daemon
--jsno --json list --jsno
--reson --reason drain node1 b0 --reson=fan
--reuseable --reusable catalog add fft k.rbf --reuseable
fre free list --state used,fre
acount account report --by acount
alway always list --color=alway
ndoe2 node2 list --node ndoe2
ndoe1 node1 check --offline --node ndoe1
b0r_1 b0r1 resume node1 b0r_1
B1 b1 reset B1
desing3 design3 load desing3
desing3 design3 inspect desing3
shel shell action shel
qmda qdma action shell qmda
END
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
  plugins=$(our_plugins)
  run -0 nm --dynamic --defined-only --just-symbols "$plugins"/{select/select,switch,job_submit,gres,spank}_*.so
  assert_line switch_p_job_start
  run -1 grep -Ev '^$|\.so:$|^(select_p|switch_p|gres_p|slurm_spank|plugin|spank_plugin)_|^(init|fini|job_submit|job_modify|sfpga_is_wrapper)$' <<<"$output"
}
