#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# When a load is skipped and when it must not be, as the emulated hardware and the next job saw it.
# shellcheck disable=SC2016 # the jobs expand their own variables

load lib/cluster
load lib/traces

setup_file() {
  start_sandbox --nodes 1 --boards 1 --regions 2 --set SwitchParameters=fpga_placement=first_fit
  set_site 'user_designs_on_regions: true'
  set_model 'keep_design_for: any_user'
  keep_settings
}

teardown() {
  rm -f "$WORK"/{slow,broken}
  end_test
}

setup() {
  cd "$WORK" || return
  user srun --gres=fpga:board:1 true
  await_all_clean
  : >"$SANDBOX/events.log"
  echo "$BATS_TEST_NAME" | tee own.rbf >copy.rbf
}

# visit USER DESIGN [OPTION...]: prints the design and the mark that it finds, and leaves its own.
visit() {
  "$1" srun --quiet --gres=fpga:tenant:1 ${2:+"--fpga-bitstream=$2"} "${@:3}" sh -c '
    : <>$SLURM_FPGA_DEVICES && cat "$0/design" 2>/dev/null
    tr -d "\0" <"$0/memory"; echo secret 1<>"$0/memory"' "$(hardware region0)"
}

# saw UNIT TEXT: all that the hardware did, once it is quiet.
saw() { await_all_clean && assert_equal "$(events node1 "$1" | xargs)" "$2"; }

use_model() { set_model "$@" && restart_all; }

@test "a catalogue design is loaded once for two users, with a reset and a scrub between them" {
  visit user design1
  assert_equal "$(visit other_user design1)" design1
  saw b0r0 'load design1 reset scrub reset scrub'
}

# loads_of UNIT: what the hardware has loaded.
loads_of() { events node1 "$1" | sed -n 's/^load //p' | xargs; }

@test "a design is loaded anew for each job, unless that job says --fpga-reuse" {
  sfpga catalog add plain own.rbf
  for design in own.rbf plain; do
    visit user $design
    visit user $design
    visit user $design --fpga-reuse
    visit user $design
    visit user $design --fpga-reuse --fpga-reuse=no
  done
  assert_equal "$(loads_of b0r0)" 'own.rbf own.rbf own.rbf own.rbf plain@1 plain@1 plain@1 plain@1'
}

@test "a bundle or a catalogue entry can say that it is reusable" {
  echo '{version: 1, reusable: true, images: [{file: own.rbf}]}' >says.yaml
  sfpga catalog add copied says.yaml
  echo more >>copy.rbf
  sfpga catalog add --reusable flagged copy.rbf
  for design in says.yaml flagged copied; do visit user $design && visit user $design; done
  visit other_user copied
  visit user flagged
  visit user says.yaml --fpga-bind=start
  visit user says.yaml --fpga-bind=start
  assert_equal "$(loads_of b0r0)" 'says.yaml flagged@1 copied@1 flagged@1 says.yaml'
  assert_equal "$(sfpga catalog --json | jq '.designs[] | select(.name == "flagged").reusable')" true
}

@test "no user's word gives them what another user's job has left on the chip" {
  sfpga catalog add keeps own.rbf
  echo '{version: 1, reusable: true, images: [{file: own.rbf}]}' >says.yaml
  visit user keeps --fpga-reuse
  visit other_user keeps --fpga-reuse
  visit user says.yaml
  assert_equal "$(loads_of b0r0)" 'keeps@1 keeps@1 says.yaml'
}

@test "a pending job goes by what fpga.yaml says of its design at its start" {
  visit user design1
  job=$(submit --hold --gres=fpga:tenant:1 --fpga-bitstream=design1 --wrap true)
  edit fpga.yaml '/design1:/s/reusable: true/reusable: false/'
  scontrol release "$job"
  await_state "$job" COMPLETED
  assert_equal "$(loads_of b0r0)" 'design1 design1'
}

