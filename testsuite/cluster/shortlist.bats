#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# On a large cluster backfill tests a few nodes first, and finds the same starts as among all.
# The nodes run no slurmd, so their jobs never end.

# bats file_tags=area:scheduler

load lib/cluster

setup_file() { export SOON=$((EPOCHSECONDS + 3600)); }
teardown_file() { :; }
setup() { :; }

teardown() {
  [[ -n ${BATS_TEST_COMPLETED-} ]] || show_cluster
  take_down
}

take_down() { sfpga-sandbox down "$SANDBOX" && rm -rf "$SANDBOX" "${BATS_FILE_TMPDIR:?}/etc"; }

starts() { squeue --noheader --start --sort i --format %S; }
all_are_planned() { [[ $(starts) != *N/A* ]]; }

# occupy NODE MINUTES OPTION...: until so long after SOON.
occupy() { echo "$(submit -w "node$1" --time 900 "${@:3}" --wrap true) $((SOON + $2 * 60))"; }

# plan [SED-SCRIPT]: fills a new cluster, with that change to slurm.conf, and has backfill plan five jobs.
plan() {
  local node job end request
  start_sandbox --no-slurmd --nodes 60 --boards 1 --regions 2 --set JobSubmitPlugins=fpga \
    --set SchedulerParameters=sched_interval=1,bf_interval=1,bf_window_linear=30,bf_resolution=1
  cd "$WORK" || return
  [[ -z ${1-} ]] || { edit slurm.conf "$1" && sandbox restart controller; }
  # The nodes whose regions are free first have their CPUs taken for longest.
  for node in {1..60}; do
    occupy "$node" $((3 * (node * 7 % 60))) --gres=fpga:tenant:2
    ((node * 7 % 60 > 24)) || occupy "$node" 400 --cpus-per-task 12
  done >ends
  wait_for prints '' squeue --noheader --states PENDING
  while read -r job end; do echo "update job=$job endtime=$(date --date "@$end" +%FT%T)"; done <ends | scontrol >/dev/null
  for request in '--gres=fpga:tenant:1' '--gres=fpga:board:1 --nodes 3' '--gres=fpga:board:1 --cpus-per-task 8' \
    '--gres=fpga:tenant:2 --nodes 30' '--gres=fpga:tenant:1 --ntasks 40'; do
    # shellcheck disable=SC2086 # it has several words
    submit --time 600 $request --wrap true
  done >/dev/null
  wait_for all_are_planned
}

@test "the expected starts are those of cons_tres alone, whether units or CPUs are scarce" {
  plan
  with_plugin=$(starts)
  assert_equal "${with_plugin%%$'\n'*}" "$(date --date "@$SOON" +%FT%T)"
  take_down
  plan 's/^PluginDir=[^:]*:/PluginDir=/'
  assert_equal "$(starts)" "$with_plugin"
}
