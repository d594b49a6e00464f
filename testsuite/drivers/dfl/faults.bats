#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# sfpgad over Linux's DFL drivers, on modelled cards that misbehave.

load ../../hardware/lib/hardware
load ../lib/cards
load ../lib/dfl

setup_file() {
  load_dfl_modules
  mkdir /run/designs && cd /run/designs && write_designs
}

setup() { begin_agent_test; }

teardown() {
  [[ -z ${HOLDER-} ]] || let_go
  end_agent_test
}

# with_card ADDRESS [MORE-OF-THE-MODEL]
with_card() {
  write_config "backend: dfl, blank: $PWD/blank.gbs, ${2:-regions: 1, scrub: driver}" "$1"
  start_agent_under
}

# hold NODE: as one of root's monitors would.
hold() {
  exec {HOLDER}<>"$1"
  sleep 1000 3>&- &
  exec {HOLDER}>&-
  HOLDER=$!
}

let_go() { kill "$HOLDER" && { wait "$HOLDER" || true; } && HOLDER=; }

engine_of() { echo "/dev/$(basename /sys/bus/pci/devices/"$1"/fpga_region/*/dfl-fme.*)"; }

# load_by_hand ADDRESS FILE: into port 0, as root's fpgaconf would.
load_by_hand() {
  tail --bytes 64 "$2" | perl -e 'read STDIN, my $payload, 64; open F, "+<", $ARGV[0] and
    ioctl F, 0xb680, my $request = pack "L4P", 24, 0, 0, 64, $payload or die $!' "$(engine_of "$1")"
}

error_of() { sfpga discover --json | jq --raw-output ".boards[] | select(.address == \"$1\").error"; }

# is_mended CARD: its port runs the blank design, and the agent has it in service.
is_mended() { [[ $(card_work "$1") == *"$(loaded 0 blank);clear 0;clear 1" && -z $(faults) ]] && port_runs "$1" 0; }

@test "the cards are found, and one passes its check with each byte and clear arriving" {
  run -0 sfpga discover --json
  assert_equal "$(jq --compact-output '[.boards[] | [.model, .regions, .shell[0] == "'"$INTERFACE"'"]]' <<<"$output")" \
    '[["d5005",1,true],["xeon-fpga",2,true],["n6000",1,true],["d5005",1,true]]'
  misbehave single port-errors
  misbehave single engine-errors
  with_card "$SINGLE"
  run -0 cycle b0r0 fft.gbs
  assert_step 'read back' passed "$(uuid_of fft)"
  assert_step health passed '23.0 W, 41.0 C'
  clean="$(loaded 0 blank);clear 0;clear 1"
  assert_equal "$(card_work single)" \
    "port 0 errors cleared;$(loaded 0 blank);engine errors cleared;clear 0;clear 1;$(loaded 0 fft);$clean"
  port_runs single 0
}

@test "a port without afu_id, which shows nothing of it, is mended after a rejected file or a missed reset" {
  with_card "$BARE"
  run -1 cycle b0r0 corrupt.gbs
  assert_step load failed 'reconfig CRC error'
  is_mended bare
  forget_logs
  misbehave bare miss-reset
  run -1 cycle b0r0 fft.gbs
  assert_step load failed 'did not answer'
  is_mended bare
}

