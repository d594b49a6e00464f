# SPDX-License-Identifier: GPL-2.0-or-later
# Helpers for the tests of the sandbox's pool.

# slot_field SLOT KEY: of what `sfpga list` tells any user.
slot_field() { other_user sfpga list --json | jq --raw-output ".slots[] | select(.slot == \"$1\") | .$2"; }
await_slot() { wait_for prints "$2" slot_field "$1" state; }

# Until slurmctld has looked at the nodes and slots anew, as it does when it takes an order.
await_look() { sfpga resume "$1" b0 >/dev/null; }

slot_states() { sfpga list --json | jq --raw-output '[.slots[].state] | unique | join(",")'; }
await_all_free() { wait_for prints free slot_states; }

# What the board logged for a slot in this test, on one line.
slot_events() { sed -n "$((EVENTS_BEFORE + 1)),\$s/^[^ ]* [^ ]* $1 //p" "$SANDBOX/events.log" | xargs; }
forget_events() { EVENTS_BEFORE=$(wc -l <"$SANDBOX/events.log"); }

port_of_board() { echo "$(slot_field "net$1" properties.port)$(slot_field "net${1}r0" properties.port)"; }

# on_board BOARD-NUMBER LINE [PORT]: asks the board itself. Without the port it needs slurmctld.
on_board() {
  local port=${3:-$(port_of_board "$1")}
  bash -c 'exec 3<>"/dev/tcp/$0/$1" && echo "$2" >&3 && head -n 1 <&3' "127.0.1.$(($1 + 1))" "$port" "$2"
}

slots_of() { seen "$1" REMOTE_SLOTS | sort -u; }
# Behind another job that waits for them, Slurm's reason can be Priority.
is_waiting_for_slots() { await_pending "$1" '@(Licenses|Priority)'; }
is_held_for_slots() { await_pending "$1" 'fpga: it needs slots of the pool lab that are out of service'; }

# start_marker OPTION...: a running job that has left its mark in its slots.
start_marker() {
  local job
  job=$(submit "$@" use-slots) && wait_for grep -q "^$job " slots-used && echo "$job"
}

# So that slurmctld knows every slot to be clean, and no cleaning of an earlier test is yet to come.
use_every_slot() {
  local slot
  forget_events
  user srun --quiet --fpga-remote=lab:3 --fpga-bitstream=design16 true
  for slot in net0r0 net0r1 net1r0; do wait_for prints '*design16*scrub' slot_events "$slot"; done
  await_all_free
  forget_events
}

setup() {
  cd "$WORK" || return
  rm -f go slots-used
  use_every_slot
}

teardown() {
  local file node
  [[ -n ${BATS_TEST_COMPLETED-} ]] || { sfpga list && scontrol show nodes | grep Extra && tail "$SANDBOX"/log/sfpgad-*; }
  for file in "$SANDBOX"/run/sfpgad-*.pid; do
    node=${file##*sfpgad-}
    ! is_gone "$(<"$file")" || sandbox restart "${node%.pid}/sfpgad"
  done
  end_test
}
