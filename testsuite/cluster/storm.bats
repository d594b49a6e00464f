#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Random jobs with cancels, requeues, preemptions, restarts and hardware faults, judged by what the
# jobs saw. The seed fixes what is submitted and done; when Slurm runs each job still varies.

# bats file_tags=area:recovery,long

load lib/cluster
load lib/frames

JOBS=${SFPGA_STORM_JOBS:-120}
RESTARTS=${SFPGA_STORM_RESTARTS:-10}
FAULTS=${SFPGA_STORM_FAULTS:-12}
SEED=${SFPGA_STORM_SEED:-1}
export STORM_CHANNELS=16

setup_file() {
  # Kept designs are to expire within the storm, and none may be left after it.
  start_sandbox --nodes 3 --board u55c:0 --board 4 --board small,small,large --load-ms 30 --keep-design 15 --shells a,b \
    --channels "$STORM_CHANNELS" --backup --accounting --set KillWait=30 --set MinJobAge=86400 --set PreemptMode=REQUEUE \
    --set PreemptType=preempt/partition_prio --set 'PartitionName=high Nodes=ALL PriorityTier=2'
  # Each fault lasts 12 seconds, in which a timeout or a probe has to find it.
  set_model 'load_timeout: 8' 'clean_timeout: 8' 'shell_wait: 2'
  probe_often
  # Without it the storm's exclusive jobs would have no FPGAs.
  set_site 'exclusive_takes_boards: true'
  keep_settings
}

# pick VARIABLE CHOICE...: not in a subshell, which would seed RANDOM anew.
pick() { printf -v "$1" %s "${@:2 + RANDOM % ($# - 1):1}"; }

submit_one() {
  local request design seconds nodes partition how links form shell task job options=() asked
  pick request tenant:{1,1,1,1,2,2,3,5} board:{1,1,2} u55c:1 small:{1,2} large:1
  pick design none design{1..4}
  pick seconds 0 0.2 0.5 1 2 4
  pick nodes 1 1 1 1 1 1 1 2
  pick partition fpga fpga fpga fpga fpga high
  pick how direct direct direct step loading_step
  pick shell any any any any a a b
  pick links eth eth ring
  pick form per_node{,,,,,,,,,,,,} {per_task,two_types}{,} exclusive reserved array
  [[ $nodes == 1 || $how != direct ]] || how=step
  asked=("--gres=fpga:$request" "--fpga-links=$links")
  case $form in
    per_task) asked=(--ntasks-per-node 1 "--tres-per-task=gres/fpga:${request/:/=}") ;;
    exclusive) asked=(--exclusive) request=board:all design=none shell=any ;;
    reserved) asked=(--reservation storm --gres=fpga:tenant:1) request=tenant:1 nodes=1 shell=any ;;
    array)
      task=$((RANDOM % 398 + 2))
      asked=(--hold --array=1-400 --gres=fpga:board:1 --fpga-bitstream=k%a.rbf) request=board:1 design=k$task.rbf
      ;;
    two_types)
      pick request board:1+tenant:{1,3} tenant:2+board:2 small:1+large:1 u55c:1+board:1
      asked[0]=--gres=fpga:${request/+/,fpga:}
      ;;
  esac
  [[ $how != loading_step || ($design == design* && $form != per_task) ]] || how=step
  [[ $design != design* || $how == loading_step ]] || options=("--fpga-bitstream=$design")
  [[ $shell == any ]] || options+=(-C "$shell")
  job=$(STORM_SHELL=$shell submit --nodes "$nodes" -p "$partition" --time 30 "${asked[@]}" "${options[@]}" \
    --open-mode append storm-job "$request" "$design" "$seconds" "$how")
  echo "$job" >>storm.submitted
  # An array's last task keeps the array's id.
  [[ $form != array ]] || { scancel "${job}_[1-$((task - 1)),$((task + 1))-400]" && scontrol release "$job"; }
}

