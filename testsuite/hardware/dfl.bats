#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The dfl back end's ioctls and sysfs writes, as a simulated driver saw them.

# bats file_tags=area:back-ends

load lib/hardware

CARD=0000:3b:00.0
CLEAN="$CARD port 0 load blank 64 bytes;$CARD port 0 reset;$CARD inf0_clear;$CARD inf1_clear"

# with_card [PORTS [MORE-OF-THE-MODEL]]
with_card() {
  dfl_card $CARD 4 "${1:-1}"
  for name in blank scrub fft; do gbs_image $name >$name.gbs; done
  write_config "backend: dfl, regions: ${1:-1}, blank: $PWD/blank.gbs, ${2:-scrub: driver}" $CARD
  start_agent
}

port() { echo "$(function_dir $CARD)/fpga_region/region4/dfl-port.4"; }

@test "a cycle loads the payload alone into a held port, reads it back, resets and cleans" {
  with_card
  put "$(port)" errors/errors=0x10
  run -0 cycle b0r0 fft.gbs
  assert_step 'read back' passed "$(uuid_of fft)"
  assert_step health passed '23.0 W, 41.5 C'
  assert_equal "$(hardware_saw)" "$CLEAN;$CARD port 0 load fft 64 bytes;$CARD port 0 reset;$CLEAN"
}

@test "a unit that the last cycle left clean is not cleaned first, unless someone has loaded it" {
  with_card
  cycle b0r0 fft.gbs
  hardware_saw
  cycle b0r0 fft.gbs
  assert_regex "$(hardware_saw)" "^$CARD port 0 load fft"
  put "$(port)" afu_id=ffffffffffffffffffffffffffffffff
  cycle b0r0 fft.gbs
  assert_regex "$(hardware_saw)" "^$CLEAN;$CARD port 0 load fft"
}

@test "after a boot the whole board is cleaned, unasked" {
  with_card
  cycle b0 fft.gbs
  stop_agent
  hardware_saw
  sed -i "s/$(cat /proc/sys/kernel/random/boot_id)/earlier/" state/n1/ledger/$CARD
  start_agent
  cycle b0r0 fft.gbs
  assert_regex "$(hardware_saw)" "^$CLEAN;$CARD port 0 load fft"
}

@test "one of two ports is cleaned by the site's design, and the other is left alone" {
  with_card 2 "scrub: $PWD/scrub.gbs, scrub_seconds: 0"
  gzip fft.gbs
  cycle b0r1 fft.gbs.gz
  run -0 hardware_saw
  assert_regex "${output//$CARD /}" 'port 1 load fft 64 bytes;port 1 reset;port 1 load blank 64 bytes;port 1 reset;port 1 load scrub 64 bytes;port 1 load blank 64 bytes$'
  refute_output --partial 'port 0'
  cycle b0 fft.gbs.gz
  assert_regex "$(hardware_saw)" "port 0 load fft 64 bytes;$CARD port 1 load fft"
}

@test "a port that is a virtual function is loaded through its card" {
  dfl_card $CARD 4
  release_port "$(port)"
  virtual_function $CARD 0000:3b:00.1 dfl-pci
  dfl_port 0000:3b:00.1 8 0
  gbs_image fft >fft.gbs
  write_config 'backend: dfl, regions: 1, scrub: none' $CARD
  start_agent
  run -0 cycle b0r0 fft.gbs
  assert_step clean passed 'the design stays; memory is not scrubbed'
  assert_regex "$(hardware_saw)" "$CARD port 0 load fft 64 bytes;0000:3b:00.1 port 0 reset"
}

@test "a design for another interface or of another format never reaches the driver" {
  with_card
  gbs_image wrong "$(uuid_of other)" >wrong.gbs
  run -1 cycle b0r0 wrong.gbs
  assert_step load failed "built for the shell '$(uuid_of other)', and the board has '$INTERFACE'"
  assert_equal "$(hardware_saw)" "$CLEAN;$CLEAN"
  bit_image wrong >wrong.bit
  run -1 cycle b0 wrong.bit
  assert_output --partial "wrong.bit does not fit b0 (model card): it is of the format 'bit', and the board takes 'gbs'"
  assert_equal "$(hardware_saw)" ''
}

@test "each failure of the driver is named" {
  with_card
  for case in 'crc:the card rejected it: reconfig CRC error' 'busy:Device or resource busy' \
    'timeout:the card did not answer in time' \
    "deaf:the board reads back '$(uuid_of blank)', and the file has '$(uuid_of fft)'"; do
    set_fault none
    cycle b0r0 fft.gbs
    set_fault "${case%%:*}"
    run -1 cycle b0r0 fft.gbs
    assert_step load failed "${case#*:}"
  done
  set_fault reset-error
  run -1 cycle b0r0 fft.gbs
  assert_step clean failed 'cannot reset port 0'
  set_fault wipe-error
  run -1 cycle b0r0 fft.gbs
  assert_step prepare failed 'its memory inf0 was not clear within the 5 seconds'
}

