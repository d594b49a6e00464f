#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A class on shared boards: who may bring designs, and a catalogue that its teachers keep.
# The users daemon, bin and games each have a group of their own name.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:submitting

load lib/cluster

setup_file() {
  start_sandbox --nodes 1 --boards 1 --accounting --set AccountingStorageEnforce=limits
  sacctmgr --immediate add account lab,ece385
  sacctmgr --immediate add user daemon account=lab,ece385 defaultaccount=lab
  sacctmgr --immediate add user bin account=ece385
  sacctmgr --immediate add user games account=lab
  append slurm.conf 'PartitionName=class Nodes=node1'
  set_site 'user_designs_on_regions: {partitions: class, accounts: [ECE385], groups: [games]}'
  keep_settings
  echo mine >"$WORK/mine.rbf"
  wait_for as games sbatch --test-only --wrap true
}

OWN=(--gres=fpga:tenant:1 --fpga-bitstream=mine.rbf)
LOADED=(sh -c 'cat $SLURM_FPGA_BITSTREAM')

@test "own designs go into regions by partition, account or group, and otherwise not" {
  refused 'only catalogue designs into regions' "${OWN[@]}"
  refused 'only catalogue designs into regions' "${OWN[@]}" -p class,fpga
  assert_equal "$(user srun "${OWN[@]}" -p class "${LOADED[@]}")" mine
  assert_equal "$(user srun "${OWN[@]}" -A ece385 "${LOADED[@]}")" mine
  assert_equal "$(other_user srun "${OWN[@]}" "${LOADED[@]}")" mine
  assert_equal "$(as games srun "${OWN[@]}" "${LOADED[@]}")" mine
}

@test "sfpga load follows the same rule" {
  user srun -p class --gres=fpga:tenant:1 sfpga load mine.rbf
  run ! user srun --gres=fpga:tenant:1 sfpga load mine.rbf
  assert_output --partial 'only catalogue designs into regions'
}

@test "a job cannot take the permission along to another partition or account" {
  job=$(submit --hold "${OWN[@]}" -p class --wrap true)
  run ! user scontrol update "job=$job" partition=fpga
  assert_output --partial 'only catalogue designs into regions'
  job=$(submit --hold "${OWN[@]}" -A ece385 --wrap true)
  run ! user scontrol update "job=$job" account=lab
  assert_output --partial 'only catalogue designs into regions'
}

@test "an account counts only while Slurm enforces accounts" {
  edit slurm.conf /^AccountingStorageEnforce/d
  sandbox restart controller
  refused 'only catalogue designs into regions' "${OWN[@]}" -A ece385
  run -1 sfpga check
  assert_output --partial 'add AccountingStorageEnforce=associations'
}

member() { as games "$@"; }
colleague() { setpriv --reuid bin --regid bin --groups games sh -c 'umask 077 && exec "$@"' - "$@"; }

@test "a group keeps its own part of the catalogue, whose designs anyone can load into a region" {
  run -1 member sfpga catalog add ece385.lab mine.rbf
  sfpga catalog delegate ece385 games
  colleague sfpga catalog add ece385.lab mine.rbf
  echo better >better.rbf
  member sfpga catalog add ece385.lab better.rbf
  assert_equal "$(user srun --gres=fpga:tenant:1 --fpga-bitstream=ece385.lab "${LOADED[@]}")" better
  colleague sfpga catalog remove ece385.lab@2
  assert_equal "$(user srun --gres=fpga:tenant:1 --fpga-bitstream=ece385.lab "${LOADED[@]}")" mine
  assert_equal "$(user sfpga catalog --json | jq -r '.designs[] | select(.group) | .name + " " + .group')" 'ece385.lab games'

  run -1 user sfpga catalog add ece385.lab mine.rbf
  assert_output --partial 'belongs to the group games, and only its members can change it'
  run -1 member sfpga catalog add fft mine.rbf
  assert_output --partial 'only root can change the catalogue; the group games has the names ece385.*'
  run -1 member sfpga catalog delegate other games
  sfpga catalog revoke ece385
  refused 'neither a catalogue design nor a file' --gres=fpga:tenant:1 --fpga-bitstream=ece385.lab
}

@test "a group neither replaces a user's file unseen, nor fails the site's check" {
  sfpga catalog delegate lab games
  member sfpga catalog add lab.rbf mine.rbf
  echo own >lab.rbf
  refused "both a file here and a design of the group games" --gres=fpga:tenant:1 --fpga-bitstream=lab.rbf
  member mkdir -p "$SANDBOX/state/catalog/.groups/lab/lab.stray/1"
  run -0 sfpga check
  assert_output --partial lab.stray
  user sfpga catalog
  sfpga catalog revoke lab
}

@test "a link in a group's part does not get a file of root's read" {
  sfpga catalog delegate links games
  member sfpga catalog add links.one mine.rbf
  install -m 600 mine.rbf closed.rbf
  member ln -sf "$WORK/closed.rbf" "$SANDBOX/state/catalog/.groups/links/links.one/1/0/mine.rbf"
  run ! member srun --gres=fpga:tenant:1 --fpga-bitstream=links.one "${LOADED[@]}"
  assert_output --partial 'must belong to the group of links'
}

@test "a group's entry does not get another's file from a node's cache by naming its hash" {
  echo withdrawn >withdrawn.rbf
  sfpga catalog add withdrawn withdrawn.rbf
  user srun --gres=fpga:tenant:1 --fpga-bitstream=withdrawn true
  sfpga catalog delegate hashes games
  member sfpga catalog add hashes.one mine.rbf
  member sed -i "s/$(sha256sum <mine.rbf | cut -c 1-64)/$(sha256sum <withdrawn.rbf | cut -c 1-64)/g" \
    "$SANDBOX/state/catalog/.groups/hashes/hashes.one/1/design.json"
  run ! member srun --gres=fpga:tenant:1 --fpga-bitstream=hashes.one true
  assert_output --partial 'has changed since'
}

@test "a class hour: its nodes are reserved for its account, and each student has one region" {
  sacctmgr --immediate add qos class MaxTRESPerUser=gres/fpga=1 MaxWall=10 Flags=DenyOnLimit
  sacctmgr --immediate modify user where account=ece385 set qos=normal,class defaultqos=class
  scontrol create reservation=ece385 accounts=ece385 nodes=node1 partitionname=class starttime=now duration=60 flags=magnetic
  append fpga.yaml 'partitions: {class: {default_gres: "fpga:tenant:1"}}'
  sandbox restart controller
  wait_for other_user sbatch --hold -p class --qos class --wrap true
  first=$(start_holder -p class -A ece385 --fpga-bitstream=mine.rbf)
  second=$(submit_holder -p class -A ece385)
  outsider=$(submit --gres=fpga:tenant:1 --wrap true)
  assert_equal "$(other_user srun -p class printenv SLURM_FPGA_UNITS) $(units_of "$first")" 'b0r1 b0r0'
  await_pending "$second" 'QOSMax*'
  await_pending "$outsider" 'ReqNodeNotAvail*'
  cancel_all
  scontrol delete reservation=ece385
}
