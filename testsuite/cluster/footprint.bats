#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What a job loads, starts and reads on its way. No test here looks at a speed.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:tools

load lib/cluster
load lib/traces

setup_file() { start_sandbox --nodes 1 --cpu-nodes 1; }

HEAVY='libsfpga-slurm|libsfpga-step|libstdc\+\+|libfmt|libyaml|libfdt'

# heavy_in FILE...: the large libraries that these name. With ASan, all of Slurm has libstdc++.
heavy_in() { grep -ohE "$HEAVY" "$@" | grep -vx "${SFPGA_SANITIZE:+libstdc++}" | sort -u | xargs; }

# loaded_by_client COMMAND...
loaded_by_client() {
  user env LD_DEBUG=files "$@" &>loader.log && grep -q libsfpga-hooks loader.log && heavy_in loader.log
}

# loaded_by_steps OPTION...: by the extern and the batch step of such a job, and one of its own steps.
loaded_by_steps() {
  local job pid maps=()
  job=$(submit "$@" --wrap 'srun sh -c "touch runs.$SLURM_JOB_ID; exec sleep 1000"')
  wait_for test -e "runs.$job"
  for pid in $(step_daemons); do maps+=("/proc/$pid/maps"); done
  if ((${#maps[@]} == 3)); then heavy_in "${maps[@]}"; else echo "${#maps[@]} steps"; fi
  cancel_all
}

# trace DAEMON CALLS COMMAND...: leaves in trace.log those calls of it and of all below it.
trace() {
  local daemon pid tracer options=()
  : >attached
  daemon=$(<"$SANDBOX/run/$1.pid")
  for pid in $(pgrep --parent "$daemon") "$daemon"; do options+=(--attach "$pid"); done
  strace --follow-forks --trace "$2" --output trace.log "${options[@]}" 2>attached 3>&- &
  tracer=$!
  wait_for grep -q "Process $daemon attached" attached
  "${@:3}"
  cancel_all
  await_all_clean
  kill "$tracer"
  wait "$tracer" || true
}

# Two installations can meet in one process, and each would construct and destroy such a variable.
@test "our libraries share no variable that is set up at run time" {
  run -0 objdump --dynamic-syms --demangle "$(our_plugins)"/*.so
  assert_line --partial sfpga_main_library
  refute_line --regexp ' [uw] +DO \.(bss|data)[[:space:]]'
}

@test "a client loads our large library only for an option of ours" {
  run -0 loaded_by_client sbatch --test-only --wrap true
  assert_output ''
  run -0 loaded_by_client srun --gres=fpga:tenant:1 true
  assert_output ''
  run -0 loaded_by_client sbatch --test-only --gres=fpga:tenant:1 --fpga-bitstream=design1 --wrap true
  assert_output --partial libsfpga-slurm
}

@test "the steps of a job without FPGAs load none, on any node, and those of a job with FPGAs only one" {
  assert_equal "$(loaded_by_steps --gres=fpga:tenant:1 --fpga-bitstream=design1)" libsfpga-step
  for node in node1 cpu1; do assert_equal "$node: $(loaded_by_steps --nodelist $node)" "$node: "; done
}

# bats test_tags=confinement
@test "a job without FPGAs is denied a device whose numbers have changed since slurmd started" {
  local numbers file
  file=$(hardware region0/dev) numbers=$(<"$(hardware region0/dev)")
  # No sandbox's units reach this minor number.
  mknod --mode 666 new c "${numbers%:*}" 1000000
  try=(user srun --nodelist node1 sh -c 'true <>new')
  run "${try[@]}"
  refute_output --partial 'not permitted'
  echo "${numbers%:*}:1000000" >"$file"
  run ! "${try[@]}"
  echo "$numbers" >"$file"
  assert_output --partial 'not permitted'
  restart_all
}

# bats test_tags=confinement
@test "a job without FPGAs opens no unit after gres_fpga_mgmt.so has gone" {
  ours=$(our_plugins)
  mkdir fewer
  ln -s "$ours"/*.so fewer
  edit slurm.conf "/^PluginDir=/s#:$ours(:|\$)#:$WORK/fewer\\1#"
  sandbox restart node1
  # The kernel's filter opens this board to the user, so only the cgroup is left to deny it.
  start_holder --gres=fpga:board:1
  rm fewer/gres_fpga_mgmt.so
  run -0 user srun --nodelist node1 ./probe
  assert_line opened=
}

@test "a node without FPGAs starts while only plugstack.conf names us" {
  edit slurm.conf "/^(SwitchType|GresTypes)=/d; s/ Gres=.*//; /^PluginDir=/s#=.*slurm-fpga:#=#"
  sandbox restart cpu1
}

@test "no job has a slurmstepd for our epilog, and no step loads our PrEp plugin" {
  for gres in none fpga:board:1; do
    trace slurmd-node1 execve,openat user srun --nodelist node1 "--gres=$gres" true
    assert_equal "$gres: $(grep -c 'execve("[^"]*/slurmstepd"' trace.log)" "$gres: 2"
    run ! grep prep_fpga trace.log
  done
  assert_equal "$(ls "$SANDBOX/spool/node1/fpga")" fpga.yaml
}

@test "the epilog runs for a job whose slurmstepds have all been killed, and before the site's" {
  job=$(start_writer)
  kill_step_daemons
  scancel "$job"
  wait_for grep -q "job $job: ended" "$SANDBOX/log/sfpgad-node1.out"

  printf '%s\n' '#!/bin/sh' "grep -c \"job \$SLURM_JOB_ID: ended\" $SANDBOX/log/sfpgad-node1.out >$WORK/ended" >"$SANDBOX/etc/epilog"
  chmod 755 "$SANDBOX/etc/epilog"
  append slurm.conf "Epilog=$SANDBOX/etc/epilog"
  reconfigure
  user srun --gres=fpga:board:1 true
  wait_for prints 1 cat ended
}

@test "sfpgad starts no program for each operation, and opens nothing of root's other processes" {
  local bystander
  sleep 1000 3>&- &
  bystander=$!
  five_jobs() { for _ in {1..5}; do user srun --gres=fpga:board:1 --fpga-bitstream=design1 --fpga-reload true; done; }
  five_jobs
  trace sfpgad-node1 execve,openat five_jobs
  kill "$bystander"
  assert_equal "$(grep -c 'events.log' trace.log | sed 's/^[1-9][0-9]\+$/many/')" many
  # Operations that happen to overlap need a worker each.
  (($(grep -c 'execve.*--worker' trace.log) < 5))
  run ! grep "/proc/$bystander/" trace.log
}
