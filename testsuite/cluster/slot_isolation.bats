#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A slot is its job's alone: at its address, by its devices, and also after that job's end.
# shellcheck disable=SC2016,SC2086 # the jobs expand their own variables, and PLACES is a list

# bats file_tags=area:remote-slots

load lib/cluster
load lib/pools

setup_file() {
  start_sandbox --nodes 2 --boards 1 --regions 0 --pool-board 2 --pool-board 1
  PLACES=$(sfpga list --json | jq --raw-output '[.slots[].properties | "\(.address):\(.port)"] | join(" ")')
  export PLACES
}

# What a job with these slots should find at $PLACES.
only() { for slot in net0r0 net0r1 net1r0; do [[ $1 == *$slot* ]] && echo open || echo denied; done | xargs; }
reached_by() { in_job "$1" "./reach.py $PLACES" | xargs; }
own_slots() { in_job "$1" 'printenv SLURM_FPGA_REMOTE_SLOTS'; }

# bats test_tags=confinement
@test "a job reaches its own slot from every node, and nobody else does" {
  job=$(start_obedient -N2 --fpga-remote=lab)
  own=$(own_slots "$job")
  assert_equal "$(reached_by "$job")" "$(only "$own")"
  assert_equal "$(in_job "$job" "srun -N2 sh -c './reach.py $PLACES | xargs'" | uniq)" "$(only "$own")"

  assert_equal "$(other_user srun --quiet ./reach.py $PLACES | xargs)" "$(only none)"
  assert_equal "$(user srun --quiet --gres=fpga:board:1 ./reach.py $PLACES | xargs)" "$(only none)"
  assert_equal "$(as_login user ./reach.py $PLACES | xargs)" "$(only none)"
  assert_equal "$(as_login ./reach.py $PLACES | xargs)" 'open open open'
  neighbour=$(start_obedient --fpga-remote=lab:2)
  assert_equal "$(reached_by "$neighbour")" "$(only "$(own_slots "$neighbour")")"

  reconfigure
  assert_equal "$(reached_by "$job")" "$(only "$own")"
}

@test "a board's other ports are open only to a job that has its whole address" {
  job=$(start_obedient --fpga-remote=lab:3)
  assert_equal "$(in_job "$job" './reach.py 127.0.1.1:9 127.0.1.2:9 127.0.1.9:9' | xargs)" 'denied open open'
  set_pool 'confine: ports'
  reconfigure
  assert_equal "$(other_user srun --quiet ./reach.py $PLACES 127.0.1.1:9 | xargs)" "$(only none) open"
  set_pool 'confine: none'
  reconfigure
  assert_equal "$(other_user srun --quiet ./reach.py $PLACES | xargs)" 'open open open'
  restore_settings
  assert_equal "$(reached_by "$job")" 'open open open'
}

@test "nobody else hears what a board sends" {
  listen='import socket
s = socket.socket(socket.AF_INET, socket.SOCK_DGRAM); s.bind(("127.0.0.1", 0))
print(s.getsockname()[1], flush=True); print(s.recv(99).decode())'
  other_user srun --quiet --unbuffered /usr/bin/python3 -c "$listen" >heard 3>&- &
  wait_for test -s heard
  /usr/bin/python3 -c 'import socket, sys
for source in "127.0.1.2", "127.0.1.9":
    s = socket.socket(socket.AF_INET, socket.SOCK_DGRAM); s.bind((source, 0))
    s.sendto(source.encode(), ("127.0.0.1", int(sys.argv[1])))' "$(head -n 1 heard)"
  wait $!
  assert_equal "$(tail -n 1 heard)" 127.0.1.9
}

@test "slots that cannot be kept apart go to no job until the site says that the board does it" {
  port=$(slot_field net0r0 properties.port)
  edit fpga.yaml "s/^    properties: .*/    properties: {port: $port}/"
  sandbox restart controller
  cause="net0r0 and net0r1 have the same address and the same port $port"
  refused "$cause" --fpga-remote=lab
  run -1 sfpga check
  assert_output --partial "$cause"
  set_pool 'confine: board'
  sandbox restart controller
  user srun --fpga-remote=lab true
}

@test "a node whose filter lacks a slot's address starts no job on it" {
  set_pool 'confine: none'
  for node in node1 node2; do sandbox restart "$node"; done
  run ! user srun --fpga-remote=lab true
  assert_output --partial 'not closed to other jobs'
}

@test "slurmd does not start with an address that it cannot close" {
  edit fpga.yaml 's/address: 127.0.1.2/address: "rack 4"/'
  run ! sandbox restart node1
  assert grep -q "net1r0 of the pool lab: its address 'rack 4' is no IP address" "$SANDBOX/log/slurmd-node1.log"
  run -1 sfpga check --node node1
  assert_output --partial "'rack 4' is no IP address"
}

# start_stray OPTION...: a job whose script ignores SIGTERM, with its slurmstepd killed. Sets JOB and STRAY.
start_stray() {
  rm -f stray
  JOB=$(submit --no-requeue "$@" --wrap 'trap "" TERM; echo $$ $PPID >stray; exec sleep infinity')
  wait_for test -s stray
  local stepd
  read -r STRAY stepd <stray
  kill -KILL "$stepd"
}

@test "a task that outlives its slurmstepd is killed before its slot is free, with or without sfpgad" {
  for away in '' sfpgad-node1; do
    start_stray --nodelist=node1 --fpga-remote=lab:3
    [[ -z $away ]] || kill_daemon "$away"
    scancel "$JOB"
    wait_for prints '' squeue --noheader
    is_gone "$STRAY"
  done
}

@test "a slot is withheld while a process of its last job does not die" {
  hang_folder stuck unkillable
  rm -f stray
  job=$(submit -N2 --no-requeue --fpga-remote=lab:3 --wrap \
    'srun -N1 -n1 -w node2 sh -c "echo \$\$ \$PPID >stray; exec stat stuck/file"; sleep infinity')
  wait_for grep -q asked hung
  read -r task stepd <stray
  kill -KILL "$stepd"
  scancel "$job"
  wait_for prints '' squeue --noheader
  next=$(submit --fpga-remote=lab:3 --wrap true)
  is_waiting_for_slots "$next"
  await_slot net1r0 cleaning
  assert_equal "$(slot_events net1r0)" ''
  end_hang
  await_state "$next" COMPLETED
  is_gone "$task"
}

@test "a slot's device is closed until it is clean, and whoever keeps it open is killed" {
  mkdir -p "$SANDBOX/far"
  # Another node's devices stand in, as they can be opened.
  for slot in net0.0 net0.1; do cp -a "$SANDBOX/dev/node2/b0" "$SANDBOX/far/$slot"; done
  cp -a "$SANDBOX/dev/node2/b0mgmt" "$SANDBOX/far/net1.0"
  set_pool "devices: \"$SANDBOX/far/{board}.{slot}\""
  restart_all
  user sh -c 'exec 3<>../far/net1.0; echo $$ >keeper; exec sleep infinity' 3>&- &
  wait_for test -s keeper
  sandbox fault lab net1 hang
  job=$(submit --nodelist=node1 --fpga-remote=lab:3 --fpga-bitstream=design1 --wrap true)
  wait_for prints '*load hangs' slot_events net1r0
  assert_equal "$(stat --format %a ../far/net1.0)" 0
  sandbox fault lab net1 none
  await_state "$job" COMPLETED
  is_gone "$(<keeper)"
  assert_equal "$(stat --format %a ../far/net1.0)" 666
}
