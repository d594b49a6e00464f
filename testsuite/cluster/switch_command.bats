#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The command fabric: what a site's program is asked, and what follows when it fails or hangs.
# shellcheck disable=SC2016 # the jobs and the program expand their own variables

# bats file_tags=area:networking

load lib/cluster

# It logs each request, fails while fail.OPERATION.NODE exists, and waits while hang.OPERATION.NODE does.
setup_file() {
  start_sandbox --regions 2 --channels 1
  cat >"$SANDBOX/etc/switch" <<'END'
#!/bin/bash
request=$(cat)
cd "$(jq -r .settings.folder <<<"$request")" || exit
what=$(jq -r '.operation + "." + .node' <<<"$request")
echo "$request" >>requests
(
  echo "$BASHPID" >"child.$what"
  while [[ -e hang.$what ]]; do sleep 0.1; done
)
[[ ! -e fail.$what ]] || exec echo '{"error": "port 7 does not answer"}'
echo "$what" >>finished
END
  chmod 755 "$SANDBOX/etc/switch"
  edit fpga.yaml "/^  bridge:/,/trunk:/c\\  command: {program: $SANDBOX/etc/switch, settings: {folder: $WORK}}"
  keep_settings
}

setup() {
  cd "$WORK" || return
  rm -f ran
  : >requests
  : >finished
}

teardown() {
  rm -f fail.* hang.*
  end_test
}

channel_on() { user srun --quiet -w "$1" --gres=fpga:board:1 printenv SLURM_FPGA_CHANNEL; }
tries() { grep -c "\"node\":\"$1\",\"operation\":\"disconnect\"" requests; }
has_tried() { (($(tries "$1") >= $2)); }