# disturb cancel|requeue: a running job, if there is one.
disturb() {
  local running job choice=$RANDOM
  mapfile -t running < <(squeue --noheader --states RUNNING --format %A)
  ((${#running[@]})) || return 0
  job=${running[choice % ${#running[@]}]}
  if [[ $1 == cancel ]]; then user scancel "$job"; else user scontrol requeue "$job"; fi || return 0
  echo "$job $1" >>storm.runs
}

# So that even a short storm has one.
preempt_once() {
  touch storm.calm
  submit --nodes 3 --gres=fpga:board:3 storm-job board:3 none 0 step >>storm.submitted
  wait_for grep -q start storm.runs
  submit -p high --gres=fpga:tenant:1 storm-job tenant:1 none 0 direct >>storm.submitted
  wait_for grep -q 'has been requeued' "$SANDBOX/log/slurmctld.log"
  rm storm.calm
  wait_for has_room 0
}

set_partitions() { for name in fpga high; do scontrol update "partition=$name" "state=$1"; done; }

is_calm() { ! squeue --noheader --format '%T %r' | grep -q -e COMPLETING -e Prolog; }

# calmly COMMAND...: Slurm itself loses the start or the end of a job if a daemon is killed in the
# midst of it. So jobs go on running, but none starts or ends.
calmly() {
  set_partitions down
  touch storm.calm
  for _ in 1 2; do wait_for is_calm && await_saved_state; done
  "$@"
  rm storm.calm
  set_partitions up
}

fail_over() {
  scontrol takeover
  wait_for submit --test-only --wrap true
  for _ in 1 2 3; do submit_one; done
  calmly sandbox restart controller
}

restart_something() {
  local node
  pick node node{1..3}
  audit # A restart would mend the books, and say nothing.
  case $(($1 % 8)) in
    0) sandbox restart controller ;;
    1) reconfigure ;;
    2) sandbox restart "$node/sfpgad" --kill ;;
    3) calmly sandbox restart controller --kill ;;
    4) sandbox restart "$node" ;;
    5) if (($1 % 16 == 5)); then fail_over; else sandbox restart "$node/sfpgad"; fi ;;
    6) calmly sandbox restart "$node" --kill ;;
    7) sandbox restart controller && scontrol update partition=fpga nodes=ALL ;;
  esac
}