@test "a load that the driver never ends is given up" {
  with_card 1 'scrub: driver, load_timeout: 3, clean_timeout: 20'
  cycle b0r0 fft.gbs
  set_fault hang
  run -1 cycle b0r0 fft.gbs
  assert_step load failed 'did not finish within 3 s'
}

@test "a port that a program has open is not loaded" {
  with_card
  cycle b0r0 fft.gbs
  hardware_saw
  run -1 flock --shared --close "$HOST/dev/dfl-port.4" sfpga check --offline --hardware b0r0 --design fft.gbs
  assert_step load failed 'a program has'
  refute_regex "$(hardware_saw)" fft
}

@test "the user clock is set by OPAE's program, and a design that needs it is refused without" {
  with_card 1 "scrub: driver, dfl: {userclk: $PWD/userclk}"
  gbs_image fast '' '"clock-frequency-high": 312, "clock-frequency-low": "156"' >fast.gbs
  gbs_image auto '' '"clock-frequency-high": "auto"' >auto.gbs
  run -1 cycle b0r0 fast.gbs
  assert_step load failed "it asks for a user clock, and there is no $PWD/userclk"
  cycle b0r0 auto.gbs
  printf '%s\n' '#!/bin/sh' "echo userclk \"\$@\" >>$HOST/events" >userclk && chmod 755 userclk
  hardware_saw
  cycle b0r0 fast.gbs
  assert_regex "$(hardware_saw)" "^userclk $CARD -L 156;$CARD port 0 load fast"
  echo 'echo no lock >&2; exit 3' >>userclk
  run -1 cycle b0r0 fast.gbs
  assert_step load failed "exited with 3: 'no lock'"
}

@test "a card that reports a fault is fit for no job" {
  with_card
  put "$(dfl_engine $CARD)" errors/catfatal_errors=0x100 dfl_dev.1/inf1_cal_fail=1
  put "$(port)" power_state=0x6
  run -1 cycle b0r0 fft.gbs
  assert_step prepare failed 'the fatal errors 0x100; its memory reports inf1_cal_fail; port 0 is stopped'
}

@test "a card is not used as what it is not" {
  with_card
  rm "$(dfl_engine $CARD)/dfl_dev.1/inf1_clear"
  run -1 cycle b0r0 fft.gbs
  assert_step prepare failed 'its driver cannot clear its memory'
  write_config "backend: dfl, regions: 1, scrub: none, shell: $(uuid_of other)" $CARD
  start_agent
  gbs_image fft "$(uuid_of other)" >fft.gbs
  run -1 cycle b0r0 fft.gbs
  assert_step prepare failed "it has the shell '$INTERFACE', and fpga.yaml says '$(uuid_of other)'"
  write_config 'backend: dfl, regions: 2, scrub: none' $CARD
  start_agent
  run -1 cycle b0r0 fft.gbs
  assert_step prepare failed 'it has 1 port, and its model has 2 regions'
}

@test "a check with only the blank design says that it shows little" {
  with_card
  run -0 sfpga check --offline --hardware b0r0
  assert_step 'read back' skipped 'as when it is clean'
}

@test "a card without afu_id is loaded, and says that it cannot be read back" {
  with_card
  rm -r "$(port)"/{afu_id,errors}
  run -0 cycle b0r0 fft.gbs
  assert_step 'read back' skipped 'cannot be read back'
}

@test "a rejected file leaves no port in reset, with or without afu_id" {
  with_card
  gbs_image corrupt >corrupt.gbs
  for _ in with without; do
    cycle b0r0 fft.gbs
    hardware_saw
    run -1 cycle b0r0 corrupt.gbs
    assert_step clean passed
    assert_equal "$(hardware_saw)" "$CARD unbind;$CARD bind dfl-pci;$CLEAN"
    rm -f "$(port)/afu_id"
  done
}

