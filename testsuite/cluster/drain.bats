#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Units that are taken out of service by hand, and the jobs that need them.

# bats file_tags=area:recovery

load lib/cluster

setup_file() { start_sandbox --regions 2 --backup --accounting; }

on_node1() { user srun --quiet -w node1 "--gres=fpga:$1" printenv SLURM_FPGA_UNITS; }
# Without the readings, which are always there and stand last.
extra() {
  scontrol show node node1 | without_history | sed -nE -e 's/,"ended":\[.*\}\]|,"freed":\[\]//g' \
    -e 's/,"readings":\{"time":[0-9]+,"boards":\{("b.":\{[^}]*\},?)*\}\}//' \
    -e 's/ ?\{"fpga":\{"version":1\}\}//' -e 's/^ *Extra=//p'
}

@test "a drained unit gets no job from the moment that drain returns, and its running job goes on" {
  job=$(start_holder -w node1 --gres=fpga:board:1)
  run -0 sfpga drain node1 b0 --reason 'new fan'
  assert_output 'node1 b0 is offline: new fan'
  assert_equal "$(unit_field node1 b0 state) $(unit_field node1 b0 reason)" 'used new fan'
  probe_again "$job"
  finish "$job"
  assert_equal "$(unit_field node1 b0r1 state) $(on_node1 board:1)" 'offline b1'
  assert_equal "$(user srun --quiet --gres=fpga:board:2 printenv SLURMD_NODENAME)" node2

  sfpga resume node1 b0
  assert_equal "$(on_node1 board:2) $(extra)" 'b0,b1 '
}

@test "a job that needs a drained unit is taken, holds up nobody, and starts when the unit returns" {
  append slurm.conf SchedulerType=sched/builtin
  sandbox restart controller
  sfpga drain 'node[1-2]' b1r0 --reason test
  big=$(submit_holder --gres=fpga:board:2)
  held=$(submit_holder --hold --gres=fpga:board:2)
  later=$(submit_holder --gres=fpga:board:2)
  for job in "$big" "$later"; do
    await_pending "$job" 'fpga: it needs units that are out of service, as on node1'
  done
  user scontrol hold "$later"
  assert_equal "$(on_node1 tenant:3)" b0r0,b0r1,b1r1
  user srun true

  sfpga resume 'node[1-2]' b1
  await_holder "$big"
  await_pending "$held" JobHeldUser
  await_pending "$later" JobHeldUser
}

@test "a job that comes or is released between audits is held all the same" {
  append slurm.conf SwitchParameters=fpga_audit_interval=3600
  sandbox restart controller
  sfpga drain 'node[1-2]' b1 --reason test
  job=$(submit --gres=fpga:board:2 --wrap true)
  await_pending "$job" 'fpga: it needs units*'
  user scontrol hold "$job"
  await_pending "$(submit --gres=fpga:board:2 --wrap true)" 'fpga: it needs units*'
  user scontrol release "$job"
  await_pending "$job" 'fpga: it needs units*'
  user scontrol update "job=$job" nice=5
  wait_for prints '0 fpga: it needs units*' job_field "$job" '%Q %r'
}

@test "so is one that is requeued" {
  printf '%s\n' '#!/bin/sh' "until [ -e $WORK/epilog.end ]; do sleep 0.1; done" >"$SANDBOX/etc/epilog"
  chmod 755 "$SANDBOX/etc/epilog"
  append slurm.conf SwitchParameters=fpga_audit_interval=3600 "Epilog=$SANDBOX/etc/epilog"
  restart_all
  job=$(start_holder --begin now+2 --gres=fpga:board:2)
  sfpga drain 'node[1-2]' b1 --reason test
  await_pending "$(submit --gres=fpga:board:2 --wrap true)" 'fpga: it needs units*'
  scontrol requeue "$job"
  await_pending "$(submit --gres=fpga:board:2 --wrap true)" 'fpga: it needs units*'
  touch epilog.end
  await_pending "$job" 'fpga: it needs units*'
}

@test "a drain outlasts a takeover and the return of the primary, under running jobs" {
  job=$(start_holder -w node1 --gres=fpga:tenant:1)
  sfpga drain node1 b0r1,b1r0 --reason test
  sandbox restart node1
  scontrol takeover
  wait_for submit --test-only --wrap true
  assert_equal "$(on_node1 tenant:1)" b1r1
  sandbox restart controller
  assert_equal "$(on_node1 tenant:1)" b1r1
  probe_again "$job"
  assert_equal "$(restarts_of "$job") $(sinfo --noheader --format %E)" '0 none'
}

@test "a node that is down can have a unit drained, which outlasts its reboot" {
  kill_daemon slurmd-node1
  kill_daemon sfpgad-node1
  sfpga drain node1 b0 --reason test
  sandbox restart node1 --reboot
  resume_nodes
  assert_equal "$(on_node1 board:1)" b1
}

