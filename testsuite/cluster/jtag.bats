#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Boards on USB-JTAG cables, through the real openFPGALoader, as the emulated FPGAs saw it.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:back-ends

load lib/cluster
load ../hardware/lib/images

PARTS=(xc7z020 xc7z020 lfe5u-45f gw1nr-9c 10cl025 5cseba6 10m50d xc3s500e)

setup_file() {
  start_sandbox --nodes 1 "${PARTS[@]/#/--jtag-board=}"
  edit fpga.yaml 's/^    part: (.*)/&\n    gres_type: t\1\n    load_timeout: 10/'
  sed -n '/^models:/,$p' "$SANDBOX/etc/fpga.yaml" >"$WORK/site"
  write_site <"$WORK/site"
  keep_settings
}

teardown() {
  sandbox fault node1 b0 none
  end_test
  await_all_clean
}

setup() {
  cd "$WORK" || return
  : >"$SANDBOX/events.log"
}

# image PART [DESIGN]: one of the sandbox's files.
image() { echo "$SANDBOX/catalog/${2:-design1}/$1".*; }
saw() { events node1 "$1" | uniq | paste -sd ';'; }
ZYNQ=--gres=fpga:txc7z020:1

@test "each maker's board gets its file in SRAM whatever that is called, and is erased afterwards" {
  for board in 0 2 3 4 5; do
    for name in top.mcs x.svf.bit top.jed; do
      cp "$(image "${PARTS[board]}")" $name
      user srun "--gres=fpga:t${PARTS[board]}:1" --fpga-bitstream=$name \
        sh -c "test \$SLURM_FPGA_UNITS != b$board || grep -q ' b$board load design1$' ../events.log"
      await_all_clean
    done
    assert_equal "$(saw "b$board")" 'blank;load design1;blank;load design1;blank;load design1;blank'
  done
}

@test "real files of AMD's, Lattice's and Altera's arrive whole, also with swapped words" {
  samples=${SFPGA_TEST_SAMPLES-}
  if [[ -e $samples/MANIFEST.tsv ]]; then
    cp "$samples"/{z7020-video-full.bit,10cl025-full.rbf,lab/{ecp5-diamond,xc3s500e}.bit} .
    for file in z7020-video-full.bit ecp5-diamond.bit 10cl025-full.rbf xc3s500e.bit; do
      user srun --gres=fpga:board:1 --fpga-bitstream=$file true
    done
    # Each count is from the file's preamble on, and the processor on a Zynq's chain adds no byte.
    assert_equal "$(grep -oP ' \Kb\d load .*' "$SANDBOX/events.log" | xargs)" \
      'b0 load 4045516-bytes b2 load 180230-bytes b4 load 718539-bytes b7 load 72128-bytes'
  fi
  tail -c +47 "$(image xc7z020)" | tail -c 304 >plain.bin
  swap_words plain.bin swapped.bin
  user srun $ZYNQ --fpga-bitstream=swapped.bin true
  assert_regex "$(saw b0)" 'load design1'
}

@test "a file for another part is refused at submission, with both parts named" {
  bit_image top '' 7a35tcsg324 0362d093 >arty.bit
  bin_image top '' 0362d093 >arty.bin
  lattice_image 81112043 >other.bit
  { zeros 32 | tr '\0' '\377' && printf j && zeros $((368011 - 33)); } >small.rbf
  refused "the part '7a35tcsg324', and the board has 'xc7z020'" $ZYNQ --fpga-bitstream=arty.bit
  refused "of the part 'xc7a35t', and the board has '03727093' of the part 'xc7z020'" $ZYNQ --fpga-bitstream=arty.bin
  refused "the part 'LFE5UM5G-45F', and the board has 'lfe5u-45f'" --gres=fpga:tlfe5u-45f:1 --fpga-bitstream=other.bit
  refused "the part 'EP4CE6', and the board has '10cl025'" --gres=fpga:t10cl025:1 --fpga-bitstream=small.rbf
  refused "the part 'GW1NR-9C', and the board has 'xc7z020'" $ZYNQ "--fpga-bitstream=$(image gw1nr-9c)"
  bit_image top 00420100 >partial.bit
  refused "it is a 'partial' image" $ZYNQ --fpga-bitstream=partial.bit
}

@test "SVF is played only from the catalogue, and a MAX 10 takes nothing else" {
  cp "$(image 10m50d)" mine.rbf
  refused "taken only from root's part of the catalogue" --gres=fpga:t10m50d:1 --fpga-bitstream=mine.rbf
  refused "the board takes 'svf'" --gres=fpga:t10m50d:1 "--fpga-bitstream=$(image 10cl025)"
  run ! user srun --gres=fpga:t10m50d:1 sfpga load mine.rbf
  assert_output --partial "taken only from root's part of the catalogue"
  sfpga catalog delegate class daemon
  user sfpga catalog add class.mine mine.rbf
  refused "taken only from root's part" --gres=fpga:t10m50d:1 --fpga-bitstream=class.mine
  # The loader itself knows neither such comments nor empty lines.
  { printf '\xef\xbb\xbf// A comment\r\n\r\n' && sed 's/(/(\n  /; s/$/\r/' mine.rbf; } >edited
  sfpga catalog add edited edited
  user srun --gres=fpga:t10m50d:1 --fpga-bitstream=edited true
  assert_regex "$(saw b6)" 'load design1'
}