@test "a job that reuses a design has its own copy, and its record says so" {
  visit user own.rbf
  job=$(start_obedient --gres=fpga:tenant:1 --fpga-bitstream=copy.rbf --fpga-reuse)
  in_job "$job" 'cmp $SLURM_FPGA_BITSTREAM copy.rbf'
  assert_equal "$(sfpga status "$job" --json | jq -c '.nodes[0].units')" '[{"unit":"b0r0","design":"copy.rbf","reused":true}]'
  assert_regex "$(sfpga status "$job")" 'ms, reused in b0r0'
  assert_regex "$(scontrol show job "$job")" '"reused":\["b0r0"\]'
  assert_equal "$(events node1 b0r0 | xargs)" 'load own.rbf reset scrub'
}

@test "another design is loaded over one of the catalogue, and a job without any gets a blank unit" {
  visit user design1
  assert_equal "$(visit other_user design2)" design2
  await_all_clean
  assert_equal "$(visit user '')" ''
  saw b0r0 'load design1 reset scrub load design2 reset scrub blank reset scrub blank reset scrub'
}

@test "a user's own design is blanked for another user, even one who brings the same file" {
  visit user own.rbf
  await_all_clean
  # It has run on since the scrub.
  echo secret 1<>"$(hardware region0/memory)"
  assert_equal "$(visit other_user own.rbf --fpga-reuse)" own.rbf
  saw b0r0 'load own.rbf reset scrub blank reset scrub load own.rbf reset scrub'
}

@test "so is one of the catalogue, unless the site has said keep_design_for: any_user" {
  edit fpga.yaml '/keep_design_for:/d'
  restart_all
  visit user design1
  visit user design1
  await_all_clean
  visit other_user design1
  saw b0r0 'load design1 reset scrub reset scrub blank reset scrub load design1 reset scrub'
}

@test "so is one from a group's part of the catalogue, whatever the site has said" {
  sfpga catalog delegate lab daemon
  user sfpga catalog add --reusable lab.one own.rbf
  visit user lab.one
  await_all_clean
  visit other_user lab.one
  saw b0r0 'load lab.one@1 reset scrub blank reset scrub load lab.one@1 reset scrub'
}

@test "a file that has changed is loaded again under the same name, the catalogue's too" {
  visit user own.rbf
  echo more >>own.rbf
  visit user own.rbf --fpga-reuse
  visit user design9
  echo more >>"$SANDBOX/catalog/design9.rbf"
  visit user design9
  assert_equal "$(events node1 b0r0 | grep load | xargs)" 'load own.rbf load own.rbf load design9 load design9'
}

@test "--fpga-reload loads, and an sbatch inside that job does not inherit it" {
  visit user design1
  inner=$(batch --gres=fpga:tenant:1 --fpga-bitstream=design1 --fpga-reload \
    --wrap 'sbatch --parsable -d afterok:$SLURM_JOB_ID --gres=fpga:tenant:1 --fpga-bitstream=design1 --wrap true')
  await_state "$inner" COMPLETED
  saw b0r0 'load design1 reset scrub load design1 reset scrub reset scrub'
}

@test "nothing is kept of a job that loaded again, or that ran an action" {
  append fpga.yaml 'actions: {poke: {program: /bin/true}}'
  for command in 'sfpga load design1' 'sfpga action poke'; do
    user srun --gres=fpga:board:1 --fpga-bitstream=design1 sh -c "$command"
    await_all_clean
    assert_equal "$(events node1 b0 | tail -n 3 | xargs)" 'blank reset scrub'
  done
}

@test "a board that its owner can reach by cable keeps nothing, and its region does" {
  edit fpga.yaml "s|(address: .*)\}|\1, extra_devices: [$WORK/no-cable]}|"
  restart_all
  user srun --gres=fpga:board:1 --fpga-bitstream=design1 true
  saw b0 'load design1 blank reset scrub'
  visit user design1
  saw b0r0 'load design1 reset scrub'
}