@test "a design that misses every reset from a close on is found and removed, with or without afu_id" {
  for card in single:$SINGLE bare:$BARE; do
    with_card "${card#*:}" 'regions: 1, scrub: driver, probe_interval: 1'
    cycle b0r0 fft.gbs
    forget_logs
    misbehave "${card%%:*}" miss-resets-fir
    load_by_hand "${card#*:}" fir.gbs
    : <>"$(port_node "${card#*:}")"
    wait_for is_mended "${card%%:*}"
    stop_agent
  done
}

@test "a load that is killed with its agent is mended by the next one" {
  with_card "$BARE"
  misbehave bare stall-fft
  cycle b0r0 fft.gbs 3>&- &
  wait_for grep -q 'stalled on fft' "$BENCHES/bare/events"
  kill -KILL "$AGENT"
  wait $! || true
  start_agent_under
  wait_for is_mended bare
}

@test "a load past its timeout leaves the port out of service until it is mended, with no administrator" {
  with_card "$SINGLE" 'regions: 1, scrub: driver, load_timeout: 3'
  misbehave single stall-fft
  run -1 cycle b0r0 fft.gbs
  assert_step load failed 'did not finish within 3 s'
  wait_for is_mended single
}

@test "a card is not unbound while one of root's programs has its other port open" {
  with_card "$DUAL" 'regions: 2, scrub: none, probe_interval: 1'
  hold "$(port_node "$DUAL" 1)"
  run -1 cycle b0r0 corrupt.gbs
  assert_step clean failed "a program has $(port_node "$DUAL" 1) open"
  assert_regex "$(faults)" 'port 0 is held in reset'
  run ! port_runs dual 0
  let_go
  wait_for prints '' faults
  port_runs dual 0
}

@test "a card is not removed for its restore while one of root's programs has its port open" {
  with_card "$SINGLE" 'regions: 1, scrub: driver, restore: [/bin/true]'
  binding=$(stat --format %i /sys/bus/pci/devices/"$SINGLE"/fpga_region)
  hold "$(port_node "$SINGLE")"
  run -1 cycle b0 fft.gbs
  assert_step prepare failed "cannot restore b0: a program has $(port_node "$SINGLE") open"
  assert_equal "$(stat --format %i /sys/bus/pci/devices/"$SINGLE"/fpga_region)" "$binding"
  let_go
  cycle b0 fft.gbs
}

@test "a card that reads all ones is named so, and its restore brings it back" {
  misbehave single all-ones
  misbehave dual all-ones
  assert_regex "$(error_of "$SINGLE") $(error_of "$DUAL")" '^it reads as all ones.* it reads as all ones'
  with_card "$SINGLE" "regions: 1, scrub: driver, restore: [/bin/rm, $BENCHES/single/all-ones]"
  cycle b0 fft.gbs
  assert_regex "$(card_work single)" "$(loaded 0 fft)"
}

@test "a port that a second function drives is never written while it runs" {
  perl -e 'open F, "+<", $ARGV[0] and ioctl F, 0x4004b681, my $port = pack "i", 0 or die $!' "$(engine_of "$LENT")"
  echo dfl-pci >"/sys/bus/pci/devices/${LENT%0}1/driver_override"
  echo "${LENT%0}1" >/sys/bus/pci/drivers/dfl-pci/bind
  with_card "$LENT"
  run -1 cycle b0r0 corrupt.gbs
  cycle b0r0 fft.gbs
  assert_regex "$(card_work lent)" "rejected corrupt;.*$(loaded 0 fft)"
  refute_regex "$(card_work lent)" 'while it ran'
  assert_equal "$(echo /sys/bus/pci/devices/"${LENT%0}"?/fpga_region/*/dfl-port.* | cut -d / -f 6)" "${LENT%0}1"
}

@test "each fault of the card is named by its cause" {
  with_card "$SINGLE"
  for case in 'uncalibrated:its memory interface inf1 is not ready' \
    'lasting-engine-errors:its engine reports the errors 0x4' \
    'throttled port-errors:port 0 is stopped for heat or power'; do
    for fault in ${case%%:*}; do misbehave single "$fault"; done
    run -1 cycle b0r0 fft.gbs
    assert_step prepare failed "${case#*:}"
    for fault in ${case%%:*}; do behave single "$fault"; done
  done
}

@test "a memory clear that outlasts the driver's patience is named" {
  with_card "$SINGLE"
  misbehave single slow-clear
  run -1 cycle b0r0 fft.gbs
  assert_step prepare failed 'inf0 was not clear within the 5 seconds that the driver waits'
}

@test "a missing module is named" {
  for module in dfl-{afu,fme,fme-br,fme-mgr,fme-region,emif,pci}; do
    rmmod dfl-pci "$module" 2>/dev/null || true
    [[ $module == dfl-pci ]] || load_modules dfl-pci
    run -1 sfpga discover
    assert_output --partial "the module $module is not loaded"
    load_modules "$module"
  done
}
