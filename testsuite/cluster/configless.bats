#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Nodes and users that fetch Slurm's files from slurmctld, which does not hand out fpga.yaml.

# bats file_tags=area:setting-up

load lib/cluster

setup_file() { start_sandbox --configless --nodes 1 --boards 1; }

# on_node COMMAND...: as a user who has logged in there, and so finds slurmd's copies of the files.
on_node() { in_nodes_mounts setpriv --reuid daemon --regid daemon --clear-groups "$@"; }

# on_login_node COMMAND...: as a user of a host that has fpga.yaml, and fetches the rest for each command.
on_login_node() {
  in_nodes_mounts unshare --mount sh -c 'mount -t tmpfs none /run/slurm && exec "$@"' - \
    env "SLURM_CONF_SERVER=127.0.0.1:$(sed -n 's/^SlurmctldPort=//p' "$SANDBOX/etc/slurm.conf")" \
    setpriv --reuid daemon --regid daemon --clear-groups "$@"
}

in_nodes_mounts() {
  nsenter --target "$(<"$SANDBOX/run/slurmd-node1.pid")" --mount env --chdir "$WORK" -u SLURM_CONF timeout "$PATIENCE" "$@"
}

@test "a job from a configless login node runs confined on a configless node, and can use sfpga" {
  job=$(on_login_node sbatch --parsable --gres=fpga:tenant:2 --fpga-bitstream=design1 hold)
  await_holder "$job"
  assert_equal "$(seen "$job" opened)" 'b0r0,b0r1'
  assert_equal "$(events node1 b0r1 | tail -n 1)" 'load design1'
  # shellcheck disable=SC2016
  run -0 on_login_node srun --quiet --gres=fpga:tenant:1 sh -c 'echo "$SLURM_CONF"; sfpga load design2'
  assert_output "$SANDBOX/spool/node1/conf-cache/slurm.conf"$'\n''node1 b0r2 holds design2'
  run -0 on_login_node sfpga list --state used
  assert_line --regexp "^node1 +b0r0 .* $job "

  reconfigure
  probe_again "$job"
  finish "$job"
  wait_for prints '*design1*scrub' events node1 b0r1
}

@test "a host that has slurmd's or sackd's copies finds fpga.yaml too" {
  blank_boards node1 1
  run -0 on_node srun --quiet --gres=fpga:tenant:1 --fpga-bitstream=design3 printenv SLURM_FPGA_UNITS
  assert_output b0r0
  run -0 on_node env SLURM_CONF=/run/slurm/conf/slurm.conf sfpga check
  assert_output 'no problems found'
}

@test "check on a configless login node says what it cannot see" {
  run -0 on_login_node sfpga check --json
  assert_equal "$(jq --compact-output .problems <<<"$output")" '[]'
  assert_output --partial 'this host has no copy of plugstack.conf'
  edit cgroup.conf s/yes/no/
  sandbox restart controller
  run -1 on_login_node sfpga check
  assert_line 'devices are not confined; add ConstrainDevices=yes to cgroup.conf'
}