@test "a card's released port and its virtual functions are as before once its driver is bound again" {
  dfl_card $CARD 4
  release_port "$(port)"
  virtual_function $CARD 0000:3b:00.1 dfl-pci
  virtual_function $CARD 0000:3b:00.2 vfio-pci
  dfl_port 0000:3b:00.1 8 0
  ln -s ../../../kernel/iommu_groups/42 "$(function_dir 0000:3b:00.2)/iommu_group"
  put "$HOST/sys/class/vfio/42" dev=1:3
  for name in fft corrupt; do gbs_image $name >$name.gbs; done
  write_config 'backend: dfl, regions: 1, scrub: none' $CARD
  start_agent
  run -1 cycle b0r0 corrupt.gbs
  assert_step clean passed
  assert_regex "$(hardware_saw)" "$CARD unbind;$CARD bind dfl-pci;.*0000:3b:00.2 bind vfio-pci;0000:3b:00.1 port 0 reset\$"
  assert_equal "$(<"$(function_dir $CARD)/sriov_numvfs")" 2
  assert [ ! -e "$(port)" ]
  cycle b0r0 fft.gbs
}

@test "a card that is left unbound is bound by the next agent, unasked" {
  with_card 1 'scrub: driver, probe_interval: 1'
  gbs_image corrupt >corrupt.gbs
  set_fault bind-error
  run -1 cycle b0r0 corrupt.gbs
  assert_step clean failed 'it is held in reset until its driver is bound again: cannot write'
  stop_agent
  # The agent keeps trying, and the simulated driver outlives the one that called it.
  wait_for prints '' pgrep --full "$HOST/driver"
  set_fault none
  hardware_saw
  start_agent
  wait_for prints '' faults
  wait_for grep -q inf1_clear "$HOST/events"
  assert_equal "$(hardware_saw)" "$CARD bind dfl-pci;$CLEAN"
}

@test "a port whose every load fails stays out of service, and returns by itself when that is over" {
  with_card 1 'scrub: driver, probe_interval: 1'
  set_fault crc
  run -1 cycle b0r0 fft.gbs
  hardware_saw
  wait_for grep -q ' bind ' "$HOST/events"
  assert_regex "$(faults)" 'reconfig CRC error'
  set_fault none
  wait_for prints '' faults
  assert_regex "$(hardware_saw)" "$CLEAN\$"
}

@test "a port that a reboot has mended returns by itself" {
  with_card
  set_fault bind-error
  gbs_image corrupt >corrupt.gbs
  run -1 cycle b0r0 corrupt.gbs
  stop_agent
  set_fault none
  rm -r run/n1/work
  "$HOST/driver" write "$HOST/sys/bus/pci/drivers/dfl-pci/bind" $CARD
  start_agent
  wait_for prints '' faults
}

@test "what is known of a port stays with its card when fpga.yaml gives the boards other names" {
  with_card
  rm "$(port)/afu_id"
  dfl_card 0000:5e:00.0 5
  exec {monitor}<>"$HOST/dev/dfl-fme.4" && flock --shared "$monitor"
  gbs_image corrupt >corrupt.gbs
  run -1 cycle b0r0 corrupt.gbs
  stop_agent
  exec {monitor}>&-
  hardware_saw
  write_config "backend: dfl, regions: 1, blank: $PWD/blank.gbs, scrub: driver" 0000:5e:00.0 $CARD
  start_agent
  cycle b1r0 fft.gbs
  run -0 hardware_saw
  assert_output --partial "$CARD unbind"
  refute_output --regexp '5e:00.0 unbind|stays in reset'
}

@test "a card without regions is out of service as a whole for a port's fault" {
  dfl_card $CARD 4
  gbs_image fft >fft.gbs
  write_config 'backend: dfl, scrub: none, probe_interval: 1' $CARD
  start_agent
  put "$(port)" power_state=0x6
  wait_for prints '*port 0 is stopped for heat or power*' faults
}

@test "the temperature is that of the die, by its label, on the recorded cards too" {
  need_samples
  for case in d5005:43.5 n6000:49; do
    mkdir "${case%:*}" && tar --extract --file "$SAMPLES/sysfs-dfl-${case%:*}.tar.gz" --directory "${case%:*}"
    assert_equal "$(sfpga discover --sysfs "${case%:*}/tmp/sys" --json | jq '.boards[0].sensors.temperature_c')" "${case#*:}"
  done
}

@test "a card whose engine has no sensor gives the hottest of its die's, and not the air's or a regulator's" {
  with_card
  put "$(dfl_engine $CARD)" hwmon/hwmon0/temp1_input=0
  put "$(dfl_engine $CARD)/dfl_dev.3/bmc/hwmon/hwmon1" 'temp1_label=Board Inlet Air Temperature' temp1_input=22000 \
    'temp2_label=FPGA FABRIC Digital Temperature#1' temp2_input=48000 \
    'temp10_label=FPGA FABRIC Digital Temperature#2' temp10_input=49500 \
    'temp3_label=FPGA Core Voltage VR Controller Temperature' temp3_input=70000
  run -0 cycle b0r0 fft.gbs
  assert_step health passed '23.0 W, 49.5 C'
}
