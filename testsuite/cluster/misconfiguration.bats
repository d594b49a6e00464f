#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# An administrator's mistake is named, kills no job, and leaves no device open.

# bats file_tags=area:setting-up

load lib/cluster

setup_file() { start_sandbox --nodes 1; }

@test "a mistake in fpga.yaml holds FPGA jobs until it is mended, and stops nothing else" {
  running=$(start_holder --gres=fpga:board:2)
  pending=$(submit_holder --gres=fpga:tenant:1)
  edit fpga.yaml 's/regions: 4/region: 4/'
  reconfigure

  mistake="$SANDBOX/etc/fpga.yaml:12: models.emulated.region: unknown key"
  refused "$mistake" --gres=fpga:tenant:1
  await_pending "$pending" "fpga: $mistake*"
  run -0 user srun ./probe
  assert_line opened=
  probe_again "$running"
  finish "$running"

  edit fpga.yaml 's/region: 4/regions: 4/'
  reconfigure
  await_holder "$pending"
  assert_equal "$(seen "$pending" opened)" b0r0
}

@test "an unknown word in SwitchParameters is named" {
  append slurm.conf SwitchParameters=fpga_placment=hybrid
  reconfigure
  refused "SwitchParameters: 'fpga_placment' is unknown" --gres=fpga:tenant:1
  run -1 sfpga check
  assert_line --partial "'fpga_placment' is unknown (did you mean 'fpga_placement'?)"
}

@test "a Gres= that differs from fpga.yaml takes the node out, with the right line" {
  edit slurm.conf 's/fpga:tenant:8/fpga:tenant:6/'
  sandbox restart controller
  wait_for prints '*set Gres=fpga:tenant:8,fpga:board:2' sinfo --noheader --format %E
  run -1 sfpga check
  assert_line --regexp '^node1 is drained; .* set Gres=fpga:tenant:8,fpga:board:2$'
}

# Without slurmdbd, Slurm 24.11 keeps a node's reason until its next job.
@test "a node that has been resumed is no problem, whatever its reason was" {
  for reason in 'fpga: a mistake' 'gres/fpga count reported lower than configured (2 < 6)'; do
    scontrol update nodename=node1 state=drain "reason=$reason"
    run -1 sfpga check
    scontrol update nodename=node1 state=resume
    run -0 sfpga check
  done
}

@test "sfpga check gives the Gres= line for a new fpga.yaml" {
  sed 's/regions: 4/regions: 3/' "$SANDBOX/etc/fpga.yaml" >new.yaml
  run -1 sfpga check --config new.yaml
  assert_line 'in slurm.conf, change the NodeName line of node1 to have Gres=fpga:tenant:6,fpga:board:2'
}

# slurmd_refuses TEXT FILE SED-SCRIPT
slurmd_refuses() {
  edit "${@:2}"
  run ! sandbox restart node1
  assert_output --partial 'slurmd will not start with FPGAs that it cannot confine'
  assert_output --partial "$1"
}

@test "slurmd does not start without ConstrainDevices" {
  slurmd_refuses 'add ConstrainDevices=yes' cgroup.conf /ConstrainDevices/d
}

@test "slurmd does not start without the SPANK plugin" {
  slurmd_refuses 'spank_fpga.so was not loaded' plugstack.conf 's/^/#/'
  run -1 sfpga check
  assert_line --partial 'plugstack.conf needs the line: required /'
}

@test "slurmd does not start when one of the GRES plugins is missing" {
  ours=$(our_plugins)
  for plugin in gres_fpga.so gres_fpga_mgmt.so; do
    mkdir "$plugin.less"
    ln -s "$ours"/*.so "$plugin.less"
    rm "$plugin.less/$plugin"
    slurmd_refuses "$plugin was not loaded" slurm.conf "/^PluginDir=/s#:($ours|$WORK/[^:]*)(:|\$)#:$WORK/$plugin.less\\2#"
  done
}

@test "slurmd does not start under any setting that would leave units open or unprepared" {
  for case in 'TaskPlugin lacks:s/^TaskPlugin=.*/TaskPlugin=task\/affinity/' \
    'with RunInJob:s/^PrologFlags=.*/&,RunInJob/' 'set PrologFlags=Contain,DeferBatch:s/,DeferBatch//' \
    'set SwitchType=switch/fpga:/^SwitchType/d'; do
    cp "$BATS_FILE_TMPDIR/etc/slurm.conf" "$SANDBOX/etc"
    slurmd_refuses "${case%%:*}" slurm.conf "${case#*:}"
  done
}

@test "a step that starts after the SPANK plugin was taken out opens nothing" {
  edit plugstack.conf 's/^/#/'
  run -0 user srun --gres=fpga:board:1 ./probe
  assert_line opened=
  grep 'spank_fpga.so is gone from plugstack.conf' "$SANDBOX/log/slurmd-node1.log"
}

@test "an fpga.yaml that is empty, binary or gone at a reconfigure kills no daemon and no job" {
  running=$(start_holder --gres=fpga:tenant:2 --fpga-bitstream=design1)
  for spoil in 'truncate --size 0' 'cp /bin/true' rm; do
    $spoil "$SANDBOX/etc/fpga.yaml"
    reconfigure
    refused fpga.yaml --gres=fpga:tenant:1
    probe_again "$running"
    assert_equal "$(seen "$running" opened)" b0r0,b0r1
  done
  finish "$running"
  wait_for prints $'*load design1\nreset\nscrub' events node1 b0r1
}

@test "job info that is damaged in slurmctld's state costs no job its units or its channel" {
  blank_boards node1 2
  first=$(start_holder --gres=fpga:tenant:2)
  second=$(start_holder --gres=fpga:board:1)
  await_saved_state
  kill_daemon slurmctld
  # Of the same length, or the damage would be to Slurm's own format.
  LC_ALL=C sed -i 's/{"version":1,"data":{"/{"version":1,"data":["/g' "$SANDBOX"/state/slurmctld/job_state*
  sandbox restart controller
  assert_equal "$(grep -c "allocation is damaged" "$SANDBOX/log/slurmctld.log")" 2

  third=$(start_holder --gres=fpga:tenant:1)
  for job in "$first" "$second"; do probe_again "$job"; done
  assert_equal "$(units_of "$first" "$second" "$third")" 'b0r0,b0r1 b1 b0r2'
  assert_distinct "$(seen "$first" CHANNEL)" "$(seen "$second" CHANNEL)" "$(seen "$third" CHANNEL)"
  finish "$second"
  assert_equal "$(units_of "$(start_holder --gres=fpga:board:1)")" b1
}

@test "slurmd does not start with management nodes left open" {
  slurmd_refuses 'GresTypes=fpga_mgmt,fpga' slurm.conf 's/fpga_mgmt,//'
}
