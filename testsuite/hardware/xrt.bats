#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The xrt back end with Debian's real libxrt: in its noop mode, and over a simulated driver.

load lib/hardware

CARD=0000:3b:00.1

# libxrt reads /sys and /dev themselves, so the agent gets mounts of its own.
in_made_up_host() {
  # shellcheck disable=SC2016
  exec unshare --mount sh -c 'mount --bind "$0/sys" /sys && mount --bind "$0/dev" /dev && exec "$@"' "$HOST" "$@"
}

# with_cards [MORE-OF-THE-MODEL]: ours is not the first in either of XRT's orders.
with_cards() {
  alveo_card 0000:01:00 130
  alveo_card 0000:3b:00 129
  alveo_card 0000:af:00 128
  mknod -m 666 "$HOST/dev/null" c 1 3
  touch "$HOST/opened"
  chmod -R a+rwX "$HOST" # The simulated driver runs as whoever calls it.
  write_xclbin fft
  write_xclbin scrub
  write_config "backend: xrt, ${1:-scrub: $PWD/scrub.xclbin}" 0000:01:00.1 $CARD 0000:af:00.1
  start_agent in_made_up_host
}

short() { uuid_of "$1" | cut -c -8; }

@test "a cycle opens the card by its address, loads, resets, and overwrites each bank in use" {
  with_cards
  run -0 cycle b1 fft.xclbin
  assert_step 'read back' passed "$(uuid_of fft)"
  assert_step health passed '16.5 W, 47.0 C'
  clean="reset;load $(short scrub);write 0 16777216 zeros;write 0x1000000 4194304 zeros;write 0x10000000 1048576 zeros"
  run -0 hardware_saw
  assert_equal "${output//$CARD /}" "$clean;load $(short fft);reset;$clean"
  assert_equal "$(sort -u "$HOST/opened")" renderD129
}

@test "a file with the uuid that is loaded already is loaded all the same, and not as root" {
  with_cards
  cycle b1 fft.xclbin
  hardware_saw
  cycle b1 scrub.xclbin
  assert_regex "$(hardware_saw)" "^$CARD load $(short scrub);"
  assert_equal "$(stat --format %u "$HOST"/payload.* | sort -u)" 65534
}

@test "a design for another shell, or for emulation, never reaches the driver" {
  with_cards 'scrub: none'
  write_xclbin wrong "$(uuid_of other)"
  run -1 cycle b1 wrong.xclbin
  assert_step load failed "built for the shell '$(uuid_of other)', and the board has '$ALVEO_INTERFACE'"
  MODE=4 write_xclbin emulated
  run -1 cycle b1 emulated.xclbin
  assert_output --partial 'built for emulation'

  xclbin_image kria >kria.xclbin
  run -1 cycle b1 kria.xclbin
  assert_output --partial 'it holds no bitstream'
  bit_image old 00000100 >inner.bit
  STAMP=7 xclbin_image old 0:inner.bit >old.xclbin
  run -1 cycle b1 old.xclbin
  assert_step load failed "the platform 'xilinx_u55c_gen3x16_xdma_3_202210_1', which has no interface uuid, and the board has '$ALVEO_INTERFACE'"

  rm "$(function_dir $CARD)/interface_uuids"
  put "$(function_dir $CARD)" rom.u.1/timestamp=1561465320
  run -1 cycle b1 old.xclbin
  assert_step load failed 'the shell with timestamp 7, and the board has 1561465320'
  refute_regex "$(hardware_saw)" load
}

@test "each failure of the driver or the library is named" {
  with_cards 'scrub: none'
  set_fault busy
  run -1 cycle b1 fft.xclbin
  assert_step load failed 'XRT did not load it'
  assert_step load failed 'in use'
  set_fault deaf
  run -1 cycle b1 fft.xclbin
  assert_step load failed "the board reads back '', and the file has '$(uuid_of fft)'"
  set_fault none
  bit_image bare 00000100 >inner.bit
  partition_metadata "$ALVEO_INTERFACE" >metadata
  xclbin_image bare 0:inner.bit 20:metadata >bare.xclbin
  run -1 cycle b1 bare.xclbin
  assert_step load failed 'No xml meta data'
}