@test "each node's program gets the job's ports and links, before the job and after it" {
  job=$(submit --wait --nodes 2 --gres=fpga:board:1 --fpga-links=n00:acl0:ch0-n01:acl0:ch1,n01:acl0:ch0-eth --wrap 'sort finished >seen')
  assert_equal "$(xargs <seen)" 'connect.node1 connect.node2'
  wait_for prints 2 grep -c disconnect finished
  port() { echo "{\"address\":\"0000:3b:00.0\",\"local\":$1,\"node\":\"$2\",\"port\":$3,\"unit\":\"b0\"}"; }
  ports="$(port false node1 0),$(port false node1 1),$(port true node2 0),$(port true node2 1)"
  links="{\"from\":$(port false node1 0),\"to\":$(port true node2 1)},{\"from\":$(port true node2 0),\"to\":null}"
  for operation in connect disconnect; do
    assert_equal "$(jq -cS "select(.node == \"node2\" and .operation == \"$operation\")" requests)" \
      "{\"channel\":1,\"job\":$job,\"links\":[$links],\"node\":\"node2\",\"operation\":\"$operation\",\"ports\":[$ports],\"settings\":{\"folder\":\"$WORK\"},\"version\":1}"
  done
}

@test "no task starts on any node until the last is linked, under sbatch, salloc and srun" {
  for client in 'sbatch --wait --wrap' 'salloc sh -c' 'srun sh -c'; do
    touch hang.connect.node2
    : >finished
    read -r command options <<<"$client"
    # shellcheck disable=SC2086 # a list
    user "$command" --nodes 2 --gres=fpga:board:1 --fpga-links=ring $options 'sort finished >>ran' &>/dev/null 3>&- &
    wait_for prints connect.node1 cat finished
    wait_for prints '*"preparing":1*' scontrol show jobs
    assert [ ! -e ran ]
    rm hang.*
    wait $!
    assert_equal "$command: $(sort -u ran | xargs)" "$command: connect.node1 connect.node2"
    rm ran
    wait_for prints 2 grep -c disconnect finished
  done
}

@test "a node that cannot be linked fails the job everywhere, and every node is disconnected" {
  touch fail.connect.node2
  job=$(submit --nodes 2 --gres=fpga:board:1 --wrap 'touch ran')
  await_state "$job" FAILED
  grep "node2: cannot connect channel 1: .* says 'port 7 does not answer'" "slurm-$job.out"
  wait_for prints 'disconnect.node1 disconnect.node2' eval 'grep disconnect finished | sort | xargs'
  assert [ ! -e ran ]
}

@test "a program that hangs times out" {
  edit fpga.yaml 's/^fabric:/&\n  timeout: 2/'
  sandbox restart node1/sfpgad
  touch hang.connect.node1
  run ! channel_on node1
  assert_output --partial 'cannot connect channel 1: it did not finish within 2 s'
  wait_for is_gone "$(<child.connect.node1)"
  mv hang.{,dis}connect.node1
  channel_on node1
  await_unit node1 b0 unhealthy
  assert_regex "$(unit_field node1 b0 reason)" 'cannot be taken down: it did not finish within 2 s'
}

@test "a channel is withheld if sfpgad dies in its teardown" {
  job=$(start_holder -w node1 --gres=fpga:board:1)
  touch hang.disconnect.node1 "end.$job"
  wait_for has_tried node1 1
  kill_daemon sfpgad-node1
  assert_equal "$(channel_on node2)" 2
  rm hang.*
  sandbox restart node1/sfpgad
}

@test "of two rewirings at once the later one holds" {
  job=$(start_obedient --nodes 2 --gres=fpga:board:1)
  touch hang.disconnect.node1
  in_job "$job" 'sfpga links set ring &>first & echo $! >first.pid'
  wait_for has_tried node1 1
  kill -STOP "$(<first.pid)"
  rm hang.*
  in_job "$job" 'sfpga links set pair'
  kill -CONT "$(<first.pid)"
  wait_for is_gone "$(<first.pid)"
  grep 'has begun meanwhile; the links are as that one makes them' first
  assert_equal "$(tail -n 2 requests | jq -c '[.operation, .links[].to.port]' | uniq)" '["connect",0,1]'
  assert_equal "$(sfpga links show "$job" | xargs)" 'node1:b0:ch0-node2:b0:ch0 node1:b0:ch1-node2:b0:ch1'
}

@test "a job that is cancelled while it is being linked is disconnected afterwards" {
  touch hang.connect.node1
  job=$(submit -w node1 --gres=fpga:board:1 --wrap true)
  wait_for test -s requests
  scancel "$job"
  await_state "$job" CANCELLED
  assert_equal "$(channel_on node2)" 2
  rm hang.*
  wait_for prints 'connect.node1 disconnect.node1' eval 'grep node1 finished | xargs'
}

@test "after a failed teardown the channel and the unit go to nobody, through restarts, until a retry works" {
  touch fail.disconnect.node1
  assert_equal "$(channel_on node1) $(channel_on node2)" '1 2'
  await_unit node1 b0 unhealthy
  assert_regex "$(unit_field node1 b0 reason)" "^channel 1 cannot be taken down: .*port 7 does not answer"
  wait_for has_tried node1 3
  for restart in controller 'node1 --reboot'; do
    # shellcheck disable=SC2086 # a list
    sandbox restart $restart
    resume_nodes
    assert_equal "$restart: $(channel_on node2)" "$restart: 2"
  done
  assert_equal "$(user sfpga list --json | jq -c .withheld_channels)" '[{"channel":1,"nodes":["node1"]}]'
  rm fail.*
  run -0 sfpga resume node1 b0
  wait_for prints 1 channel_on node2 # slurmctld looks at the nodes only now and then.
}

@test "with every channel withheld a job is requeued, and runs once one is clean" {
  edit fpga.yaml "s|^fabric:|&\n  device: {driver: absent, gres: widget}|"
  edit slurm.conf 's/^GresTypes=.*/&,widget/; /^NodeName=node2/s/$/,widget:1/'
  restart_all
  resume_nodes
  touch fail.disconnect.node1
  assert_equal "$(channel_on node1) $(channel_on node1)" '1 2'
  waiting=()
  for gres in fpga:board:1 widget:1; do
    waiting+=("$(submit -w node2 "--gres=$gres" --wrap true)")
    wait_for prints '[1-9]*' restarts_of "${waiting[-1]}"
  done
  rm fail.*
  for job in "${waiting[@]}"; do await_state "$job" COMPLETED; done
}

@test "a slow teardown does not idle the node, and the unit's next job waits for it" {
  touch hang.disconnect.node1
  assert_equal "$(channel_on node1)" 1
  job=$(submit -w node1 --gres=fpga:board:1 --fpga-bitstream=design1 --wrap 'cp finished ran')
  wait_for tasks_wait 1
  user srun -w node1 true
  run ! grep 'load design1' "$SANDBOX/events.log"
  rm hang.*
  await_state "$job" COMPLETED
  assert_equal "$(xargs <ran)" 'connect.node1 disconnect.node1 connect.node1'
}

@test "a record that is damaged still has its channel disconnected" {
  job=$(start_holder -w node1 --gres=fpga:board:1)
  kill_daemon sfpgad-node1
  finish "$job"
  truncate --size 9 "$SANDBOX"/state/node1/channels/*
  sandbox restart node1/sfpgad
  wait_for grep disconnect finished
  assert_equal "$(jq -c 'select(.operation == "disconnect") | [.channel, .job, .ports]' requests)" "[1,$job,[]]"
}

@test "rewiring disconnects the old links on every node before it connects any new one" {
  job=$(start_obedient --nodes 2 --gres=fpga:board:1 --fpga-links=n00:acl0:ch0-n01:acl0:ch0)
  : >requests
  in_job "$job" 'sfpga links set ring'
  assert_equal "$(jq -r '"\(.operation):\(.links | length)"' requests | xargs)" 'disconnect:1 disconnect:1 connect:2 connect:2'
  touch fail.connect.node2
  run -1 in_job "$job" 'sfpga links set pair'
  assert_output --partial 'so the job has none'
  assert_equal "$(tail -n 2 finished | sort | xargs) $(sfpga links show "$job")" 'disconnect.node1 disconnect.node2 '
}