# break_something N: each kind in turn, until mend_what_is_due.
break_something() {
  local node unit kinds=(hang wipe-error vanish overheat wipe-hang drain)
  local kind=${kinds[$1 % ${#kinds[@]}]}
  pick node node{1..3}
  pick unit b{0..2} b1r{0..3} b2r{0..2}
  [[ $kind != overheat ]] || unit=${unit%r*}
  if [[ $kind == drain ]]; then sfpga drain "$node" "$unit" --reason storm; else sandbox fault "$node" "$unit" "$kind"; fi
  # Long enough for what hangs to time out.
  echo "$((EPOCHSECONDS + 12)) $node $unit" >>storm.broken
}

mend_what_is_due() {
  local due node unit
  while read -r due node unit <storm.broken && ((due <= EPOCHSECONDS)); do
    sed -i 1d storm.broken
    sandbox fault "$node" "$unit" none
    sfpga resume "$node" "${unit%r*}" || true
  done
}

# has_room N: lets requeued jobs run at once, and succeeds if at most N jobs are left.
has_room() {
  local job start reason left=0 queue
  mend_what_is_due
  (($1 > 0)) || [[ -s storm.broken ]] || sfpga health
  queue=$(SLURM_TIME_FORMAT=%s squeue --noheader --format '%A %S %r') || return
  while read -r job start reason; do
    [[ -z $job ]] || ((++left))
    [[ $reason != BeginTime ]] || ((start < EPOCHSECONDS + 5)) || restart_at_once "$job"
  done <<<"$queue"
  ((left <= $1))
}

# Prints each job that did not end well, or was stopped more often than the storm explains.
killed_jobs() {
  {
    sed -n -e 's/.*preempted JobId=\([0-9]*\) has been requeued.*/\1 preempt/p' \
      -e 's/.*fpga: job \([0-9]*\) is requeued.*/\1 met-fault/p' "$SANDBOX"/log/{slurmctld,backup}.log
    squeue --noheader --states all --format '%A %T'
  } >>storm.runs
  awk 'FILENAME == "storm.submitted" { jobs[$1]; next }
    { n[$1, $2]++ }
    END {
      for (job in jobs) {
        stopped = n[job, "start"] - n[job, "done"]
        explained = n[job, "cancel"] + n[job, "requeue"] + n[job, "preempt"]
        if (stopped > explained || n[job, "failed-step"] > explained) print job
        else if (n[job, "FAILED"] && n[job, "met-fault"] >= 3) print job, "gave-up" >>"storm.gave-up"
        else if (!(n[job, "cancel"] || n[job, "done"] && n[job, "COMPLETED"])) print job
      }
    }' storm.submitted storm.runs
}

assert_nothing_leaked() {
  local holders=() job
  find "$SANDBOX/hardware" -name fault -delete
  sfpga health
  mend_units
  job=$(start_holder --nodes 3 --gres=fpga:board:3)
  finish "$job"
  for ((i = 0; i < STORM_CHANNELS; i++)); do holders+=("$(submit_holder --gres=fpga:tenant:1)"); done
  for job in "${holders[@]}"; do await_holder "$job"; done
  assert_equal "$(for job in "${holders[@]}"; do seen "$job" CHANNEL; done | sort --numeric-sort | xargs)" \
    "$(seq "$STORM_CHANNELS" | xargs)"
  cancel_all
  await_no_channels
  wait_for prints '' find "$SANDBOX"/hardware "$SANDBOX"/state/node*/store -name '*design*'
}

@test "a storm leaves no overlap, no job short of units, no leak and no job lost to a restart or a fault" {
  RANDOM=$SEED
  install --directory --mode 777 locks heard
  install --mode 666 /dev/null storm.runs
  install --mode 666 /dev/null storm.faults
  touch storm.broken storm.gave-up
  for task in {1..400}; do echo "$task" >"k$task.rbf"; done
  preempt_once
  wait_for scontrol create reservation=storm start=now duration=1-0 users=daemon nodes=node3 \
    TRES=cpu=2,gres/fpga:large=1
  touch storm.reserved
  restarts=0 faults=0
  for ((turn = 1; turn <= JOBS; turn++)); do
    wait_for has_room 25
    submit_one
    pick action none{,,,,,,,,,,,,,} cancel requeue
    # shellcheck disable=SC2154 # pick sets it
    [[ $action == none ]] || disturb "$action"
    while ((restarts < turn * RESTARTS / JOBS)); do restart_something $((restarts++)); done
    while ((faults < turn * FAULTS / JOBS)); do break_something $((faults++)); done
  done
  wait_for has_room 0
  wait_for scontrol delete reservation=storm

  killed=$(killed_jobs)
  printf '# seed %s: %s jobs, %s restarts, %s faults;' "$SEED" "$(wc -l <storm.submitted)" "$restarts" "$faults" >&3
  for event in start 'done' cancel requeue preempt met-fault; do
    printf ' %s %s' "$(grep -c " $event\$" storm.runs)" "$event" >&3
  done
  outages=$(cat "$SANDBOX"/log/{slurmctld,backup}.log | grep -c 'leaves service')
  reuses=$(cat "$SANDBOX"/log/sfpgad-*.out | grep -c ' already$')
  echo "; $reuses reuses, $outages outages, $(wc -l <storm.gave-up) jobs failed at their fourth fault" >&3
  assert_equal "faults: $(<storm.faults)" 'faults: '
  assert_equal "killed: $killed" 'killed: '
  assert_equal "strangers: $(find heard -type f -name '*[0-9]' -exec cat {} + |
    awk '$1 "" != $2 "" { print } END { if (!NR) print "no frame at all" }')" 'strangers: '
  assert_nothing_leaked
  for event in cancel requeue preempt; do grep -q "$event" storm.runs || fail "the storm had no $event"; done
  for event in 'shell b' 'load k'; do grep -q " $event" "$SANDBOX/events.log" || fail "the storm had no $event"; done
  grep -q 'for step' "$SANDBOX"/state/history/*/*.jobs
  ((reuses > 0 && (FAULTS == 0 || outages > 0)))
}
