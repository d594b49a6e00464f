#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Running jobs keep their units and channel while the daemons come and go.

# bats file_tags=area:recovery

load lib/cluster

setup_file() { start_sandbox --nodes 1 --channels 3; }

# survives COMMAND...: with a tenant on b0 and b1 taken whole, all that is left is b0r2 and b0r3
# and one channel.
survives() {
  local tenant board before next waiting
  tenant=$(start_holder --gres=fpga:tenant:2 --fpga-bitstream=design1)
  board=$(start_holder --gres=fpga:board:1)
  before=$(cat "seen.$tenant.node1" "seen.$board.node1" "$SANDBOX/events.log")

  audit
  "$@"

  probe_again "$tenant"
  probe_again "$board"
  assert_equal "$(cat "seen.$tenant.node1" "seen.$board.node1" "$SANDBOX/events.log")" "$before"
  for gres in fpga:board:1 fpga:tenant:3; do
    waiting=$(submit_holder --gres="$gres")
    await_pending "$waiting"
    scancel "$waiting"
  done
  next=$(start_holder --gres=fpga:tenant:2)
  assert_equal "$(seen "$next" opened)" b0r2,b0r3
  assert_distinct "$(seen "$tenant" CHANNEL)" "$(seen "$board" CHANNEL)" "$(seen "$next" CHANNEL)"

  for job in "$tenant" "$board" "$next"; do finish "$job"; done
  assert_equal "$(seen "$(start_holder --gres=fpga:board:2)" UNITS)" b0,b1
}

@test "jobs survive scontrol reconfigure" { survives reconfigure; }

@test "jobs survive a restart of slurmctld" { survives sandbox restart controller; }

@test "jobs survive a killed slurmctld" { survives kill_controller; }

@test "jobs survive a killed slurmd" { survives sandbox restart node1 --kill; }

@test "a job starts its first step after slurmd was killed, with FPGAs or without, and no node is drained" {
  for gres in fpga:tenant:1 none; do
    job=$(start_obedient "--gres=$gres")
    sandbox restart node1 --kill
    assert_equal "$(in_job "$job" 'srun echo stepped') $(sinfo --noheader --format %E)" 'stepped none'
  done
}

@test "jobs survive a killed sfpgad" { survives sandbox restart node1/sfpgad --kill; }

@test "jobs survive a restart of slurmd" { survives sandbox restart node1; }

@test "jobs survive a killed munged" { survives sandbox restart munged --kill; }

@test "jobs survive scontrol update partition" {
  survives scontrol update partition=fpga nodes=node1 maxtime=600
}

@test "a pending job keeps its design through a restart" {
  job=$(submit_holder --hold --gres=fpga:tenant:1 --fpga-bitstream=design2)
  sandbox restart controller
  scontrol release "$job"
  await_holder "$job"
  assert_equal "$(cat "$(seen "$job" BITSTREAM)")" 'An emulated bitstream: design2'
}

@test "deleted or wrong device nodes are back after slurmd restarts" {
  blank_boards node1 2
  cd "$SANDBOX/dev/node1"
  before=$(stat --format '%n %F %t:%T %a %U' ./*)
  rm b0r1 b1mgmt
  mv b1r0 b1r1
  sandbox restart node1
  assert_equal "$(stat --format '%n %F %t:%T %a %U' ./*)" "$before"
  assert_equal "$(stat --format '%Hr:%Lr %a' b0r1)" \
    "$(<"$SANDBOX/hardware/node1/0000:3b:00.0/region1/dev") 666"
  cd "$WORK"
  assert_equal "$(seen "$(start_holder --gres=fpga:tenant:2)" opened)" b0r0,b0r1
}
