#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# sfpgad is killed, its disk is full, or its records are damaged; and no job finds another's traces.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:recovery,long

load lib/cluster
load lib/traces

setup_file() {
  start_sandbox --nodes 1 --boards 1 --regions 2
  printf '%s\n' "LD_PRELOAD=$SFPGA_TEST_PLUGINS/crash_at.so" "SFPGA_CRASH_AT=$SANDBOX/crash-at" >"$SANDBOX/etc/sfpgad.env"
  keep_settings
}

ledger() { echo "$SANDBOX/state/node1/ledger/0000:3b:00.0"; }
agent_is_gone() { is_gone "$(<"$SANDBOX/run/sfpgad-node1.pid")"; }
revive_agent() { ! agent_is_gone || sandbox restart node1/sfpgad; }

# has_run_its_course CLIENT: restarts sfpgad as systemd would, until the job is over and cleaned after.
has_run_its_course() {
  revive_agent
  is_gone "$1" && prints '' grep -E '"state":"(dirty|used)"' "$(ledger)"
}

@test "sfpgad is killed at each step of a load and a cleaning in turn" {
  # Its probes would count as steps.
  set_model 'probe_interval: 3600'
  sandbox restart node1/sfpgad
  user srun --gres=fpga:board:1 true
  await_all_clean
  users=(user other_user)
  for ((step = 1; ; step++)); do
    echo "$step" >"$SANDBOX/crash-at"
    # Each job looks for the last one's pattern, and leaves its own.
    "${users[step % 2]}" srun --quiet --gres=fpga:board:1 "--fpga-bitstream=design$((1 + step % 2))" \
      sh -c 'tr -d "\0" <"$0/memory"; cat "$0/design"; echo secret 1<>"$0/memory"' "$(hardware board)" \
      &>"found.$step" 3>&- &
    wait_for has_run_its_course $!
    assert_equal "step $step: $(<"found.$step")" "step $step: design$((1 + step % 2))"
    ! rm "$SANDBOX/crash-at" 2>/dev/null || break
    wait_for has_run_its_course $!
  done
  echo "# killed at $((step - 1)) steps" >&3
  ((step > 10))
  revive_agent
  assert_no_traces
  wait_for prints '' find "$SANDBOX"/state/node1/store "$SANDBOX"/run/node1/jobs -mindepth 1
}

@test "sfpgad is killed while the hardware scrubs, and the scrub is done again" {
  job=$(start_writer)
  sandbox fault node1 b0 wipe-hang
  finish "$job"
  wait_for prints $'*load design1\nreset' events node1 b0
  kill_daemon sfpgad-node1
  sandbox fault node1 b0 none
  grep -q secret "$(hardware board/memory)"
  sandbox restart node1/sfpgad
  assert_no_traces
}

@test "a ledger that is damaged, gone or out of date under a job costs that job nothing" {
  user srun --gres=fpga:board:1 true
  await_all_clean
  cp "$(ledger)" all-clean
  for spoil in 'truncate --size 20' 'truncate --size 0' rm 'cp all-clean'; do
    job=$(start_writer)
    kill_daemon sfpgad-node1
    $spoil "$(ledger)"
    sandbox restart node1/sfpgad
    in_job "$job" "srun sh -c 'grep design1 \$SLURM_FPGA_BITSTREAM' && sfpga load design2 && grep -q secret $(hardware board/memory)"
    finish "$job"
    assert_no_traces
  done
}

@test "a ledger that is damaged while a board waits to be cleaned" {
  job=$(start_writer)
  kill_daemon sfpgad-node1
  finish "$job"
  rm -r "$SANDBOX/run/node1/jobs"
  for file in "$(ledger)" "$(ledger | sed s/ledger/faults/)"; do echo garbage >"$file"; done
  sandbox restart node1/sfpgad
  assert_no_traces
}

