#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Random jobs with cancels, requeues, preemptions, hardware faults and daemons that are killed without
# warning. The storm itself is in the folder storm; see doc/development.md.

# bats file_tags=area:recovery,long

load lib/cluster
load lib/frames

JOBS=${SFPGA_STORM_JOBS:-126}
NODES=${SFPGA_STORM_NODES:-3}
CHANNELS=$((5 * NODES))

# Slurm keeps no job for long, so that its memory shows what we keep.
common_options() {
  printf '%s\n' --nodes "$NODES" --board u55c:0 --board 4 --board small,small,large --backup --accounting \
    --load-ms 30 --set={KillWait=30,MinJobAge=10,PreemptMode=REQUEUE,PreemptType=preempt/partition_prio} \
    --set 'PartitionName=high Nodes=ALL PriorityTier=2'
}

setup_file() {
  local options
  mapfile -t options < <(common_options)
  if [[ -n ${SFPGA_STORM_STOCK-} ]]; then
    start_sandbox --stock "${options[@]}" --set Licenses=slot:5
    prepare_storm
    export STOCK=$SANDBOX
  fi
  start_sandbox "${options[@]}" --shells a,b --channels "$CHANNELS" --pool-board 2 --pool-board 3
  # Only the third board differs from the defaults, so that some hangs time out and some designs expire.
  edit fpga.yaml 's/^  emulated2:/&\n    load_timeout: 8\n    clean_timeout: 8\n    probe_interval: 2\n    keep_design: 15/'
  # Without it the storm's exclusive jobs would have no FPGAs.
  set_site 'exclusive_takes_boards: true'
  prepare_storm
}

prepare_storm() {
  cd "$WORK" || return
  install --mode 666 /dev/null "$SANDBOX/log/completions"
  append slurm.conf JobCompType=jobcomp/filetxt "JobCompLoc=$SANDBOX/log/completions"
  rm -r "${BATS_FILE_TMPDIR:?}/etc"
  cp -a "$SANDBOX/etc" "$BATS_FILE_TMPDIR"
  sandbox restart backup
  if [[ -e $SANDBOX/etc/fpga.yaml ]]; then restart_all; else reconfigure; fi
  install --directory --mode 777 locks heard out
  for file in storm.{done,uses,faults,turn,blows}; do install --mode 666 /dev/null "$file"; done
  for task in {1..400}; do echo "$task" >"k$task.rbf"; done
}

teardown_file() {
  for dir in "$SANDBOX" ${STOCK:+"$STOCK"}; do
    sfpga-sandbox down "$dir"
    [[ -n ${SFPGA_TEST_KEEP-} ]] || rm -rf "$dir"
  done
}

# reserve SANDBOX
reserve() {
  SLURM_CONF=$1/etc/slurm.conf wait_for scontrol create reservation=storm start=now duration=1-0 users=daemon \
    nodes=node3 TRES=cpu=2,gres/fpga:large=1
  wait_for grep -q storm "$1/state/slurmctld/resv_state"
}

assert_nothing_leaked() {
  local holders=() job
  wait_for scontrol delete reservation=storm
  sfpga health
  assert_equal "$(sfpga list --json | jq -c '.units[] | select(.state == "offline")')" ''
  mend_units
  job=$(start_holder --nodes "$NODES" --gres=fpga:board:3 --fpga-remote=lab:5)
  finish "$job"
  for ((i = 0; i < CHANNELS; i++)); do holders+=("$(submit_holder --gres=fpga:tenant:1)"); done
  for job in "${holders[@]}"; do await_holder "$job"; done
  assert_equal "$(for job in "${holders[@]}"; do seen "$job" CHANNEL; done | sort --numeric-sort | xargs)" \
    "$(seq "$CHANNELS" | xargs)"
  cancel_all
  await_no_channels
  wait_for prints '' find "$SANDBOX"/hardware "$SANDBOX"/state/node*/store -name '*design*'
}

@test "a storm leaves no overlap, no unclean unit and no leak, and loses no job without a cause" {
  for dir in "$SANDBOX" ${STOCK:+"$STOCK"}; do reserve "$dir"; done
  run /usr/bin/python3 -B "$BATS_TEST_DIRNAME/storm/main.py" --jobs "$JOBS" --seed "${SFPGA_STORM_SEED:-1}" \
    --restarts "${SFPGA_STORM_RESTARTS:-12}" --faults "${SFPGA_STORM_FAULTS:-12}" "$SANDBOX" ${STOCK:+"$STOCK"}
  printf '# %s\n' "${lines[@]}" >&3
  verdict=$status
  assert_only_licences_were_miscounted
  assert_nothing_leaked
  assert_equal "$verdict" 0
  for event in 'shell b' 'load k' 'net.r. scrub'; do grep -q " $event" "$SANDBOX/events.log" || fail "the storm had no $event"; done
  grep -q 'for step' "$SANDBOX"/state/history/*/*.jobs
  grep -q ' killed node' storm.blows
}
