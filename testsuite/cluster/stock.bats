#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The sandbox that the benchmarks compare with.

# bats file_tags=area:tools

load lib/cluster

setup_file() { start_sandbox --stock --nodes 2 --boards 2 --regions 2; }

teardown() { cancel_all; }

@test "no daemon of a stock sandbox has loaded anything of ours" {
  for daemon in slurmctld slurmd-node1; do
    run -0 cat "/proc/$(<"$SANDBOX/run/$daemon.pid")/maps"
    assert_output --partial auth_munge.so
    refute_output --regexp '_fpga[a-z_]*\.so'
  done
  assert [ ! -e "$SANDBOX/log/sfpgad-node1.out" ]
  run ! user sbatch --fpga-bitstream=design1 --wrap true
}

@test "its Prolog loads the job's boards on each node, and its Epilog wipes them" {
  start_holder --gres=fpga:board:1 --nodelist=node1
  # shellcheck disable=SC2016 # the job expands them
  run -0 user srun --quiet --nodes 2 --gres=fpga:board:1 --comment=design7 sh -c '
    for unit in b0 b1; do ! test -r "$0/dev/$SLURMD_NODENAME/$unit" || echo "$SLURMD_NODENAME $unit"; done' "$SANDBOX"
  assert_equal "$(sort <<<"$output" | xargs)" 'node1 b1 node2 b0'
  wait_for prints $'load design7\nblank\nreset\nscrub' events node1 b1
  wait_for prints $'load design7\nblank\nreset\nscrub' events node2 b0
  assert_equal "$(events node1 b0)" 'load design1'
}

@test "what needs sfpgad is refused by name" {
  run -1 sandbox fault node1 b0 hang
  assert_output --partial 'was started with --stock'
  run -1 sandbox restart node1/sfpgad
  assert_output --partial 'has no sfpgad'
  run -1 sandbox restart node1 --reboot
  assert_output --partial 'was started with --stock'
}

@test "nodes without slurmd take jobs until they are full, and keep them over a restart" {
  large=$SANDBOX/large
  sfpga-sandbox up "$large" --no-slurmd --nodes 100 --boards 1 --regions 2 --set KillWait=
  (
    trap 'sfpga-sandbox down "$large"' EXIT
    use_sandbox "$large"
    setup
    run ! grep KillWait "$large/etc/slurm.conf"
    job=$(submit --nodes 100 --gres=fpga:tenant:1 --wrap true)
    await_state "$job" CONFIGURING
    await_pending "$(submit --gres=fpga:board:1 --wrap true)"
    sfpga-sandbox restart "$large" controller
    assert_equal "$(state_of "$job")" CONFIGURING
    run -1 sfpga-sandbox restart "$large" node1
    assert_output --partial 'exist only in slurmctld'
  )
}