@test "a unit that reads back otherwise is not reused, whether that was done in its job or after" {
  job=$(start_holder --gres=fpga:tenant:1 --fpga-bitstream=design1)
  echo other >"$(hardware region0/design)"
  finish "$job"
  assert_equal "$(visit user design1)" design1
  await_all_clean
  echo other >"$(hardware region0/design)"
  assert_equal "$(visit user design1)" design1
  assert_equal "$(events node1 b0r0 | grep -e load -e blank | xargs)" 'load design1 blank load design1 blank load design1'
}

@test "a board is blanked before its region is used, and a region before its board is" {
  user srun --gres=fpga:board:1 --fpga-bitstream=design1 true
  assert_equal "$(visit user design1 && find "$(hardware board)" -name design)" design1
  assert_equal "$(user srun --gres=fpga:board:1 --fpga-bitstream=design1 find "$(hardware '')" -name design)" \
    "$(hardware board/design)"
  assert_equal "$(events node1 b0 | grep -e load -e blank | xargs)" 'load design1 blank blank load design1'
}

@test "an idle design is closed to everyone, and blanked in time or when sfpgad restarts" {
  visit user own.rbf
  await_all_clean
  run ! other_user sh -c ": <>$SANDBOX/dev/node1/b0r0"
  sandbox restart node1/sfpgad --kill
  wait_for other_user sh -c ": <>$SANDBOX/dev/node1/b0r0"
  saw b0r0 'load own.rbf reset scrub blank reset scrub'

  use_model 'keep_design: 2'
  visit user design1
  wait_for prints $'*load design1\n*blank\nreset\nscrub' events node1 b0r0
  assert [ ! -e "$(hardware region0/design)" ]
}

@test "before a removal, checking the board wipes what its units keep and opens their devices" {
  for cleaning in always between_users; do
    [[ $cleaning == always ]] || set_model "clean: $cleaning"
    visit user own.rbf
    await_all_clean
    run ! other_user sh -c ": <>$SANDBOX/dev/node1/b0r0"
    scontrol update nodename=node1 state=drain reason=removal
    sfpga check --node node1 --hardware b0
    other_user sh -c ": <>$SANDBOX/dev/node1/b0r0"
    assert [ ! -e "$(hardware region0/design)" ]
    assert_equal "$(tr -d '\0' <"$(hardware region0/memory)")" ''
    resume_nodes
  done
}

@test "a design is not reused if the scrub around it fails" {
  job=$(start_writer)
  sandbox fault node1 b0 wipe-error
  scancel "$job"
  await_unit node1 b0 unhealthy
  sandbox fault node1 b0 none
  mend_units
  assert_equal "$(look_for_traces --fpga-bitstream=design1)" "$(hardware board/design)"$'\nlooked'
  assert_equal "$(events node1 b0 | grep -c 'load design1')" 2
}

@test "the job that reuses a design waits for the scrub, and the last holder of its device is gone" {
  job=$(start_writer)
  user sh -c "exec 3<>$SANDBOX/dev/node1/b0 && echo \$\$ >keeper && exec sleep 1000" &>/dev/null 3>&- &
  wait_for test -s keeper
  sandbox fault node1 b0 wipe-hang
  scancel "$job"
  next=$(other_user sbatch --parsable --gres=fpga:board:1 --fpga-bitstream=design1 \
    --wrap "cat $(hardware '')/*/memory | tr -d '\0'; echo looked")
  wait_for grep -q "job $next: claimed" "$SANDBOX/log/sfpgad-node1.out"
  sandbox fault node1 b0 none
  await_state "$next" COMPLETED
  assert_equal "$(<"slurm-$next.out")" looked
  is_gone "$(<keeper)"
  saw b0 'load design1 reset scrub reset scrub'
}

