#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The components of a heterogeneous job have their own units and designs, and one channel.
# shellcheck disable=SC2030,SC2031 # each test sets its own $job, some through start_components

# bats file_tags=area:submitting

load lib/cluster

setup_file() { start_sandbox --channels 1; }

setup() {
  cd "$WORK" || return
  blank_boards 'node[1-2]' 2
}

# start_components OPTION...: probes each component into component.N, and stays.
start_components() {
  rm -f component.*
  cat >components <<'END'
#!/bin/sh
srun ./probe >component.0 && srun --het-group 1 ./probe >component.1
srun --het-group 1 sh -c 'trap "" TERM; touch component.holding; exec sleep infinity'
END
  job=$(submit "$@" components)
  wait_for test -e component.holding
}

component() { sed -n "s/^$2=//p" "component.$1"; }

@test "components of different types share one channel, and release it once" {
  start_components -w node1 --gres=fpga:board:1 --fpga-bitstream=design1 \
    : -w node2 --gres=fpga:tenant:2 --fpga-bitstream=design2
  assert_equal "$(component 0 UNITS) $(component 1 opened)" 'b0 b0r0,b0r1'
  assert_equal "$(component 0 CHANNEL) $(component 1 CHANNEL)" '1 1'
  assert_equal "$(events node1 b0 | tail -n 1), $(events node2 b0r1 | tail -n 1)" \
    'load design1, load design2'
  sandbox restart controller
  next=$(submit_holder --gres=fpga:tenant:1)
  await_pending "$next" Licenses
  scancel --signal KILL "$job"
  await_holder "$next"
  await_pending "$(submit_holder --gres=fpga:tenant:1)" Licenses
}

@test "srun starts both components at once, and loads only where it is told to" {
  run -0 user srun --label -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design3 ./probe \
    : -w node2 --gres=fpga:board:1 ./probe
  for line in '0: opened=b0r0' '1: UNITS=b0' '0: CHANNEL=1' '1: CHANNEL=1'; do
    assert_line "$line"
  done
  assert_line --partial '0: BITSTREAM='
  refute_line --partial '1: BITSTREAM='
}

@test "no component starts before the other is loaded, nor after that has failed" {
  write_bad_design
  sandbox fault node2 b0 hang
  job=$(submit -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design4 \
    : -w node2 --gres=fpga:board:1 --fpga-bitstream=bad.rbf --wrap 'echo the script ran')
  wait_for prints '*"load_ms"*' scontrol show job "$job+0"
  sandbox fault node2 b0 none
  wait_for prints 'FAILED*' state_of "$job+0"
  run -0 cat "slurm-$job.out"
  assert_output --partial 'node2: cannot load bad.rbf into b0'
  refute_output --partial 'the script ran'
}

@test "a load that fails ends a job whose first component has no FPGAs" {
  write_bad_design
  sandbox fault node2 b0 hang
  job=$(submit -w node1 --licenses=fpga_channel : -w node2 --gres=fpga:board:1 \
    --fpga-bitstream=bad.rbf --wrap 'touch began; sleep infinity')
  wait_for test -e began
  sandbox fault node2 b0 none
  wait_for prints 'FAILED*' state_of "$job+0"
  grep 'node2: cannot load bad.rbf into b0' "slurm-$job.out"
}

@test "a later component may be without FPGAs" {
  start_components --gres=fpga:tenant:1 : --ntasks 1
  assert_equal "$(component 0 opened),$(component 1 opened)" b0r0,
}

@test "a first component without FPGAs must ask for the channel, and keeps it" {
  run ! submit --ntasks 1 : --gres=fpga:board:1 hold
  assert_output --partial 'add --licenses=fpga_channel to its first component'
  start_components --licenses=fpga_channel:5 : --gres=fpga:board:1
  assert_equal "$(component 0 opened),$(component 1 UNITS),$(component 1 CHANNEL)" ,b0,1
  run ! user scontrol update "job=$job+0" licenses=
  await_pending "$(submit_holder --gres=fpga:tenant:1)" Licenses
}

# Slurm returns the licence with the first component. The second is kept by a node that is away.
@test "a job that starts while a component lives on gets another channel" {
  start_components -w node1 --gres=fpga:tenant:1 : -w node2 --gres=fpga:tenant:1
  kill_daemon slurmd-node2
  scancel "$job"
  next=$(submit_holder -w node1 --gres=fpga:tenant:1)
  await_holder "$next" || true
  sandbox restart node2
  assert_equal "$(component 1 CHANNEL) $(seen "$next" CHANNEL)" '1 2'
}
