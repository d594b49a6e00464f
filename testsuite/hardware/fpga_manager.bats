#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The fpga_manager back end's writes to sysfs and configfs, as a simulated kernel saw them.

# bats file_tags=area:back-ends

load lib/hardware

# with_soc MORE-OF-THE-MODEL [MORE-OF-ITS-SECTION [FAMILY]]
with_soc() {
  soc_board "${3-}"
  write_config "backend: fpga_manager, fpga_manager: {firmware_dir: $HOST/firmware${2:+, $2}}, $1" "$MANAGER"
  start_agent
}

# package FOLDER MARK: a dfx-mgr base with one accelerator for two slots.
package() {
  local slot dir
  mkdir -p "$1"
  echo '{"shell_type": "PL_DFX", "num_pl_slots": 2}' >"$1/shell.json"
  bin_image base >"$1/base.bit.bin"
  overlay 'firmware-name = "base.bit.bin"' >"$1/base.dtbo"
  for slot in 0 1; do
    dir=$1/$2/$2_slot$slot && mkdir -p "$dir"
    bin_image "$2$slot" "0000020$slot" >"$dir/partial.bit.bin"
    overlay 'firmware-name = "partial.bit.bin"' partial-fpga-config ${3:+"test-uio = <$slot>"} >"$dir/partial.dtbo"
  done
}

@test "a .bit, a .bin of either word order and a boot image all reach the port bare and swapped, as full" {
  bit_image blank >blank.bit
  with_soc "blank: $PWD/blank.bit"
  bit_image fft >fft.bit
  bin_image fft >fft.bin
  swap_words fft.bin swapped.bin
  bit_image fft '' xck26-sfvc784-2LV-c 04a49093 >k26.bit
  write_boot_image boot.bin k26.bit
  cycle b0 fft.bit
  hardware_saw
  for file in fft.bit fft.bin swapped.bin boot.bin; do
    run -0 cycle b0 $file
    assert_step 'read back' skipped
    assert_step reset passed 'it has no reset, and was loaded again'
    assert_equal "$(hardware_saw)" 'full load fft direct;full load fft direct;full load blank direct'
  done
  assert_equal "$(find "$HOST/firmware" -type f)" ''
}

@test "a slot is loaded and blanked through its overlay, which names our copy" {
  package k26 blank
  package k26 aes with-uio
  with_soc "regions: 2, shell: k26, blank: $PWD/k26/blank" 'region_devices: ["uio:accel0", "uio:accel1"]'
  echo 0 >"$HOST/sys/class/fpga_manager/fpga0/flags"
  sfpga catalog add aes k26/aes
  cycle b0r1 aes
  blank='partial load blank1 decoupled;apply slurm-fpga-b0r1'
  aes='remove slurm-fpga-b0r1;partial load aes1 decoupled;apply slurm-fpga-b0r1'
  assert_equal "$(hardware_saw)" "$blank;$aes;$aes;remove slurm-fpga-b0r1;$blank"
  assert_regex "$(cat sfpgad.log)" "created $HOST/dev/uio1"
}

@test "a whole board gets the package's base and then each slot, and loses them in reverse" {
  package k26 blank
  package k26 aes
  with_soc "regions: 2, blank: $PWD/k26/blank"
  sfpga catalog add aes k26/aes
  cycle b0 aes
  run -0 hardware_saw
  assert_regex "${output//slurm-fpga-/}" \
    'remove b0r1;remove b0r0;remove b0;full load base decoupled;apply b0;partial load aes0 decoupled;apply b0r0;partial load aes1 decoupled;apply b0r1;'
}

@test "an overlay that leaves the load to others is applied after a direct one" {
  with_soc 'scrub: none' 'user_overlays: true'
  bit_image fft >fft.bit
  overlay 'firmware-name = "fft.bit.bin"' external-fpga-config >fft.dtbo
  echo '{version: 1, images: [{file: fft.bit, overlay: fft.dtbo}]}' >fft.yaml
  cycle b0 fft.yaml
  assert_regex "$(hardware_saw)" '^full load fft direct;apply slurm-fpga-b0;.*remove slurm-fpga-b0$'
}

@test "an overlay is taken only from the catalogue, and only if it is compiled" {
  with_soc 'scrub: none, regions: 2'
  package k26 aes
  run -1 cycle b0r0 k26/aes
  assert_output --partial "which this site takes only from root's part of its catalogue"
  echo '/dts-v1/;' >k26/aes/aes_slot0/partial.dtbo
  sfpga catalog add aes k26/aes
  run -1 cycle b0r0 aes
  assert_step load failed 'not a compiled device tree'
  assert_equal "$(hardware_saw)" ''
}

