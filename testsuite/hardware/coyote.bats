#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The coyote back end's ioctls and mappings, as a simulated driver saw them.

# bats file_tags=area:back-ends

load lib/hardware

# coyote_build FOLDER SHELL-ID REGIONS
coyote_build() {
  local region
  mkdir -p "$1/bitstreams/config_0"
  echo "set(SHELL_PROBE $((0x$2)))" >"$1/export.cmake"
  bin_image "shell-$2-$3" 00000100 >"$1/bitstreams/shell_top.bin"
  for ((region = 0; region < $3; region++)); do
    bin_image "$1$region" "0000020$region" >"$1/bitstreams/config_0/vfpga_c0_$region.bin"
  done
}

with_card() {
  coyote_card 0000:01:00.0 0 2
  coyote_card 0000:c1:00.0 1 2
  for name in blank scrub aes; do coyote_build $name 000ff1ce 2; done
  rm scrub/bitstreams/shell_top.bin
  write_config "backend: coyote, regions: 2, blank: $PWD/blank, ${1:-scrub: none}" 0000:01:00.0 0000:c1:00.0
  start_agent
}

loads() { hardware_saw | sed -E 's/;coyote_fpga_1 free//g; s/coyote_fpga_1 //g'; }

@test "a vFPGA gets its own image in the port's word order, and the buffer is freed" {
  with_card
  run -0 cycle b1r1 aes
  assert_step 'read back' skipped
  load() { echo "coyote_fpga_1 region 1 load $1;coyote_fpga_1 free"; }
  assert_equal "$(hardware_saw)" "$(load blank1);$(load aes1);$(load aes1);$(load blank1)"
}

@test "an image of several huge pages arrives whole" {
  with_card
  { bytes ffffffff aa995566 30004000 50140008 && zeros $((5 << 20)) && padded 32 '<last>' &&
    bytes 30008001 0000000d; } >aes/bitstreams/config_0/vfpga_c0_0.bin
  cycle b1r0 aes
  assert_regex "$(loads)" 'region 0 load last'
}

@test "a region is scrubbed by the site's design, and then blanked again" {
  with_card "scrub: $PWD/scrub, scrub_seconds: 0"
  cycle b1r0 aes
  assert_regex "$(loads)" 'load aes0;region 0 load blank0;region 0 load scrub0;region 0 load blank0$'
}

@test "a board's owner loads a shell with other vFPGAs, and cleaning puts the site's back" {
  with_card
  coyote_build mine 00000007 3
  run -0 cycle b1 mine
  assert_step 'read back' passed 00000007
  assert_regex "$(loads)" 'shell load 00000007;region 0 load mine0;region 1 load mine1;region 2 load mine2;shell load 000ff1ce;region 0 load blank0;region 1 load blank1$'
  assert_regex "$(cat sfpgad.log)" "created $HOST/dev/coyote_fpga_1_v2"
  assert_equal "$(jq '.data[1] | [.whole, .regions] | map(length)' --compact-output run/n1/inventory)" '[0,2]'
}

@test "what the driver would take unchecked never reaches it" {
  with_card
  coyote_build other 00000007 2
  bit_image top >cyt_top.bit
  run -1 cycle b1r0 other
  assert_step load failed "built for the shell '00000007', and the board has '000ff1ce'"
  run -1 cycle b1 cyt_top.bit
  assert_output --partial "it is a 'full' image"
  run -1 cycle b1 aes/bitstreams/config_0/vfpga_c0_1.bin
  assert_output --partial 'it may be for a vFPGA'
  run -1 cycle b1r1 aes/bitstreams/shell_top.bin
  assert_output --partial 'does not say which'
  refute_regex "$(loads)" 'other|top|aes|shell'
}

@test "a vFPGA that a program has open is not loaded, but its neighbour is" {
  with_card
  cycle b1 aes
  exec {held}<"$HOST/dev/coyote_fpga_1_v0" {namesake}>coyote_fpga_1_v1
  cycle b1r1 aes
  run -1 cycle b1r0 aes
  assert_step load failed "has $HOST/dev/coyote_fpga_1_v0 open"
  exec {held}<&- {namesake}>&-
}

@test "each failure of the driver is named, and a hang ends in time" {
  with_card 'scrub: none, load_timeout: 3, clean_timeout: 20'
  for case in 'no-memory:cannot allocate memory for it' 'refuse:the driver cannot load it' \
    'hang:did not finish within 3 s'; do
    set_fault none
    cycle b1r0 aes
    set_fault "${case%%:*}"
    run -1 cycle b1r0 aes
    assert_step load failed "${case#*:}"
  done
  set_fault none
  cycle b1r0 aes
  sed -i 's/reconfiguration: 1/reconfiguration: 0/' "$HOST/sys/kernel/coyote_sysfs_1/cyt_attr_cnfg"
  run -1 cycle b1r0 aes
  assert_step load failed 'built without EN_PR'
}

@test "a shell's own huge page size is used" {
  HUGE_PAGE=$((8 << 20)) with_card
  cycle b1r0 aes
  assert_regex "$(loads)" 'region 0 load aes0'
}

@test "a shell that cannot be replaced is named as the cause, and with fixed_shell its vFPGAs are blanked" {
  set_fault fixed-shell
  with_card
  run -1 cycle b1 aes
  assert_step prepare failed "EN_SHELL_PBLOCK=0, give the model 'coyote: {fixed_shell: true}'"
  rm {blank,aes}/bitstreams/shell_top.bin
  sed -i 's/scrub: none/&, coyote: {fixed_shell: true}/' fpga.yaml
  start_agent
  sfpga check --offline
  cycle b1 aes
  assert_regex "$(loads)" 'region 0 load aes0;region 1 load aes1;region 0 load blank0;region 1 load blank1$'
  bin_image shell-00000007-2 00000100 >shell_top.bin
  run -1 cycle b1 shell_top.bin
  assert_output --partial "it is a shell, and this board's shell is fixed"
}

@test "a card is not removed for its restore while one of root's programs has a vFPGA open" {
  with_card 'scrub: none, clean_timeout: 4, restore: [/bin/true]'
  cycle b1 aes
  exec {held}<"$HOST/dev/coyote_fpga_1_v0"
  run -1 cycle b1 aes
  exec {held}<&-
  assert_step clean failed "cannot restore b1: process"
  refute_regex "$(hardware_saw)" remove
}
