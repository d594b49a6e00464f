#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# sfpga top, in a pipe and on a terminal of tmux, and what Prometheus and Grafana get.

# bats file_tags=area:reporting

load lib/cluster

setup_file() {
  start_sandbox --nodes 2 --board 16 --board 16 --board 4 --metrics-interval 1 --ports 0 \
    --set 'PartitionName=second Nodes=node2'
}

teardown() {
  term kill-server 2>/dev/null || true
  end_test
}

MONITORING=$BATS_TEST_DIRNAME/../../etc/monitoring

term() { tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&-; }
screen() { term capture-pane -p "$@"; }

# watch COMMAND: as a user, on a terminal of 80 by 24. Afterwards the shell says how it ended.
watch() {
  term new-session -d -x 80 -y 24 bash -c "trap : INT; before=\$(stty -g)
    setpriv --reuid bin --regid bin --clear-groups $1
    echo \"ended with \$?, \$([ \$(stty -g) = \$before ] && echo restored)\"; read"
  wait_for prints '*q ends*' screen
}

@test "one frame has units, sensors, jobs and waits in 80 columns, and can be filtered" {
  job=$(start_holder -w node1 --gres=fpga:board:1 --fpga-bitstream=design1)
  unit=$(units_of "$job")
  waiter=$(submit -w node1 --gres=fpga:board:3 --wrap true)
  await_pending "$waiter"
  wait_for prints '*37.5W*' other_user sfpga top
  run -0 other_user sfpga top --once
  assert_line --regexp "^node1 +$unit +used +$job +daemon +design1 +\[\|+ *\] +45C +37\.5W\$"
  assert_line --regexp "^$waiter +daemon +board:3 +no node that it can use has more than 2 free\$"
  assert_equal "$(awk 'length > 80 || /\033/' <<<"$output")" ''
  rows() { other_user sfpga top --json "$@" | jq --compact-output '[([.units[].node] | unique), (.units, .waiting | length)]'; }
  assert_equal "$(rows) $(rows --user daemon) $(rows -u bin)" '[["node1","node2"],78,1] [["node1"],1,1] [[],0,0]'
  assert_equal "$(rows --node node2) $(rows --partition second)" '[["node2"],39,0] [["node2"],39,0]'
  run -1 sfpga top --partition secnd
  assert_output --partial "did you mean 'second'"
}

@test "the live view follows jobs, a resize and the keys, and Ctrl-C gives the terminal back" {
  watch 'sfpga top --interval 1'
  assert_regex "$(screen -e)" $'\e\[32mfree'
  job=$(start_holder -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design2)
  wait_for prints '*1 of 72 used*' screen
  term resize-window -x 120 -y 50
  wait_for prints '*1 to 47 of 78*' screen
  assert_equal "$(screen | awk '/^NODE/ { print (length > 100) }')" 1
  term send-keys End
  wait_for prints '*32 to 78 of 78*' screen
  term send-keys C-c
  wait_for prints 'ended with 0, restored*' screen
}

@test "the live view honours NO_COLOR, and outlasts slurmctld" {
  watch 'env NO_COLOR=1 sfpga top --interval 1'
  refute_regex "$(screen -e)" $'\e\[3[0-7]m'
  await_saved_state
  kill_daemon slurmctld
  wait_for prints '*cannot get the*' screen || true
  screen >seen
  sandbox restart controller
  assert_regex "$(<seen)" 'cannot get the'
  wait_for prints '*q ends*' screen
  term send-keys q
  wait_for prints 'ended with 0, restored*' screen
}

@test "the live view asks one question in each turn" {
  watch "strace -f -ttt -e trace=connect -o $WORK/calls sfpga top --interval 1"
  questions() { awk '/AF_INET/ && /127\.0\.0\.1/ { print $2 }' calls | tail -n +6; }
  wait_for prints '@([5-9]|??)' eval 'questions | wc -l'
  # n turns take at least n - 1 seconds, however slow the machine is.
  assert_equal "$(questions | awk 'NR == 1 { first = $1 } END { print (NR <= $1 - first + 2) }')" 1
}

