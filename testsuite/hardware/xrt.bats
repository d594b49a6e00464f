#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The xrt back end with Debian's real libxrt: in its noop mode, and over a simulated driver.

# bats file_tags=area:back-ends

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

@test "a card that was last only reset gets the blank design once its model has one" {
  with_cards 'scrub: none'
  cycle b1 fft.xclbin
  stop_agent
  hardware_saw
  write_xclbin blank
  write_config "backend: xrt, scrub: none, blank: $PWD/blank.xclbin" 0000:01:00.1 $CARD 0000:af:00.1
  start_agent in_made_up_host
  cycle b1 fft.xclbin
  assert_regex "$(hardware_saw)" "^$CARD reset;$CARD load $(short blank);$CARD load $(short fft)"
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
  with_cards "scrub: $PWD/scrub.xclbin, clean_timeout: 20"
  set_fault wipe-error
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed "cannot overwrite the card's memory at 0x0"
  set_fault stuck
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed 'does not read back as zeros'
  set_fault absent
  rm "$HOST"/memory.*
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed 'does not keep what is written'
  set_fault none
  put "$(function_dir $CARD)" rom.u.1/ddr_bank_{size=16,count_max=4}
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed 'the scrub design: it reaches 21 MiB, and the card has 65536 MiB'
  set_fault hang
  run -1 cycle b0 fft.xclbin
  assert_step prepare failed 'it was not back from its reset within 10 s'
}

@test "a scrub design that leaves a bank out is a problem, and cleans nothing" {
  with_cards
  write_xclbin scrub '' 6:0:1024:0x40000000:HBM2 6:0:1024:0x10000000:alias
  run -1 sfpga check --offline
  assert_line "the scrub design of model card: it does not use the banks HBM2; build it to use every bank"
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed 'does not use the banks HBM2'
}

@test "a scrub design that lists a bank without a size is a problem, unless the model states its memory" {
  alveo_card 0000:3b:00 128
  write_xclbin scrub '' 1:1:$((1 << 20)):0x4000000000:DDR[0] 1:1:$((1 << 20)):0x4000000000:bank0 1:0:0:0:DDR[1]
  check_with() { write_config "backend: xrt, scrub: $PWD/scrub.xclbin, xrt: {$1}" $CARD && sfpga check --offline; }
  run -1 check_with ''
  assert_line --partial 'it lists the banks DDR[1] without a size'
  run -1 check_with 'memory_gib: 2'
  assert_line --partial 'it reaches 1045 MiB, and the card has 2048 MiB'
  check_with 'memory_gib: 1'
}

@test "the design is replaced after the reset, and a model that would leave it is warned of" {
  write_xclbin blank
  with_cards "scrub: none, blank: $PWD/blank.xclbin"
  cycle b1 fft.xclbin
  assert_regex "$(hardware_saw)" "reset;$CARD load $(short blank)\$"
  assert_equal "$(sfpga check --offline --json | jq --compact-output '.problems + .warnings')" '[]'
  for cleaning in 'scrub: none' "scrub: $PWD/scrub.xclbin, clean: reset_only"; do
    write_config "backend: xrt, $cleaning" $CARD
    run -0 sfpga check --offline
    assert_output --partial "model card leaves each job's design running"
  done
  start_agent in_made_up_host
  run -0 cycle b0 fft.xclbin
  assert_step clean passed 'the design stays'
}

@test "a reset counts only if the management function has done it" {
  with_cards 'scrub: none'
  set_fault refuse
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed 'xclmgmt did not reset it'
}

@test "a newer driver is reset by its own numbers, and is not given this library's" {
  echo 25 >"$HOST/xocl-minor"
  with_cards
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed 'the library of XRT 2.13 cannot speak to the driver of XRT 2.25'
  assert_regex "$(hardware_saw)" "^$CARD reset(;$CARD reset)*\$"
}

@test "a cleaning waits for a reset that is under way, and the card's nodes stay known meanwhile" {
  with_cards
  # The others have the numbers of /dev/null, and so would seem to have taken this card's.
  put "$(function_dir $CARD)" drm/renderD129/dev=1:5
  start_agent in_made_up_host
  set_fault hang
  "$HOST/driver" xocl-reset renderD129 3>&-
  wait_for test ! -e "$HOST/dev/dri/renderD129"
  sfpga health || true
  assert_equal "$(jq --raw-output '.data[1] | "\(.is_offline) \(.whole[0].path)"' run/n1/inventory)" "true $HOST/dev/dri/renderD129"
  assert_equal "$(faults)" ''
  cycle b1 fft.xclbin >checked 3>&- &
  wait_for grep -q 'stands for a check' sfpgad.log
  set_fault none
  wait $!
  assert_regex "$(hardware_saw)" "^$CARD reset;$CARD reset;$CARD load"
  run -1 grep -E 'error: (board|b1)' sfpgad.log
}