@test "the site's own Extra is kept, and a write of the site's loses no drain" {
  write_extra node1 '{"rack":4}'
  sfpga drain node1 b0 --reason test
  assert_equal "$(extra | jq --compact-output '[.rack, .fpga.drains[].unit]')" '[4,"b0"]'
  for text in '{"fpga":{"version":1,"drains":7}}' 'rack 5'; do
    write_extra node1 "$text"
    wait_for prints '*"drains":?{"unit":"b0"*' extra
    assert_equal "$(on_node1 board:1)" b1
  done
  sfpga resume node1 b0
  assert_equal "$(extra)" 'rack 5'
  write_extra node1 ''
}

@test "drains that are given at once all count" {
  drainers=()
  for unit in b0r0 b0r1 b1r0; do
    sfpga drain node1 "$unit" --reason "$unit" 3>&- &
    drainers+=($!)
  done
  wait "${drainers[@]}"
  assert_equal "$(extra | jq --raw-output '.fpga.drains[].reason' | sort | xargs)" 'b0r0 b0r1 b1r0'
}

@test "a reason stays text" {
  # shellcheck disable=SC2016
  sfpga drain node1 b0 --reason $'"a", $(touch made) | b\nnode9 }'
  # shellcheck disable=SC2016
  assert_equal "$(unit_field node1 b0 reason)" '"a", $(touch made) | b\x0anode9 }'
  assert [ ! -e made ]
  run ! grep ^node9 <<<"$(sfpga list; cat "$SANDBOX/log/slurmctld.log")"
}

@test "drain is for administrators, and names what it does not know" {
  run -1 user sfpga drain node1 b0 --reason mine
  assert_output --partial 'cannot update node1'
  run -1 sfpga drain node1 b7 --reason test
  assert_output --partial "node1 has no unit 'b7'"
  run -1 sfpga drain 'node[1-3]' b0 --reason test
  assert_output --partial "no boards for 'node3'"
  run -1 sfpga drain node1 b0 --reason ' '
  run -2 sfpga drain node1 b0
  assert_equal "$(extra)" ''
}

@test "a drained unit can be checked while the node works" {
  sfpga drain node1 b1 --reason check
  job=$(start_holder -w node1 --gres=fpga:board:1)
  sfpga check --node node1 --hardware b1r0
  probe_again "$job"
}

@test "a fault on one node requeues the whole job before any of it runs, and sacct says why" {
  user srun -w node2 --gres=fpga:board:2 true
  await_all_clean
  first=$(start_holder -w node2 --gres=fpga:board:1)
  sandbox fault node2 b0 wipe-hang
  finish "$first"
  whole=$(submit --nodes 2 --gres=fpga:board:2 --wrap 'echo ran >>runs')
  wait_for tasks_wait 1
  sandbox fault node2 b0 wipe-error
  await_pending "$whole" 'fpga: it needs units that are out of service, as on node2'
  wait_for prints '*REQUEUED*"error":"node2: *cannot clean b0*"requeued":true*' \
    sacct --duplicates --allocations --parsable2 --jobs "$whole" --format State,AdminComment
  assert [ ! -e runs ]

  sandbox fault node2 b0 none
  sfpga health
  await_state "$whole" COMPLETED
  assert_equal "$(<runs)" ran
}

@test "so it does for a heterogeneous job" {
  # The load would otherwise hang for five minutes.
  set_model 'load_timeout: 4'
  sandbox restart node2/sfpgad
  sandbox fault node2 b0 hang
  printf '%s\n' '#!/bin/sh' '#SBATCH -w node1 --gres=fpga:board:1' '#SBATCH hetjob' \
    '#SBATCH -w node2 --gres=fpga:board:1 --fpga-bitstream=design1' \
    'srun --het-group=1 printenv SLURM_FPGA_UNITS >>het-runs' >het
  submit het
  wait_for test -s het-runs
  wait_for prints '' squeue --noheader
  assert_equal "$(<het-runs)" b1
}

@test "no update starts a job that is held as it could only fail" {
  edit slurm.conf '/^JobSubmitPlugins/d'
  sandbox restart controller
  job=$(submit --begin=now+3600 --gres=fpga:board:1 --wrap true)
  restore_settings
  await_pending "$job" 'fpga: the job was not checked*'
  scontrol update "job=$job" starttime=now
  for update in "user scontrol update job=$job nice=5" "scontrol release $job" "scontrol update job=$job priority=9"; do
    # shellcheck disable=SC2086 # it has several words
    run ! $update
  done
  user scontrol hold "$job"
  run ! user scontrol release "$job"
  assert_equal "$(job_field "$job" '%T %Q')" 'PENDING 0'
  user scontrol update "job=$job" gres=fpga:board:1
  user scontrol release "$job"
  await_state "$job" COMPLETED
}
