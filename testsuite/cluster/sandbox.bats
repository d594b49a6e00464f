#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The sandbox itself.

# bats file_tags=area:tools,long

load lib/cluster

setup_file() { start_sandbox --nodes 1 --accounting; }

# Every process that was given the folder, in its arguments or its environment.
processes_of() {
  grep --files-with-matches --no-messages --fixed-strings "$1/" /proc/[0-9]*/{environ,cmdline} |
    cut -d / -f 3 | sort -u | while read -r pid; do ps --no-headers --format pid,args "$pid"; done
}

@test "a second sandbox runs beside the first, and down leaves nothing of it" {
  job=$(start_holder --gres=fpga:tenant:1)
  second=$SANDBOX/second
  sfpga-sandbox up "$second" --nodes 1 --boards 1 --regions 0 --accounting
  cgroup=$(grep -om 1 'sfpga-sandbox-[0-9a-f]*' "/proc/$(<"$second/run/slurmctld.pid")/cgroup")
  (
    trap 'sfpga-sandbox down "$second"' EXIT
    cp probe hold "$second/work"
    use_sandbox "$second"
    setup
    other=$(start_holder --gres=fpga:1)
    assert_equal "$(seen "$other" opened)" b0
    scontrol suspend "$other"
  )
  wait_for prints '' processes_of "$second"
  run find /sys/fs/cgroup -maxdepth 2 -name "$cgroup"
  assert_output ''
  assert [ ! -e "$second/dev" ]
  probe_again "$job"
  assert_equal "$(seen "$job" opened)" b0r0
}

# uids_of DAEMON: the real, effective, saved and file system uid of each of its threads.
uids_of() { sed -n 's/^Uid://p' "/proc/$(<"$SANDBOX/run/$1.pid")"/task/*/status | xargs --max-args 1 | sort -u; }

@test "slurmctld and slurmdbd run as an unprivileged SlurmUser, also after a restart" {
  slurm_user=$(scontrol show config | sed -n 's/^SlurmUser .*(\([0-9]*\))$/\1/p')
  for event in true 'sandbox restart slurmdbd' 'sandbox restart controller'; do
    $event
    for daemon in slurmctld slurmdbd; do
      assert_equal "$(<"/proc/$(<"$SANDBOX/run/$daemon.pid")/comm")" "$daemon"
      assert_not_equal "$daemon $(uids_of "$daemon")" "$daemon 0"
      assert_equal "$daemon $(uids_of "$daemon")" "$daemon $slurm_user"
    done
  done
}

@test "restart stops a slurmd that is about to reconfigure" {
  # slurmd heeds no signal while it waits for this prolog. If the signal comes before that wait has
  # begun, slurmd ends in order, for which the prolog has to end.
  install /dev/stdin "$SANDBOX/etc/prolog" <<END
#!/bin/sh
stops() { grep -c 'Caught SIGTERM' $SANDBOX/log/slurmd-node1.log; }
before=\$(stops)
touch $WORK/in-prolog
until [ -e $WORK/leave-prolog ] || [ \$(stops) -gt \$before ]; do sleep 0.2; done
END
  append slurm.conf "Prolog=$SANDBOX/etc/prolog"
  reconfigure
  submit --wrap true
  wait_for test -e "$WORK/in-prolog"
  old=$(<"$SANDBOX/run/slurmd-node1.pid")
  hangups=(grep -c 'Caught SIGHUP' "$SANDBOX/log/slurmd-node1.log")
  before=$("${hangups[@]}")
  stops=(grep -c 'Caught SIGTERM' "$SANDBOX/log/slurmd-node1.log")
  stops_before=$("${stops[@]}" || true)
  kill -HUP "$old"
  wait_for prints $((before + 1)) "${hangups[@]}"
  run sandbox restart node1
  touch "$WORK/leave-prolog"
  assert_success
  assert_not_equal "$(<"$SANDBOX/run/slurmd-node1.pid")" "$old"
  # A kill must not stand in for a signal that was lost.
  [[ $output != *killed* ]] || assert_not_equal "$("${stops[@]}")" "$stops_before"
}

@test "restart kills a slurmd that does not stop" {
  old=$(<"$SANDBOX/run/slurmd-node1.pid")
  kill -STOP "$old"
  run sandbox restart node1
  kill -CONT "$old" || true
  assert_success
  assert_output --partial 'slurmd-node1 has not stopped'
  assert_not_equal "$(<"$SANDBOX/run/slurmd-node1.pid")" "$old"
  user srun true
}

@test "the daemons listen on loopback alone" {
  for daemon in slurmctld slurmd-node1; do
    run -0 bash -c "ss -Htlnp | grep 'pid=$(<"$SANDBOX/run/$daemon.pid"),' | awk '{print \$4}'"
    assert_output --regexp '^127\.0\.0\.1:[0-9]+$'
  done
}

@test "up refuses a folder that is in use, and bad options, by name" {
  run -1 sfpga-sandbox up "$SANDBOX"
  assert_output --partial 'is up already'
  run -1 sfpga-sandbox up "$WORK"
  assert_output --partial 'is not empty'
  run -1 sfpga-sandbox up "$SANDBOX/new" --nodes 0
  assert_output --partial "--nodes takes a number from 1 to 64, not '0'"
  run -1 sfpga-sandbox up "$SANDBOX/new" --clean never
  assert_output --partial "--clean takes always, between_users or reset_only, not 'never'"
  assert [ ! -e "$SANDBOX/new" ]
  user srun true
}

@test "up takes down what it started when a daemon does not come up" {
  run -1 sfpga-sandbox up "$SANDBOX/broken" --set NoSuchSetting=1
  assert_output --partial NoSuchSetting
  wait_for prints '' processes_of "$SANDBOX/broken"
}

@test "restart, fault and down name what they do not know" {
  run -1 sandbox restart node9
  assert_output --partial "there is no node 'node9'"
  run -1 sandbox fault node1 b0r9 hang
  assert_output --partial "has no unit 'b0r9'"
  run -1 sfpga-sandbox down "$WORK"
  assert_output --partial 'is not a sandbox'
}

@test "two sandboxes that come up at once get different ports, although neither listens yet" {
  # shellcheck disable=SC2016 # for the inner shell
  run -0 bash -c '. "$0"; CGROUPS=("$1")
    RANDOM=1; choose_ports; first=$FIRST_PORT; RANDOM=1; choose_ports; echo "$first $FIRST_PORT"' \
    "$BATS_TEST_DIRNAME/../../tools/sandbox/settings.sh" "$BATS_TEST_TMPDIR"
  assert_regex "$output" '^[0-9]+ [0-9]+$'
  assert_not_equal "${output% *}" "${output#* }"
}