@test "a shell without a DMA engine is not taken for scrubbed" {
  with_cards
  put "$(function_dir $CARD)" nodma=1
  run -1 cycle b1 fft.xclbin
  assert_step prepare failed 'its shell has no DMA engine to scrub through'
}

@test "a board that had only the first stage of its shell is cleaned, unasked, once it has the second" {
  with_cards "scrub: $PWD/scrub.xclbin, probe_interval: 1"
  put "$(function_dir $CARD)" "interface_uuids=$(uuid_of base | tr -d -)"
  run -1 cycle b1 fft.xclbin
  assert_regex "$(faults)" 'it is built for the shell'
  hardware_saw
  put "$(function_dir $CARD)" "interface_uuids=${ALVEO_INTERFACE//-/}"
  wait_for grep -q 'cleaned b1' sfpgad.log
  assert_regex "$(hardware_saw)" "load $(short scrub)"
  assert_equal "$(faults)" ''
}

# A read of that attribute beside a load can crash the kernel.
@test "routine probes leave xclbinuuid unread, and discover reads it only for its JSON" {
  with_cards "scrub: $PWD/scrub.xclbin, probe_interval: 1"
  cycle b1 fft.xclbin
  card=$(function_dir $CARD)
  was_read() { (($(stat --format %X "$card/$1") > 0)); }
  touch -a --date @0 "$card/xclbinuuid"
  for _ in 1 2; do
    touch -a --date @0 "$card/nodma"
    wait_for was_read nodma
  done
  run -0 sfpga discover --sysfs "$HOST/sys"
  run ! was_read xclbinuuid
  run -0 sfpga discover --sysfs "$HOST/sys" --json
  assert_output --partial "$(uuid_of scrub)"
  was_read xclbinuuid
}

@test "a reading of xclbinuuid and a load each wait for the lock between them" {
  with_cards
  cycle b1 fft.xclbin
  lock=$(find "$PWD/run" -path '*/b1/design.lock')
  waiters() { grep -cE -- "-> FLOCK .*:$(stat --format %i "$lock") " /proc/locks; }
  is_taken() { ! flock --nonblock "$lock" true; }
  card=$(function_dir $CARD)

  # /proc/locks shows no lock whose taker has ended.
  touch wanted
  flock "$lock" sh -c 'while [ -e wanted ]; do sleep 0.1; done' 3>&- &
  wait_for is_taken
  touch -a --date @0 "$card/xclbinuuid"
  sfpga discover --sysfs "$HOST/sys" --json >found 3>&- &
  discover=$!
  wait_for prints 1 waiters
  cycle b1 fft.xclbin >first 3>&- &
  wait_for prints 2 waiters
  assert_equal "$(stat --format %X "$card/xclbinuuid")" 0
  rm wanted
  wait $discover
  wait $!

  set_fault hang
  cycle b1 fft.xclbin >second 3>&- &
  wait_for pgrep --full "$HOST/driver xocl-load"
  is_taken
  set_fault none
  wait $!
}

@test "a Versal card's sensors are read by their labels and units" {
  alveo_card 0000:3b:00 128
  rm -r "$(function_dir $CARD)/xmc.u.1"
  put "$(function_dir $CARD)/hwmon/hwmon3" name=xilinx_v70_hwmon_sdm temp1_{label=PCB,input=38,unitm=0} \
    temp2_{label=device,input=52,unitm=0} power1_{label='Total Power',input=31500,unitm=-3}
  assert_equal "$(sfpga discover --sysfs "$HOST/sys" --json | jq -c '.boards[0].sensors')" '{"power_w":31.5,"temperature_c":52}'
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
  put "$(function_dir ${CARD%1}0)" firewall.m.1/{,detected_}status=0x2
  hardware_saw
  cycle b1 fft.xclbin
  assert_regex "$(hardware_saw)" "^$CARD reset;$CARD load"
  put "$(function_dir $CARD)" mig.u.3/ecc_{status,ue_cnt}=0
  put "$(function_dir ${CARD%1}0)" mig.m.3/ecc_status=1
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

@test "the library is found where a distribution or lib64 has it, under each name that a release looks for" {
  write_xclbin fft
  parts=$(dirname "$(ldconfig -p | sed -n 's/.*libxrt_core.so.2 .*=> //p')")
  mkdir red && ln -s "$parts" red/lib64
  with_noop ", root: $PWD/red"
  cycle b0 fft.xclbin
  sed -i "s|root: $PWD/red|root: /usr|" fpga.yaml
  start_agent
  cycle b0 fft.xclbin
  for folder in lib lib64 "lib/${parts##*/}"; do assert [ -e "run/n1/work/b0/xrt/$folder/libxrt_core.so.2" ]; done
}

@test "the management function's address is a mistake that names the remedy" {
  alveo_card 0000:3b:00 128
  write_xclbin fft
  write_config 'backend: xrt, scrub: none' 0000:3b:00.0
  start_agent
  run -1 cycle b0 fft.xclbin
  assert_step prepare failed 'give the user function'
}