@test "a board whose load hung returns by itself, once it can be erased" {
  sandbox fault node1 b3 hang
  run ! user srun --gres=fpga:tgw1nr-9c:1 --fpga-bitstream=design1 true
  assert_output --partial 'cannot load design1 into b3'
  sandbox fault node1 b3 none
  await_unit node1 b3 free
}

@test "a load that leaves DONE low fails its job, although the loader exits with 0" {
  for board in 0 2 4; do
    sed 's/An emulated bitstre/A corrupt bitstream/' "$(image "${PARTS[board]}")" >bad
    run ! user srun "--gres=fpga:t${PARTS[board]}:1" --fpga-bitstream=bad echo the script ran
    assert_output --partial 'DONE is low'
    refute_output --partial 'the script ran'
    assert_regex "$(saw "b$board")" refuse
  done
  await_all_clean
  assert_equal "$(sfpga list --json | jq '[.units[].state] | unique | join(",")')" '"free"'
}

@test "a load that hangs is ended, and its job runs on the other board" {
  sandbox fault node1 b0 hang
  job=$(submit $ZYNQ --fpga-bitstream=design1 --wrap 'echo $SLURM_FPGA_UNITS')
  await_unit node1 b0 unhealthy
  assert_regex "$(unit_field node1 b0 reason)" 'did not finish within 10 s'
  await_state "$job" COMPLETED
  assert_equal "$(tail -n 1 "slurm-$job.out")" b1
}

@test "a job has its own cable and console, runs the loader itself, and reaches no other board" {
  first=$(start_obedient $ZYNQ)
  second=$(start_obedient $ZYNQ)
  run -0 in_job "$second" 'echo $SLURM_FPGA_CABLE $SLURM_FPGA_CONSOLE; : <>$SLURM_FPGA_CABLE <>$SLURM_FPGA_CONSOLE &&
    find ../dev/node1 -type c | sort; ls ../hardware/node1/sys/bus/usb/devices'
  assert_equal "${lines[*]}" "$SANDBOX/dev/node1/bus/usb/001/003 $SANDBOX/dev/node1/ttyUSB3 ../dev/node1/bus/usb/001/003 ../dev/node1/ttyUSB3 1-2"
  chmod 666 ../all-dev/node1/ttyUSB*
  run -0 in_job "$second" ./probe
  assert_line opened=ttyUSB3

  options=$(in_job "$second" 'echo $SLURM_FPGA_LOADER_OPTIONS')
  run ! in_job "$first" "openFPGALoader $options $(image xc7z020 design2)"
  in_job "$second" "openFPGALoader \$SLURM_FPGA_LOADER_OPTIONS $(image xc7z020 design3)"
  assert_equal "$(in_job "$second" 'eval "$(sfpga env)"; echo $SLURM_FPGA_LOADER_OPTIONS')" "$options"
  cancel_all
  await_all_clean
  assert_equal "$(saw b0) $(saw b1)" 'blank blank;load design3;blank'
}

@test "a board that keeps its design after the erasing leaves service" {
  job=$(start_obedient $ZYNQ --fpga-bitstream=design1)
  sandbox fault node1 b0 wipe-error
  finish "$job"
  await_unit node1 b0 unhealthy
  assert_regex "$(unit_field node1 b0 reason)" 'does not show that it is erased'
}

@test "an unplugged board leaves service, and comes back by itself with a new device" {
  before=$(user srun $ZYNQ printenv SLURM_FPGA_CABLE)
  await_all_clean
  sandbox fault node1 b0 vanish
  await_unit node1 b0 unhealthy
  assert_regex "$(unit_field node1 b0 reason)" 'it is not plugged in'
  job=$(submit --gres=fpga:txc7z020:2 --fpga-bitstream=design2 --wrap 'IFS=,; for node in $SLURM_FPGA_CABLE; do : <>$node && echo $node; done')
  await_pending "$job" 'fpga: it needs units that are out of service*'
  sandbox fault node1 b0 none
  await_state "$job" COMPLETED
  assert_equal "$(grep -cvxF "$before" "slurm-$job.out")" 2
  assert_regex "$(saw b0)" 'blank;load design2'
}

@test "a board of another part than fpga.yaml says is sent nothing" {
  edit fpga.yaml 's/usb:EMULATED0/usb:X/; s/usb:EMULATED2/usb:EMULATED0/; s/usb:X/usb:EMULATED2/'
  restart_all
  : >"$SANDBOX/events.log"
  run -1 sfpga check --offline --node node1 --hardware b0 --design design1
  assert_output --partial "its cable leads to the part 'LFE5U-45F', and fpga.yaml says 'xc7z020'"
  assert_equal "$(saw b2)" ''
  restore_settings
}

@test "discover asks new cables for their parts, writes what config takes, and leaves listed ones alone" {
  job=$(start_obedient $ZYNQ --fpga-bitstream=design1)
  run -0 sfpga discover --node node1
  assert_line --partial 'nothing differs'
  cancel_all
  await_all_clean
  { grep -E '^(version|sysfs_dir|dev_dir):' ../etc/fpga.yaml && echo 'models: {}' && echo 'nodes: []'; } >empty.yaml
  run -0 sfpga discover --node node1 --config empty.yaml --json
  assert_equal "$(jq --raw-output '[.boards[].part] | join(" ")' <<<"$output")" \
    'xc7z020 xc7z020 LFE5U-45F GW1NR-9C EP4CE22 5CSEBA6 10M50D xc3s500e'
  jq --raw-output .yaml <<<"$output" >found.yaml
  run -0 sfpga config --config found.yaml
  assert_line --regexp '^NodeName=node1 Gres=.*fpga:board:8'
}
