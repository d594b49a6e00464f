#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The select plugin comes and goes under running jobs, and no job runs wrongly without it.
# Each node has a board with the shell one, and a board with the shell two.

# bats file_tags=area:scheduler

load lib/cluster

setup_file() {
  start_sandbox --boards 2 --regions 0 --accounting
  write_site <<END
models:
  a: {$(emulated), shell: one}
  b: {$(emulated), shell: two}
nodes:
  - {names: "node[1-2],later", boards: [{model: a, address: "3b:00.0"}, {model: b, address: "3c:00.0"}]}
END
  edit slurm.conf "/^NodeName=node/s/Gres=.*/$(sfpga config | sed -n 's/^NodeName=[^ ]* //p')/; s/^JobSubmitPlugins=/&tamper,/
    s|^PluginDir=.*|&:$SFPGA_TEST_PLUGINS|"
  append slurm.conf MaxNodeCount=8
  keep_settings
  cd "$WORK" || return
  echo two >two.rbf
  echo '{version: 1, images: [{file: two.rbf, shell: two}]}' >two.yaml
}

CHOOSY=(--gres=fpga:board:1 --fpga-bitstream=two.yaml)

reason_of() { job_field "$1" %r; }

@test "without it a job that needs it is held or refused with the line to add, and others run" {
  line=$(grep ^PluginDir "$SANDBOX/etc/slurm.conf")
  running=$(start_holder -w node1 "${CHOOSY[@]}")
  waiting=$(submit_holder -w node1 "${CHOOSY[@]}")
  await_pending "$waiting"
  drop_select_plugin
  wait_for prints "fpga: only some units will do for it*; set $line" reason_of "$waiting"
  run ! user scontrol release "$waiting"
  refused "set $line" "${CHOOSY[@]}"
  refused 'it asks for FPGAs per task' -n2 --tres-per-task=gres/fpga:board=1
  refused 'only some units will do' --gres=fpga:board:1,fpga:b-board:1
  run -1 sfpga check
  assert_line --partial "set $line"
  assert_equal "$(units_of "$(start_holder -w node2 --gres=fpga:b-board:1 --fpga-bitstream=two.yaml)")" b1
  assert_equal "$(units_of "$(start_holder -w node1 --gres=fpga:board:1)")" b0

  edit slurm.conf "s|^PluginDir=.*|$line|"
  reconfigure
  await_pending "$waiting"
  probe_again "$running"
  finish "$running"
  await_holder "$waiting"
  assert_equal "$(units_of "$running" "$waiting") $(restarts_of "$waiting")" 'b1 b1 0'
}

@test "without it no job takes a reserved unit" {
  scontrol create reservation=class start=now duration=60 users=bin nodes=node1 TRES=cpu=2,gres/fpga:board=1
  job=$(submit_holder --hold --time 5 -w node1 --gres=fpga:board:1)
  drop_select_plugin
  run submit -w node1 --gres=fpga:board:1 --wrap true
  assert_output --partial 'node1 has reserved units'
  run ! user scontrol release "$job"
  scontrol delete reservation=class
  user scontrol release "$job"
  await_holder "$job"
}

@test "one that was built for another release is noticed" {
  mkdir -p other/select
  ln -s "$(our_plugins)/switch_fpga.so" other
  cp "$(our_plugins)/select/select_cons_tres.so" other/select
  # The symbol's address is its place in the file, and its lowest byte the release within a series.
  address=$(nm --dynamic other/select/*.so | sed -n 's/ . plugin_version$//p')
  printf '\x63' | dd of=other/select/select_cons_tres.so bs=1 seek=$((16#$address)) conv=notrunc status=none
  edit slurm.conf "s|^PluginDir=[^:]*|PluginDir=$WORK/other/select|"
  sandbox restart controller
  refused "slurmctld has skipped $WORK/other/select/select_cons_tres.so; install the build for Slurm" "${CHOOSY[@]}"
  run -1 sfpga check
  assert_line --partial "slurmctld cannot load $WORK/other/select/select_cons_tres.so"
}

@test "its folder can be listed twice" {
  edit slurm.conf 's/^PluginDir=([^:]*:)/&\1/'
  sandbox restart controller
  assert_equal "$(units_of "$(start_holder "${CHOOSY[@]}")")" b1
}

@test "a job that release 0.1 has steered gets its own --exclude and type back" {
  job=$(submit_holder --hold -x node1 "${CHOOSY[@]}")
  running=$(start_holder -w node1 "${CHOOSY[@]}")
  scontrol update "job=$job" gres=fpga:b-board:1 excnodelist=node1,node2
  scontrol update "job=$job" 'name=note SFPGA_OWN_EXCLUDES=node1 SFPGA_ASKED_TYPES=b-board=board'
  scontrol update "job=$running" 'name=note SFPGA_OWN_EXCLUDES= SFPGA_ASKED_TYPES=b-board=board SFPGA_AWAITED_TYPE=b-board'
  sandbox restart controller
  wait_for prints 'node1 gres/fpga:board:1' job_field "$job" '%x %b'
  scontrol release "$job"
  await_holder "$job"
  assert_equal "$(job_field "$job" %N) $(units_of "$job")" 'node2 b1'
  user scontrol requeuehold "$running"
  wait_for prints 'PENDING gres/fpga:board:1' job_field "$running" '%T %b'
}

@test "a dynamic node takes the jobs that fit it, and a node in its place takes none" {
  # These nodes run no slurmd. Slurm gives them jobs while it waits for them to boot.
  append slurm.conf ResumeProgram=/bin/true SuspendProgram=/bin/true SuspendTime=86400 ResumeTimeout=600
  sandbox restart controller
  start_holder --nodes 2 "${CHOOSY[@]}"
  job=$(submit_holder "${CHOOSY[@]}")
  await_pending "$job"
  read -ra settings < <(sfpga config | sed -n 's/^NodeName=[^ ]* //p')
  scontrol create NodeName=later State=CLOUD "${settings[@]}"
  wait_for prints 'CONFIGURING later' job_field "$job" '%T %N'
  assert_equal "$(unit_field later b1 job)" "$job"
  scancel "$job"
  scontrol update NodeName=later State=DOWN Reason=test
  wait_for scontrol delete NodeName=later
  scontrol create NodeName=stranger State=CLOUD "${settings[@]}"
  run -0 submit --test-only "${CHOOSY[@]}" --wrap true
  assert_output --partial 'on nodes node'
  scontrol delete NodeName=stranger
}