@test "a reset that does not end, or a scrub that fails or falls short, leaves the card unclean" {
  with_cards "scrub: $PWD/scrub.xclbin, clean_timeout: 5"
  set_fault wipe-error
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed "cannot overwrite the card's memory at 0x0"
  set_fault stuck
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed 'does not read back as zeros'
  set_fault none
  put "$(function_dir $CARD)" rom.u.1/ddr_bank_{size=16,count_max=4}
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed 'the scrub design reaches 21 MiB, and the card has 65536 MiB'
  set_fault hang
  run -1 cycle b0 fft.xclbin
  assert_step prepare failed 'did not finish within 5 s'
}

@test "a scrub design that leaves a bank out is a problem, and cleans nothing" {
  with_cards
  write_xclbin scrub '' 6:0:1024:0x40000000:HBM2 6:0:1024:0x10000000:alias
  run -1 sfpga check --offline
  assert_line "the scrub design of model card: it does not use the banks HBM2; build it to use every bank"
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed 'does not use the banks HBM2'
}

@test "a job gets only the nodes that XRT's own rules open to users" {
  alveo_card 0000:3b:00 128
  put "$(function_dir $CARD)" {'mailbox.u.1/xrt_user/xfpga!mailbox','dma.u.1/xrt_user/xfpga!dma.qdma'}.u15105.0/dev=1:3
  assert_equal "$(sfpga discover --sysfs "$HOST/sys" --json | jq -c '.boards[0] | [.devices, .management[0]]')" \
    '[["/dev/dri/renderD128","/dev/xfpga/dma.qdma.u15105.0"],"/dev/xfpga/mailbox.u15105.0"]'
}

@test "a tripped firewall is mended by a reset, and a lasting fault is reported" {
  with_cards 'scrub: none'
  cycle b1 fft.xclbin
  put "$(function_dir $CARD)" firewall.u.1/{,detected_}status=0x2
  hardware_saw
  cycle b1 fft.xclbin
  assert_regex "$(hardware_saw)" "^$CARD reset;$CARD load"
  put "$(function_dir $CARD)" mig.u.3/ecc_ue_cnt=1
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed 'errors that ECC could not correct'
}

# with_noop [MORE-OF-ITS-SECTION [SCRUB]]
with_noop() {
  alveo_card 0000:3b:00 128
  write_config "backend: xrt, scrub: ${2:-none}, xrt: {noop: true${1-}}" $CARD
  start_agent
}

@test "in noop mode the library takes an xclbin, and gives its uuid back" {
  write_xclbin fft
  with_noop '' "$PWD/fft.xclbin"
  run -0 cycle b0 fft.xclbin
  assert_step load passed
  assert_step clean passed
  assert_equal "$(hardware_saw)" ''
}

@test "in noop mode the library takes the public samples" {
  need_samples
  with_noop
  for name in kv260-smartcam pynq-default; do cycle b0 "$SAMPLES/$name.xclbin"; done
}

@test "without XRT the agent runs and says what is missing, and nothing is linked to it" {
  with_noop ', root: /nonexistent'
  write_xclbin fft
  run -1 cycle b0 fft.xclbin
  assert_step load failed 'cannot load XRT: /nonexistent/lib/libxrt_coreutil.so.2'
  run -1 grep libxrt "/proc/$AGENT/maps"
}

@test "the management function's address is a mistake that names the remedy" {
  alveo_card 0000:3b:00 128
  write_xclbin fft
  write_config 'backend: xrt, scrub: none' 0000:3b:00.0
  start_agent
  run -1 cycle b0 fft.xclbin
  assert_step prepare failed 'give the user function'
}
