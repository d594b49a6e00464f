#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Many write a node's Extra, and none undoes what another has said, or what Slurm knows of the node.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:recovery

load lib/cluster

setup_file() { start_sandbox --nodes 1 --accounting; }

withheld() { sfpga list --json | jq '.withheld_channels | length'; }

end_holders() {
  kill_daemon sfpgad-node1
  for job; do touch "end.$job"; done
}

@test "jobs that end together while sfpgad is away each have their channel withheld, also beside drains" {
  jobs=()
  for _ in {1..8}; do jobs+=("$(submit --gres=fpga:tenant:1 --wrap 'touch began.$SLURM_JOB_ID; sleep infinity')"); done
  for job in "${jobs[@]}"; do wait_for test -e "began.$job"; done
  kill_daemon sfpgad-node1
  for unit in b0r0 b0r1 b1r0; do sfpga drain node1 "$unit" --reason test; done >/dev/null 3>&- &
  scancel "${jobs[@]}"
  wait_for prints '' squeue --noheader
  wait $!
  assert_equal "$(withheld)" 8
  sandbox restart node1/sfpgad
  wait_for prints 0 withheld
}

@test "an order with an old copy of Extra frees no channel" {
  job=$(start_holder --gres=fpga:tenant:1)
  end_holders "$job"
  await_state "$job" COMPLETED
  write_extra node1 '{"fpga":{"version":1,"order":{"units":["b1"],"reason":"fan"}}}'
  await_unit node1 b1 offline
  assert_equal "$(withheld)" 1
  sandbox restart node1/sfpgad
  wait_for prints 0 withheld
}

@test "a channel that is left up while slurmctld is away is withheld before its job is gone" {
  sandbox restart controller # The kill must bring back no channel of an earlier test.
  job=$(start_holder --gres=fpga:tenant:1)
  pid=$(<"$SANDBOX/run/sfpgad-node1.pid")
  kill -STOP "$pid"
  scancel "$job"
  wait_for test ! -e "$SANDBOX/spool/node1/fpga/$job"
  await_saved_state
  kill_daemon slurmctld
  kill_daemon sfpgad-node1
  wait_for grep -q "job $job: cannot tell slurmctld" "$SANDBOX/log/slurmd-node1.log"
  sandbox restart controller
  await_state "$job" CANCELLED
  assert_equal "$(withheld)" 1
  sandbox restart node1/sfpgad
  wait_for prints 0 withheld
}

node_field() { scontrol show node node1 | grep -oP "\b$1=\K[^ ]+"; }

@test "a write leaves a node the reason for its reboot, and the time at which it resumes" {
  start_holder
  append slurm.conf RebootProgram=/bin/true
  reconfigure
  scontrol reboot reason=firmware node1
  audit
  sfpga drain node1 b0 --reason test
  assert_equal "$(node_field Reason)" firmware
  scontrol cancel_reboot node1

  scontrol update nodename=node1 state=drain reason=fan resumeafter=3600
  resumes=$(node_field ResumeAfterTime)
  audit
  sfpga resume node1 b0
  assert_equal "$(node_field ResumeAfterTime)" "$resumes"
  assert_regex "$resumes" ^20
}

@test "no user can take a lock whose file a site's script has made" {
  lock=$SANDBOX/run/node1/extra.lock
  rm -f "$lock"
  (umask 022 && flock "$lock" true)
  sandbox fault node1 b0 vanish
  sfpga health || true
  sandbox fault node1 b0 none
  run ! user flock "$lock" true
  assert_output --partial 'Permission denied'
}

@test "the node waits for a site's script that has its lock, and keeps what that writes" {
  lock=$SANDBOX/run/node1/extra.lock
  flock "$lock" sh -c 'touch locked; until [ -e write ]; do sleep 0.1; done
    scontrol update nodename=node1 extra=rack5' 3>&- &
  wait_for test -e locked
  sandbox fault node1 b0 vanish
  sfpga health &>/dev/null 3>&- &
  wait_for grep -q -- "-> FLOCK .*:$(stat --format %i "$lock") " /proc/locks || is_late=1
  touch write
  wait $! || true
  assert_equal "${is_late-}" ''
  wait_for prints '*Extra=rack5 *"unit":"b0"*' scontrol show node node1
  sandbox fault node1 b0 none
  write_extra node1 ''
}
