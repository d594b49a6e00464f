#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A rolling upgrade from an older Slurm: first slurmctld, then each slurmd, under running jobs.
# It needs two builds, so scripts/check runs it only by name. See doc/development.md.

load ../cluster/lib/cluster

setup_file() {
  [[ -x ${SFPGA_UPGRADE_FROM-}/bin/sfpga-sandbox ]] ||
    fail 'set SFPGA_UPGRADE_FROM to the prefix of a slurm-fpga that was built for an older Slurm'
  NEW=$(dirname "$(command -v sfpga-sandbox)")
  export NEW
  PATH=$SFPGA_UPGRADE_FROM/bin:$PATH start_sandbox --channels 5 --load-ms 50 --set JobSubmitPlugins=fpga \
    --set SwitchParameters=fpga_first_channel=100,fpga_audit_interval=1
  use_sandbox "$SANDBOX"
}

teardown() { [[ -n ${BATS_TEST_COMPLETED-} ]] || show_cluster; }

# The old programs, which running jobs go on using, get a copy of the old settings.
keep_old_settings() {
  edit plugstack.conf 's|/.*/||'
  cp -a "$SANDBOX/etc" "$SANDBOX/old"
  export SLURM_CONF=$SANDBOX/old/slurm.conf
  sed -i "1a export SLURM_CONF=$SLURM_CONF" hold
}

upgrade() { "$NEW/sfpga-sandbox" restart "$SANDBOX" "$1"; }

# A neighbour's device fails with another error once it keeps a design, so the errors are left out.
seen_by_old_jobs() { grep -hvE '^(denied|broken)=' "seen.$wide".* "seen.$board".*; }

assert_nothing_has_moved() {
  local job
  probe_again "$wide"
  probe_again "$board"
  assert_equal "$(seen_by_old_jobs)" "$before"
  job=$(submit_holder -w node1 --gres=fpga:board:1)
  await_pending "$job"
  scancel "$job"
  job=$(start_holder --nodes 2 --gres=fpga:tenant:2 --fpga-bitstream=design3)
  assert_equal "$(seen "$job" opened | xargs)" 'b0r2,b0r3 b0r2,b0r3'
  assert_distinct "$(seen "$wide" CHANNEL node1)" "$(seen "$board" CHANNEL)" "$(seen "$job" CHANNEL node1)"
  finish "$job"
}

@test "jobs keep their units and channel through a rolling upgrade" {
  keep_old_settings
  wide=$(start_holder --nodes 2 --gres=fpga:tenant:2 --fpga-bitstream=design1)
  board=$(start_holder -w node1 --gres=fpga:board:1)
  pending=$(submit_holder --hold --gres=fpga:board:2 --fpga-bitstream=design2)
  before=$(seen_by_old_jobs)
  old_version=$(scontrol show config | grep ^SLURM_VERSION)

  edit slurm.conf "s|^PluginDir=.*|$("$NEW/sfpga" config | grep ^PluginDir)|"
  upgrade controller
  refute [ "$(scontrol show config | grep ^SLURM_VERSION)" = "$old_version" ]
  assert_nothing_has_moved
  for node in node1 node2; do
    upgrade "$node/sfpgad"
    upgrade "$node"
    assert_nothing_has_moved
  done

  finish "$wide"
  finish "$board"
  wait_for prints '*scrub' events node1 b0r0
  scontrol release "$pending"
  await_holder "$pending"
  assert_equal "$(units_of "$pending") $(cat "$(seen "$pending" BITSTREAM)")" \
    'b0,b1 An emulated bitstream: design2'
  assert_equal "$(take_audit_findings)" ''
}
