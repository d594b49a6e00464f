#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# With keep_design_for: any_user, what of one user's design may reach the next user, and what may not.

# bats file_tags=area:load-and-clean

load lib/cluster
load lib/reuse
load lib/traces

setup_file() {
  start_sandbox --nodes 1 --board home,neighbour
  set_model 'keep_design_for: any_user'
  # The users' own designs are what must never be shared.
  set_site 'user_designs_on_regions: true'
  keep_settings
}

teardown() {
  rm -f "$WORK"/{slow,broken}
  end_test
}

@test "a catalogue design is loaded once for two users, with a reset and a scrub between them" {
  visit user design1
  assert_equal "$(visit other_user design1)" design1
  saw b0r0 'load design1 reset scrub reset scrub'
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

@test "so is one from a group's part of the catalogue, whatever the site has said" {
  sfpga catalog delegate lab daemon
  user sfpga catalog add --reusable lab.one own.rbf
  visit user lab.one
  await_all_clean
  visit other_user lab.one
  saw b0r0 'load lab.one@1 reset scrub blank reset scrub load lab.one@1 reset scrub'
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
