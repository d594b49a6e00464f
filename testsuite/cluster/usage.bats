#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# sfpga report and sfpga metrics, judged by sacct's times and by what the emulated hardware logged.

# bats file_tags=area:reporting

load lib/cluster

setup_file() {
  start_sandbox --accounting --nodes 1 --board 4 --board u55c:0 --pool-board 2 --load-ms 100
  sacctmgr --immediate add account lab,class
  sacctmgr --immediate add user daemon account=lab
  sacctmgr --immediate add user bin account=class
}

# Each test has a period of its own, which starts in a second that no earlier job has seen.
setup() {
  cd "$WORK" || return
  BEGAN=$((EPOCHSECONDS + 1))
  wait_for is_past "$BEGAN"
}

is_past() { ((EPOCHSECONDS >= $1)); }
report() { other_user sfpga report --start "$(date --date "@$BEGAN" +%FT%T)" "$@"; }
figures() { report --json "${@:2}" | jq --compact-output "$1"; }
await_end() { wait_for prints '+([0-9-])T*' sacct --noheader --parsable2 --allocations --jobs "$1" --format End; }
seconds_of() { sacct --noheader --parsable2 --allocations --jobs "$1" --format ElapsedRaw; }
logged_loads() { awk -v began="$BEGAN" '$1 >= began && $4 == "load"' "$SANDBOX/events.log" | wc -l; }

# run_job USER OPTION...: for a second or more. Gives its id once slurmdbd knows that it has ended.
run_job() {
  local job
  job=$(as "$1" sbatch --parsable "${@:2}" --wrap 'sleep 1') && await_state "$job" COMPLETED &&
    await_end "$job" && echo "$job"
}

