#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# When a load is skipped and when it must not be, as the emulated hardware and the next job saw it.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:load-and-clean

load lib/cluster
load lib/reuse
load lib/traces

setup_file() {
  start_sandbox --nodes 1 --board home,neighbour
  # Whose design a region keeps decides what is reused, so users bring their own.
  set_site 'user_designs_on_regions: true'
  keep_settings
}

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

@test "a pending job goes by what fpga.yaml says of its design at its start" {
  visit user design1
  job=$(submit --hold --gres=fpga:home:1 --fpga-bitstream=design1 --wrap true)
  edit fpga.yaml '/design1:/s/reusable: true/reusable: false/'
  scontrol release "$job"
  await_state "$job" COMPLETED
  assert_equal "$(loads_of b0r0)" 'design1 design1'
}

@test "a job that reuses a design has its own copy, and its record says so" {
  visit user own.rbf
  job=$(start_obedient --gres=fpga:home:1 --fpga-bitstream=copy.rbf --fpga-reuse)
  in_job "$job" 'cmp $SLURM_FPGA_BITSTREAM copy.rbf'
  assert_equal "$(sfpga status "$job" --json | jq -c '.nodes[0].units')" '[{"unit":"b0r0","design":"copy.rbf","reused":true}]'
  assert_regex "$(sfpga status "$job")" 'ms, reused in b0r0'
  assert_regex "$(scontrol show job "$job")" '"reused":\["b0r0"\]'
  assert_equal "$(events node1 b0r0 | xargs)" 'load own.rbf reset scrub'
}

@test "by default a design of the catalogue is blanked for another user" {
  visit user design1
  visit user design1
  await_all_clean
  visit other_user design1
  saw b0r0 'load design1 reset scrub reset scrub blank reset scrub load design1 reset scrub'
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
  inner=$(batch --gres=fpga:home:1 --fpga-bitstream=design1 --fpga-reload \
    --wrap 'sbatch --parsable -d afterok:$SLURM_JOB_ID --gres=fpga:home:1 --fpga-bitstream=design1 --wrap true')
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
  job=$(start_holder --gres=fpga:home:1 --fpga-bitstream=design1)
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

@test "between_users: a job that finds its user's design keeps its devices, and a restart blanks that" {
  use_model 'clean: between_users'
  visit user design1
  await_all_clean
  sandbox restart node1/sfpgad
  wait_for prints '*scrub' events node1 b0r0
  saw b0r0 'load design1 blank reset scrub'
  visit user design1
  start_holder --gres=fpga:home:1
  neighbour=$(start_holder --gres=fpga:neighbour:1)
  finish "$neighbour"
  wait_for grep -q "job $neighbour: ended" "$SANDBOX/log/sfpgad-node1.out"
  wait_for prints 1 sh -c "grep -o '\"used\"' $SANDBOX/state/node1/ledger/* | wc -l"
  user sh -c ": <>$SANDBOX/dev/node1/b0r0"
}

@test "between_users: what a job loaded by itself is blanked in time too, also over a restart" {
  use_model 'keep_design: 3' 'clean: between_users'
  for restarts in false true; do
    user srun --gres=fpga:board:1 sh -c "sfpga load own.rbf && test -e $(hardware board/design)"
    ! $restarts || sandbox restart node1/sfpgad
    wait_for test ! -e "$(hardware board/design)"
  done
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