@test "between_users: one user's design is only reset, and another user gets it scrubbed" {
  use_model 'clean: between_users'
  visit user design1
  assert_equal "$(visit user design1)" $'design1\nsecret'
  assert_equal "$(visit other_user design1)" design1
  assert_equal "$(events node1 b0r0 | xargs)" 'load design1 reset reset scrub'
}

@test "between_users: a job that finds its user's design keeps its devices, and a restart blanks that" {
  use_model 'clean: between_users'
  visit user design1
  await_all_clean
  sandbox restart node1/sfpgad
  wait_for prints '*scrub' events node1 b0r0
  saw b0r0 'load design1 blank reset scrub'
  visit user design1
  start_holder --gres=fpga:tenant:1
  neighbour=$(start_holder --gres=fpga:tenant:1)
  finish "$neighbour"
  wait_for grep -q "job $neighbour: ended" "$SANDBOX/log/sfpgad-node1.out"
  wait_for prints 1 sh -c "grep -o '\"used\"' $SANDBOX/state/node1/ledger/* | wc -l"
  user sh -c ": <>$SANDBOX/dev/node1/b0r0"
}

@test "between_users: a user's design does not reach the next user beside a bundle of the catalogue" {
  mkdir -p half && cp own.rbf half/0.rbf
  printf '%s\n' 'version: 1' 'images: [{file: 0.rbf, region: 0}]' >half/bundle.yaml
  sfpga catalog add --reusable half half
  use_model 'clean: between_users'
  user srun --gres=fpga:board:1 --fpga-bitstream=own.rbf true
  user srun --gres=fpga:board:1 --fpga-bitstream=half true
  assert_equal "$(other_user srun --quiet --gres=fpga:board:1 --fpga-bitstream=half find "$(hardware '')" -name design)" \
    "$(hardware region0/design)"
}

@test "between_users: what a job loaded by itself is blanked in time too, also over a restart" {
  use_model 'keep_design: 3' 'clean: between_users'
  for restarts in false true; do
    user srun --gres=fpga:board:1 sh -c "sfpga load own.rbf && test -e $(hardware board/design)"
    ! $restarts || sandbox restart node1/sfpgad
    wait_for test ! -e "$(hardware board/design)"
  done
}

@test "a design is scrubbed only once it is off its channel, and blanked if that fails" {
  # It takes in a frame for as long as it is connected.
  cat >"$SANDBOX/etc/switch" <<END
#!/bin/sh
grep -q disconnect || exit 0
while [ -e $WORK/slow ]; do sleep 0.1; done
[ ! -e $WORK/broken ] || exit 1
echo frame 1<>$(hardware region0/memory)
END
  chmod 755 "$SANDBOX/etc/switch"
  edit fpga.yaml "/^  bridge:/,/trunk:/c\\  command: {program: $SANDBOX/etc/switch}"
  restart_all
  # A job would avoid b0r0 for as long as slurmctld has only heard of its slow cleaning.
  sfpga drain node1 b0r1 --reason 'not in this test'
  await_unit node1 b0r1 offline
  touch slow
  visit user design1
  wait_for prints '*"channels":*' scontrol show node node1
  rm slow
  await_all_clean
  assert_equal "$(visit other_user design1 && await_all_clean)" design1
  touch broken
  visit user design1
  saw b0r0 'load design1 reset scrub reset scrub blank reset scrub'
}

@test "the store stays within its limit, and a design that is too large fails its job alone" {
  append fpga.yaml 'store_mib: 3'
  restart_all
  for name in a b c d; do
    yes $name | head --bytes 1M >$name.rbf
    visit user $name.rbf
  done
  assert_equal "$(head --quiet --lines 1 "$SANDBOX"/state/node1/cache/* | sort | xargs)" 'b c d'
  run ! user ls "$SANDBOX/state/node1/cache"
  yes | head --bytes 4M >large.rbf
  run ! visit user large.rbf
  assert_output --partial "larger than a node's store, which store_mib limits to 3 MiB"
  assert_equal "$(visit user a.rbf)" a.rbf
}