@test "report gives hours by user, account and design, and bills a board as its regions" {
  regions=$(seconds_of "$(run_job daemon -A lab --gres=fpga:tenant:2 --fpga-bitstream=design1,design2)")
  board=$(seconds_of "$(run_job bin -A class --gres=fpga:board:2)")
  run_job daemon -A lab
  in_seconds='[.rows[] | [.user, .account, .design, .jobs, (.board_hours, .region_hours | . * 3600 | round)]]'
  assert_equal "$(figures "$in_seconds")" "$(jq --compact-output --null-input "[
    [\"bin\", \"class\", null, 1, 2 * $board, (4 + 1) * $board],
    [\"daemon\", \"lab\", \"design1\", 1, 0, $regions], [\"daemon\", \"lab\", \"design2\", 1, 0, $regions]]")"
  assert_equal "$(figures '[.rows[] | [.account, has("user"), .jobs]] + [.total.jobs]' --by account)" \
    '[["class",false,1],["lab",false,1],2]'
  assert_equal "$(figures '[.rows[].user] | unique' --user bin) $(figures '[.rows[].user] | unique' -A LAB)" '["bin"] ["daemon"]'
  assert_equal "$(figures .rows --account none)" '[]'
  # These are the cluster's first jobs.
  assert_equal "$(sfpga report --json --end "$(date --date "@$BEGAN" +%FT%T)" | jq -c '[.rows, (.end - .start) / 86400]')" '[[],30]'
}

@test "with the weights of sfpga config, Slurm too bills a board as its regions together" {
  scontrol update partitionname=fpga "TRESBillingWeights=$(sfpga config --json | jq --raw-output .billing_weights)"
  for request in tenant:4 board:1 tenant:1; do
    job=$(run_job daemon "--gres=fpga:$request")
    billed+=("$(sacct --noheader --parsable2 --allocations --jobs "$job" --format AllocTRES | grep -o 'billing=[0-9]*')")
  done
  assert_equal "${billed[*]}" 'billing=4 billing=4 billing=1'
}

@test "report counts the loads that were done, skipped, and asked for in a job" {
  run_job daemon --gres=fpga:tenant:1 --fpga-bitstream=design3
  await_unit node1 b0 free
  run_job daemon --gres=fpga:tenant:1 --fpga-bitstream=design3
  job=$(submit --gres=fpga:u55c:1 --wrap 'sfpga load design4 && sfpga load design4')
  await_end "$job"
  run_job daemon --fpga-remote=lab:2 --fpga-bitstream=design5
  assert_equal "$(figures '[.rows[] | [.design, .loads, .skipped_loads, .load_seconds > 0]]' --by design)" \
    '[["design3",1,1,true],["design4",2,0,true],["design5",2,0,true]]'
  assert_equal "$(figures .total.loads)" "$(logged_loads)"
  # The node's own boards sleep for --load-ms in each.
  assert_equal "$(figures '[.rows[:2][] | .load_seconds >= .loads * 0.1]' --by design)" '[true,true]'
}

@test "report has a job that still runs, and each run of one that was requeued" {
  job=$(start_holder --gres=fpga:u55c:1 --fpga-bitstream=design6 --fpga-reload)
  wait_for prints '\[1,1]' figures '[.total.jobs, .total.loads]'
  rm "holding.$job"
  scontrol requeue "$job"
  restart_at_once "$job"
  wait_for prints '\[2,2]' figures '[.total.jobs, .total.loads]'
  assert_equal "$(logged_loads)" 2
}

@test "the table and the CSV have the figures of the JSON" {
  echo mine >./-x.rbf
  run_job daemon -A lab --gres=fpga:u55c:1 --fpga-bitstream=./-x.rbf
  wait_for prints 0 figures .total.jobs_without_energy
  run -0 report --csv
  assert_line --index 0 user,account,design,jobs,board_hours,region_hours,loads,skipped_loads,load_seconds,energy_joules,jobs_without_energy
  assert_line --index 1 --regexp '^daemon,lab,[^-=]'
  assert_equal "$(cut -d , -f 4- <<<"${lines[1]}" | jq --raw-input --compact-output 'split(",") | map(tonumber)')" \
    "$(figures '[.total[]]')"
  run -0 report --by user
  assert_line --index 1 --regexp '^USER +JOBS +BOARD_HOURS +REGION_HOURS +LOADS +SKIPPED_LOADS +LOAD_SECONDS +ENERGY_JOULES +JOBS_WITHOUT_ENERGY$'
  assert_line --index 2 --regexp '^daemon +1 +0\.00 +0\.00 +1 +0( +[0-9]+\.[0-9]{2}){2} +0$'
  assert_line --index 3 --regexp '^total +1 '
  # Over several of its questions to slurmdbd, too.
  assert_equal "$(other_user sfpga report --json --start now-100days | jq '[.rows[] | select(.design // "" | endswith("x.rbf")).jobs] | add')" 1
}

@test "report names what is wrong with a request" {
  run -1 other_user sfpga report --start someday
  assert_output --partial "--start: 'someday' is not a time"
  run -1 other_user sfpga report --start 2026-02-01 --end 2026-01-01
  assert_output --partial 'is empty'
  run -1 report --user no-such-user
  assert_output --partial "there is no user 'no-such-user'"
  run -2 report --by rack
  run -2 report --csv --json
  run -1 sh -c 'sfpga report >/dev/full'
  assert_output --partial 'cannot write the output'
  kill_daemon slurmdbd
  run -1 report
  sandbox restart slurmdbd
  assert_output --partial 'cannot get the jobs from slurmdbd'
}

@test "report keeps to slurmdbd's PrivateData" {
  run_job daemon -A lab --gres=fpga:tenant:1
  run_job bin -A class --gres=fpga:tenant:1
  append slurmdbd.conf PrivateData=jobs
  sandbox restart slurmdbd
  run -0 figures '[.rows[].user]'
  sed -i /PrivateData/d "$SANDBOX/etc/slurmdbd.conf"
  sandbox restart slurmdbd
  assert_output '["bin"]'
}

@test "report says that it lacks the running jobs that slurmctld keeps private" {
  append slurm.conf PrivateData=jobs
  reconfigure
  start_holder --gres=fpga:tenant:1
  wait_for prints "*other users' running jobs are left out*" sh -c \
    'setpriv --reuid bin --regid bin --clear-groups sfpga report 2>&1'
}

# metric NAME LABEL...: the value that any user is told.
metric() {
  local label found
  found=$(other_user sfpga metrics | grep "^sfpga_$1[{ ]")
  for label in "${@:2}"; do found=$(grep -F "${label%%=*}=\"${label#*=}\"" <<<"$found"); done
  echo "${found##* }"
}

@test "metrics has states, sensors, loads and failures" {
  set_site 'metrics_interval: 1'
  probe_often
  sandbox restart node1/sfpgad
  job=$(start_holder --gres=fpga:u55c:1 --fpga-bitstream=design7)
  assert_equal "$(metric unit_state unit=b1 state=used) $(metric unit_state unit=b1 state=free) $(metric channels_free)" '1 0 2047'
  wait_for prints 1 metric loads_total board=b1
  wait_for prints 37.5 metric power_watts board=b1
  assert_equal "$(metric temperature_celsius board=b1) $(metric failures_total board=b1 kind=load)" '45 0'
  assert_equal "$(jq "$(metric load_seconds_total board=b1) >= 0.1" --null-input)" true
  finish "$job"
  await_unit node1 b1 free
  run_job daemon --gres=fpga:u55c:1 --fpga-bitstream=design7
  wait_for prints 1 metric skipped_loads_total board=b1

  write_bad_design
  await_state "$(submit --gres=fpga:u55c:1 --fpga-bitstream=bad.rbf --wrap true)" FAILED
  wait_for prints 1 metric failures_total board=b1 kind=load
  sandbox fault node1 b1 overheat
  wait_for prints 110 metric temperature_celsius board=b1
  wait_for prints 1 metric failures_total board=b1 kind=fault
  wait_for prints 1 metric unit_state unit=b1 state=unhealthy
  sandbox fault node1 b1 wipe-error
  await_unit node1 b1 free
  run_job daemon --gres=fpga:u55c:1
  wait_for prints '[1-9]' metric failures_total board=b1 kind=cleaning
  assert_equal "$(metric loads_total board=b1) $(metric loads_total board=b0)" '2 0'
}

@test "metrics has a pool's slots and loads, in a text that Prometheus's own parser reads" {
  set_site 'metrics_interval: 1'
  sandbox restart node1/sfpgad
  start_holder --fpga-remote=lab:2 --fpga-bitstream=design9
  wait_for prints 2 metric loads_total pool=lab board=net0
  assert_equal "$(metric slot_state slot=net0r1 state=used)" 1
  sed -E 's/^  emulated1:/  '"'"'a "b" \\c'"'"':/; s/model: emulated1/model: '"'"'a "b" \\c'"'"'/' "$SANDBOX/etc/fpga.yaml" >odd.yaml
  other_user sfpga metrics --config odd.yaml >metrics.prom
  run -0 /usr/bin/python3 -c '
from prometheus_client.parser import text_string_to_metric_families as parse
for family in parse(open("metrics.prom").read()):
    print(family.name, family.type, len(family.samples), family.samples[-1].labels.get("model"))'
  assert_line 'sfpga_unit_state gauge 42 a "b" \c'
  assert_line 'sfpga_failures counter 9 net'
  assert_equal "${#lines[@]}" 12
  assert_equal "$(other_user sfpga metrics --json | jq '.metrics | length')" "$(grep -vc '^#' metrics.prom)"
}

@test "with metrics_interval 0 a node takes its readings back, and states remain" {
  set_site 'metrics_interval: 1'
  sandbox restart node1/sfpgad
  wait_for prints 45 metric temperature_celsius board=b0
  set_site 'metrics_interval: 0'
  sandbox restart node1/sfpgad
  wait_for prints '!(*readings*)' scontrol show node node1
  run -0 other_user sfpga metrics
  assert_line --partial 'sfpga_unit_state{node="node1",unit="b0",kind="board",model="emulated",state="free"}'
  refute_output --partial temperature
}
