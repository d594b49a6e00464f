#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# sfpgad over XRT's drivers and library, on modelled cards that misbehave.

load ../../hardware/lib/hardware
load ../lib/cards
load ../lib/xrt

setup_file() {
  load_xrt
  mkdir /run/designs && cd /run/designs && write_designs
}

setup() { begin_agent_test; }

teardown() {
  end_agent_test
  mask_requests 0
  wait_for is_ready "$FIRST"
}

# with_card [MORE-OF-THE-MODEL]
with_card() {
  write_config "backend: xrt, ${1:-scrub: $PWD/scrub.xclbin}" "$FIRST"
  start_agent_under
}

# The management function refuses those, and tells the user function so.
mask_requests() {
  echo "$1" >"$(management "$FIRST")/config_mailbox_channel_disable"
  wait_for prints "$(printf 0x%x "$1")" cat "/sys/bus/pci/devices/$FIRST/config_mailbox_channel_disable"
}

@test "the cards are found, and one passes its check with each reset, load and zero arriving" {
  assert_equal "$(sfpga discover --json | jq --compact-output '[.boards[] | [.address, .model, .devices[0]]]')" \
    "[[\"$FIRST\",\"u200\",\"/dev/dri/renderD128\"],[\"$SECOND\",\"u200\",\"/dev/dri/renderD129\"]]"
  fill_memory first
  with_card
  run -0 cycle b0 fft.xclbin
  assert_step 'read back' passed "$(uuid_of fft)"
  assert_equal "$(card_log first)" 'reset;load scrub;load fft;reset;reset;load scrub'
  assert_equal "$(card_log second)" ''
  memory_is_clear first
  run -1 grep -E 'error: (board|b0)' sfpgad.log
}

@test "without a scrub design the blank one replaces the job's, and with neither the check says that it stays" {
  with_card "scrub: none, blank: $PWD/blank.xclbin"
  run -0 cycle b0 fft.xclbin
  assert_equal "$(design_in first)" blank
  with_card 'scrub: none'
  run -0 cycle b0 fft.xclbin
  assert_equal "$(design_in first)" fft
  assert_step clean passed 'the design stays'
}

@test "memory that takes no writes fails the cleaning, though it reads as zeros" {
  misbehave first deaf-memory
  with_card
  run -1 cycle b0 fft.xclbin
  assert_step prepare failed "the card's memory at 0x4000000000 does not keep what is written"
}

@test "a reset that xclmgmt never gets fails the cleaning, though the card comes back" {
  misbehave first lost-reset
  with_card 'scrub: none'
  run -1 cycle b0 fft.xclbin
  assert_step prepare failed 'xclmgmt did not reset it'
}

@test "a card whose reset the site has switched off is cleaned by its scrub design" {
  mask_requests 0x20
  fill_memory first
  with_card
  run -1 cycle b0 fft.xclbin
  assert_step reset failed 'this site has switched its reset off'
  assert_step clean passed
  assert_equal "$(card_log first)" 'load scrub;load fft;load scrub'
  memory_is_clear first
}

@test "a cleaning waits for the reset after a trip of the firewall, and the trip is then forgotten" {
  with_card
  misbehave first tripped
  wait_for prints 1 cat "/sys/bus/pci/devices/$FIRST/dev_offline"
  run -0 cycle b0 fft.xclbin
  assert_regex "$(card_log first)" '^reset;reset;load scrub;load fft'
  assert_equal "$(cat "/sys/bus/pci/devices/$FIRST"/firewall.*/status)" 4
}

@test "an error that ECC could not correct keeps the card from jobs" {
  misbehave first uncorrectable
  with_card
  run -1 cycle b0 fft.xclbin
  assert_step prepare failed 'errors that ECC could not correct'
}

@test "the library of XRT 2.13 is not let loose on this driver, and the card is still reset" {
  mkdir -p old/lib && cp --archive /usr/lib/x86_64-linux-gnu/libxrt_core*.so.2.13* old/lib
  for file in old/lib/*; do ln -s "${file##*/}" "${file%.13*}"; done
  with_card "scrub: $PWD/scrub.xclbin, xrt: {root: $PWD/old}"
  run -1 cycle b0 fft.xclbin
  assert_step prepare failed 'the library of XRT 2.13 cannot speak to the driver of XRT 2.'
  assert_regex "$(card_log first)" '^reset(;reset)*$'
}
