#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Network-attached boards that go out of service, and come back once a probe or a retry finds them well.

# bats file_tags=area:remote-slots,long

load lib/cluster
load lib/pools

setup_file() {
  start_sandbox --nodes 3 --boards 1 --regions 0 --pool-board 2 --pool-board 1 --pool-nodes node2,node3
  # probe_interval is also the pause before a cleaning that has failed is tried again.
  probe_often
  keep_settings
}

@test "a board that stops answering goes offline, gets no job, and returns by itself" {
  sandbox fault lab net0 vanish
  await_slot net0r1 offline
  assert_regex "$(slot_field net0r0 reason)" '^node[23]: it fails its probe: .*does not answer'
  assert_equal "$(slot_field net1r0 state)" free
  first=$(start_holder --fpga-remote=lab)
  assert_equal "$(slots_of "$first")" net1r0
  next=$(submit_holder --fpga-remote=lab)
  is_waiting_for_slots "$next"

  sandbox restart controller
  for node in node2 node3; do sandbox restart "$node/sfpgad"; done
  wait_for prints 4 grep -c 'net0r. goes offline' "$SANDBOX/log/slurmctld.log"
  after=$(submit_holder --fpga-remote=lab)
  is_waiting_for_slots "$after"
  assert_equal "$(slot_field net0r0 state)" offline
  user srun --quiet --time=1 --gres=fpga:board:1 true

  sandbox fault lab net0 none
  await_holder "$next"
  await_holder "$after"
  assert_equal "$(restarts_of "$next") $(restarts_of "$after")" '0 0'
}

@test "a board that is away for less than its grace stays in service, and its job waits for it" {
  set_pool 'grace: 3600'
  restart_all
  before=$(grep -c 'fails its probe' "$SANDBOX/log/sfpgad-node2.out" || true)
  sandbox fault lab net0 vanish
  job=$(submit_holder --fpga-remote=lab:3 --fpga-bitstream=design1)
  await_state "$job" RUNNING
  wait_for prints $((before + 1)) grep -c 'fails its probe' "$SANDBOX/log/sfpgad-node2.out"
  assert_equal "$(slot_field net0r0 state) $(slot_events net0r0)" 'used '
  sandbox fault lab net0 none
  await_holder "$job"
  assert_equal "$(restarts_of "$job")" 0
}

@test "a site's own probe decides" {
  edit fpga.yaml "s|^    model: net|&\n    probed_by: node3\n    probe: [/usr/bin/test, '!', -e, \"$WORK/away.{address}\"]|"
  restart_all
  touch away.127.0.1.2
  await_slot net1r0 offline
  job=$(submit_holder --fpga-remote=lab:3)
  is_held_for_slots "$job"
  assert_regex "$(slot_field net1r0 reason)" '^node3: .*/usr/bin/test'
  rm away.127.0.1.2
  await_holder "$job"
}

@test "no job is loaded into a slot with a fault, which is out until a cleaning or the probe finds it gone" {
  cat >"$SANDBOX/etc/far" <<END
#!/bin/bash
request=\$(cat)
[[ \$request == *'"probe"'* && \$request == *net0* && -e $WORK/ecc ]] && exec echo '{"regions":[{"faults":["ECC"]},{}]}'
$(sed -n 's/^ *program: \[\(.*\)\]/\1/p' "$SANDBOX/etc/fpga.yaml" | tr , ' ') <<<"\$request"
END
  chmod 755 "$SANDBOX/etc/far"
  edit fpga.yaml "s|program: \[.*|program: [$SANDBOX/etc/far]|; s/probe_interval: 2/probe_interval: 3600/"
  restart_all
  use_every_slot
  touch ecc
  job=$(submit --fpga-remote=lab:3 --fpga-bitstream=design1 --wrap true)
  await_slot net0r0 unhealthy
  assert_regex "$(slot_field net0r0 reason) $(slot_events net0r0)" "ECC'( blank reset scrub)+$"
  is_held_for_slots "$job"
  edit fpga.yaml 's/probe_interval: 3600/probe_interval: 2/; s/grace: 4/grace: 3600/'
  restart_all
  await_slot net0r0 offline
  rm ecc
  write_extra node2 '{"fpga":{"version":1}}'
  await_state "$job" COMPLETED
}

@test "a watcher whose sfpgad has died does not keep a board offline" {
  sandbox fault lab net1 vanish
  wait_for prints '*"lost"*' scontrol show node node3
  kill_daemon sfpgad-node3
  sandbox fault lab net1 none
  await_holder "$(submit_holder --nodelist=node2 --fpga-remote=lab:3)"
}

@test "a running job outlives its board's absence, and the slot goes to nobody until it is back and clean" {
  job=$(start_marker --fpga-remote=lab:3)
  sandbox fault lab net1 vanish
  await_slot net1r0 offline
  assert_equal "$(state_of "$job") $(slot_field net1r0 job)" "RUNNING $job"
  next=$(submit --fpga-remote=lab:3 --wrap './use-slots read')
  scancel "$job"
  await_slot net0r0 free
  is_held_for_slots "$next"
  sandbox fault lab net1 none
  await_state "$next" COMPLETED
  assert_equal "$(xargs <"slurm-$next.out") $(restarts_of "$next")" 'net0r0= net0r1= net1r0= 0'
}

@test "a slot that cannot be cleaned is withheld with the reason, also over a restart, until it can" {
  job=$(start_marker --fpga-remote=lab:3)
  sandbox fault lab net1 wipe-error
  scancel "$job"
  await_slot net1r0 unhealthy
  assert_regex "$(slot_field net1r0 reason)" 'cannot be cleaned: node[23]: .*the scrub failed'
  sandbox restart controller
  next=$(submit --fpga-remote=lab:3 --wrap './use-slots read')
  is_held_for_slots "$next"
  assert_equal "$(user srun --quiet --fpga-remote=lab:2 ./use-slots read | xargs)" 'net0r0= net0r1='
  sandbox fault lab net1 none
  await_state "$next" COMPLETED
  assert_equal "$(xargs <"slurm-$next.out")" 'net0r0= net0r1= net1r0='
}

@test "a job whose slot cannot be cleaned for it is requeued, and runs later" {
  sandbox restart controller # Now no slot is known to be clean.
  sandbox fault lab net1 wipe-error
  job=$(submit --fpga-remote=lab:3 --wrap true)
  wait_for prints 1 restarts_of "$job"
  await_slot net1r0 unhealthy
  sandbox fault lab net1 none
  await_state "$job" COMPLETED
  assert_equal "$(restarts_of "$job")" 1
}