@test "no design and no reason can send an escape code" {
  printf x >$'\e[2J\e]0;x\a.rbf'
  start_holder -w node1 --gres=fpga:board:1 --fpga-bitstream=$'./\e[2J\e]0;x\a.rbf'
  sfpga drain node2 b0 --reason $'\e[2J\x9b'
  run -0 sfpga top
  assert_line --regexp 'used .*2J'
  assert_equal "$(LC_ALL=C grep -c '[^ -~]' <<<"$output")" 0
}

@test "under PrivateData=jobs, top names no other user's job, and list has all units of a large node" {
  append slurm.conf PrivateData=jobs
  reconfigure
  # Every second unit, so that Slurm's list of them has no ranges and is cut short.
  sfpga drain node1 b{0,1}r{1,3,5,7,9,11,13,15} --reason test
  start_holder -w node1 --gres=fpga:tenant:20
  wait_for prints 20 eval 'other_user sfpga list --json 2>&1 | jq "[.units[] | select(.state == \"used\")] | length"'
  run -0 other_user sfpga top
  assert_line --partial '20 of 72 used'
  refute_output --partial daemon
}

@test "status knows of reservations and of counts in a constraint" {
  scontrol create reservation=soon start=now+600 duration=60 users=root nodes=node2
  holder=$(start_holder -w node1 --gres=fpga:board:3 --time 5)
  job=$(submit --gres=fpga:board:1 --time 30 --wrap true)
  wait_for prints '*none is free on a node that it can use, since others are reserved*' sfpga status "$job"
  scancel "$job"
  scontrol delete reservation=soon
  scontrol update nodename=node1 availablefeatures=fast activefeatures=fast
  job=$(submit --gres=fpga:board:1 -C 'fast*1' --wrap true)
  wait_for prints '*it needs 1 node with fast, and enough are free on 0*' sfpga status "$job"
  scancel "$job" "$holder"
}

@test "srun says on a terminal that a long load goes on" {
  sandbox fault node1 b2 hang
  term new-session -d srun -w node1 --gres=fpga:board:3 --fpga-bitstream=design3 sleep 600
  wait_for prints '*node1 is still preparing the FPGAs*' screen -J
}

@test "promtool takes the metrics, the alert rules and the dashboard's queries" {
  wait_for prints '*sfpga_energy_joules_total{*' sfpga metrics
  sfpga metrics >metrics.prom
  promtool check metrics <metrics.prom
  jq '{groups: [{name: "dashboard", rules: [.panels[] | {record: "panel:\(.id)", expr: .targets[].expr}]}]}' \
    "$MONITORING/dashboard.json" >dashboard.yaml
  promtool check rules "$MONITORING/alerts.yaml" dashboard.yaml
  # This cluster has no pool, and so no slots.
  unknown=$(grep -ohE 'sfpga_[a-z_]+' "$MONITORING"/* | sort -u | grep -vxFf <(sed -n 's/^# TYPE \([^ ]*\).*/\1/p' metrics.prom))
  assert_equal "$unknown" sfpga_slot_state

  cat >alert-test.yaml <<END
rule_files: [$MONITORING/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: '$(grep -om 1 '^sfpga_unit_state{.*unhealthy"}' metrics.prom)', values: 0 1+0x10}
    alert_rule_test:
      - {eval_time: 3m, alertname: FpgaUnitUnhealthy}
      - eval_time: 8m
        alertname: FpgaUnitUnhealthy
        exp_alerts:
          - exp_labels: {severity: warning, node: node1, unit: b0, kind: board, model: emulated, state: unhealthy}
            exp_annotations: {summary: node1 b0 has a fault; see sfpga history}
END
  promtool test rules alert-test.yaml
}