@test "a design for another part, shell or slot never reaches the port, and both values are quoted" {
  with_soc 'scrub: none, regions: 2, part: xc7z020clg400-1, shell: video, region_frames: [00420100, 0x400A00]'
  bit_image other '' xck26-sfvc784-2LV-c 04a49093 >other.bit
  bin_image other '' 04a49093 >other.bin
  bit_image full >full.bit
  bit_image slot1 00400a00 >slot1.bit
  echo '{version: 1, images: [{file: slot1.bit, region: 0}]}' >liar.yaml
  echo '{version: 1, images: [{file: slot1.bit, region: 1, shell: audio}]}' >audio.yaml
  misfit() {
    run -1 cycle "$1" "$2"
    assert_output --partial "$3"
  }
  misfit b0 other.bit "the part 'xck26-sfvc784-2LV-c', and the board has 'xc7z020clg400-1'"
  misfit b0 other.bin "the IDCODE '04a49093' of the part 'xck26', and the board has '03727093'"
  misfit b0r0 full.bit "it is a 'full' image, and a region takes a 'partial' one"
  misfit b0r0 slot1.bit "the slot at frame '00400a00', and region 0 is at frame '00420100'"
  misfit b0r0 liar.yaml "the slot at frame '00400a00', and region 0 is at frame '00420100'"
  misfit b0r0 audio.yaml 'it has images for region 1, and none for region 0'
  misfit b0r1 audio.yaml "the shell 'audio', and the board has 'video'"
  assert_equal "$(hardware_saw)" ''
  cycle b0r1 slot1.bit
  assert_regex "$(hardware_saw)" '^partial load slot1 direct'
}

@test "a partial image that does not say which slot it is for is refused" {
  with_soc 'scrub: none, regions: 2'
  bit_image slot1 00400a00 >slot1.bit
  for unit in b0r1 b0; do
    run -1 cycle $unit slot1.bit
    assert_output --partial 'put it in a bundle that names its region'
  done
}

@test "the public samples go to their own slots" {
  need_samples
  with_soc 'scrub: none, regions: 2, part: xc7z020, region_frames: [00420100, 00400a00]'
  run -1 cycle b0r1 "$SAMPLES/z7020-invert-s0-partial.bit"
  assert_output --partial "at frame '00420100', and region 1 is at frame '00400a00'"
  run -1 cycle b0r1 "$SAMPLES/k26-aes128-slot1-partial.bit"
  assert_output --partial "the part 'xck26-sfvc784-2LV-c', and the board has 'xc7z020'"
}

@test "Versal takes a .pdi as it is, and nothing else" {
  with_soc 'scrub: none' '' Versal
  write_pdi full.pdi full
  bit_image fft >fft.bit
  cycle b0 full.pdi
  assert_regex "$(hardware_saw)" '^full load pdi direct'
  run -1 cycle b0 fft.bit
  assert_step load failed 'which the Xilinx Versal FPGA Manager does not take'
}

@test "each failure is named, also those that the write does not report" {
  package k26 aes
  with_soc 'scrub: none, regions: 2' 'user_overlays: true'
  bit_image fft >fft.bit
  set_fault crc
  run -1 cycle b0 fft.bit
  assert_step load failed "the manager is in the state 'write error': reconfig CRC error"
  run -1 cycle b0r0 k26/aes
  assert_step load failed 'the kernel did not apply its overlay'
  set_fault silent
  run -1 cycle b0 fft.bit
  assert_step load failed "'write complete error'"
  set_fault overlay
  mkdir "$HOST/sys/kernel/config/device-tree/overlays/k26-starter-kits"
  run -1 cycle b0r0 k26/aes
  assert_step load failed 'these others may be in its way: k26-starter-kits'
  assert_equal "$(ls "$HOST/sys/kernel/config/device-tree/overlays")" k26-starter-kits
}

@test "a blank design that leaves something out is a problem before any job meets it" {
  bit_image blank 00000200 >slot0.bit
  bit_image blank >full.bit
  echo '{version: 1, images: [{file: slot0.bit, region: 0}]}' >slots.yaml
  echo '{version: 1, images: [{file: slot0.bit, region: 0}, {file: full.bit, region: shell}]}' >short.yaml
  for case in 'slots:it has no image for the whole board' 'short:none for region 1'; do
    write_config "backend: fpga_manager, regions: 2, blank: $PWD/${case%%:*}.yaml" "$MANAGER"
    run -1 sfpga check --offline
    assert_line --regexp "^the blank design of model card: .*${case#*:}"
  done
  write_config "backend: fpga_manager, blank: $PWD/slot0.bit" "$MANAGER"
  run -1 sfpga check --offline
  assert_line 'the blank design of model card: it is a partial image, and would leave the rest of the board as it is'
}