# in_daemons COMMAND...: among the sandbox's own mounts.
in_daemons() { nsenter --target "$(<"$SANDBOX/run/holder.pid")" --mount "$@"; }

# A task's epilog runs in the step's cgroup, even if the task was refused.
write_epilog() {
  printf '%s\n' '#!/bin/sh' \
    "if true <>$SANDBOX/dev/$1; then echo opened; else echo denied; fi >$WORK/epilog.saw" >epilog
  chmod 755 epilog
  rm -f epilog.saw
}

@test "without sfpgad, the epilog of a refused task cannot open a unit that is not clean" {
  job=$(start_writer)
  write_epilog "$(in_job "$job" 'echo "${SLURM_FPGA_DEVICES%%,*}"' | sed 's|.*/dev/||')"
  in_job "$job" 'srun --task-epilog ./epilog true'
  assert_equal "$(<epilog.saw)" opened
  rm epilog.saw
  kill_daemon sfpgad-node1
  finish "$job"
  run ! other_user srun --gres=fpga:board:1 --task-epilog ./epilog true
  assert_output --partial 'sfpgad is not running'
  assert_equal "$(<epilog.saw)" denied
  sandbox restart node1/sfpgad
  assert_no_traces
}

@test "nor can it once the job's units have been taken back" {
  job=$(allocate --gres=fpga:board:1)
  write_epilog "$(user srun --jobid "$job" sh -c 'echo "${SLURM_FPGA_DEVICES%%,*}"' | sed 's|.*/dev/||')"
  kill_step_daemons
  await_all_clean
  run ! user srun --jobid "$job" --task-epilog ./epilog true
  assert_equal "$(<epilog.saw)" denied
}

@test "a disk with no room for any design takes the boards out" {
  disk=$SANDBOX/state/node1
  kill_daemon sfpgad-node1
  in_daemons mount -t tmpfs -o size=200m,mode=755 none "$disk"
  # Only a probe finds that there is room again.
  set_model 'probe_interval: 1'
  sandbox restart node1/sfpgad
  job=$(submit --gres=fpga:board:1 --fpga-bitstream=design1 --wrap true)
  await_unit node1 b0 unhealthy
  assert_regex "$(unit_field node1 b0 reason)" 'no design can be stored: there is no room'
  in_daemons mount -o remount,size=300m "$disk"
  await_state "$job" COMPLETED
  assert_equal "$(restarts_of "$job")" 1
  kill_daemon sfpgad-node1
  in_daemons umount "$disk"
}

@test "a full disk takes the boards out until there is room, and the job that met it runs then" {
  disk=$SANDBOX/state/node1
  kill_daemon sfpgad-node1
  in_daemons mount -t tmpfs -o size=260m,mode=755 none "$disk"
  # Only a probe finds that there is room again.
  set_model 'probe_interval: 1'
  sandbox restart node1/sfpgad
  writer=$(start_writer)
  run ! in_daemons dd if=/dev/zero "of=$disk/filler" bs=1M
  assert_output --partial 'No space left'
  run ! in_job "$writer" 'sfpga load design2'
  assert_output --partial 'no room in state_dir'

  # The writer's copy of its design makes room as it goes, which is then taken too.
  finish "$writer"
  await_all_clean
  run ! in_daemons dd if=/dev/zero "of=$disk/more" bs=4k
  run ! in_daemons sh -c "rm -f $disk/ledger/*.new; cat /dev/zero >>$disk/more"
  job=$(other_user sbatch --parsable --gres=fpga:board:1 --wrap "tr -d '\0' <$(hardware board/memory); echo looked")
  await_unit node1 b0 unhealthy
  assert_regex "$(unit_field node1 b0 reason)" 'ledger cannot be written: .*No space left'
  user srun true

  in_daemons rm "$disk/filler"
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out") $(restarts_of "$job")" 'looked 1'
  kill_daemon sfpgad-node1
  in_daemons umount "$disk"
}
