#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Real formats, bundles and the catalogue, through Slurm onto emulated boards that declare a part.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:load-and-clean

load lib/cluster
load ../hardware/lib/images

setup_file() {
  start_sandbox --nodes 1 --boards 1 --regions 3
  edit fpga.yaml 's/^    regions: 3/&\n    part: xc7z020\n    shell: video\n    region_frames: [00000200, 00000201, 00000202]/'
  # These tests are about the files that users bring for regions.
  set_site 'user_designs_on_regions: true'
  keep_settings
}

# bundle NAME REGION...
bundle() {
  local region
  mkdir -p "$1"
  printf '%s\n' 'version: 1' images: >"$1/bundle.yaml"
  for region in "${@:2}"; do
    bit_image "$1$region" "0000020$region" >"$1/$region.bit"
    echo "- {file: $region.bit, region: $region, shell: video}" >>"$1/bundle.yaml"
  done
}

# The marks in the files that a job was told were loaded.
MARKS='IFS=,; echo $SLURM_FPGA_UNITS $(cat $SLURM_FPGA_BITSTREAM | grep -ao "<[a-z0-9]*>") | xargs'

@test "a design for another part, shell or slot is refused at submit, with both values" {
  bit_image k26 '' xck26-sfvc784-2LV-c 04a49093 | gzip >k26.bit.gz
  bit_image full >full.bit
  bit_image stray 00400a00 >stray.bit
  bundle audio 0 && sed -i s/video/audio/ audio/bundle.yaml
  bundle single 1
  head -c 100 full.bit >cut.bit
  refused "the part 'xck26-sfvc784-2LV-c', and the board has 'xc7z020'" --gres=fpga:board:1 --fpga-bitstream=k26.bit.gz
  refused "the shell 'audio', and the board has 'video'" --gres=fpga:tenant:1 --fpga-bitstream=audio
  refused "the slot at frame '00400a00', and region 0 is at frame '00000200'" --gres=fpga:tenant:1 --fpga-bitstream=stray.bit
  refused "it is a 'full' image" --gres=fpga:tenant:1 --fpga-bitstream=full.bit
  refused 'no node has 2 units of type tenant for this' --gres=fpga:tenant:2 --fpga-bitstream=single
  refused "cut.bit': it is truncated" --gres=fpga:board:1 --fpga-bitstream=cut.bit
}

@test "each region gets its own file of a bundle, and the job reads exactly those" {
  bundle fft 0 1 2
  run -0 batch --gres=fpga:tenant:2 --fpga-bitstream=fft --wrap "$MARKS"
  assert_output 'b0r0 b0r1 <fft0> <fft1>'
  run -0 batch --gres=fpga:board:1 --fpga-bitstream=fft/ --wrap "$MARKS"
  assert_output 'b0 <fft0> <fft1> <fft2>'
}

@test "a job is placed on the slots that its designs cover" {
  bundle last 2
  bundle middle 1
  bit_image bare 00000201 >bare.bit
  for case in '1 last:b0r2 <last2>' '1 bare.bit:b0r1 <bare>' '2 middle,last:b0r1 b0r2 <middle1> <last2>'; do
    read -r count designs <<<"${case%:*}"
    run -0 --separate-stderr batch "--gres=fpga:tenant:$count" "--fpga-bitstream=$designs" --wrap "$MARKS"
    assert_output "${case#*:}"
  done
}

@test "a job whose slot is taken waits until it is free, and is due then" {
  bundle first 0
  holder=$(start_holder --time 20 --gres=fpga:tenant:1)
  job=$(submit --time 5 --gres=fpga:tenant:1 --fpga-bitstream=first --wrap "$MARKS")
  await_start_at_end_of "$job" "$holder"
  finish "$holder"
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out") $(restarts_of "$job")" 'b0r0 <first0> 0'
}

@test "the node believes nothing that a client says of a file" {
  bit_image k26 '' xck26-sfvc784-2LV-c 04a49093 >k26.bit
  sed /part:/d "$SANDBOX/etc/fpga.yaml" >lenient.yaml
  cp "$SANDBOX/etc/fpga.yaml" strict.yaml
  # slurmctld alone reads the lenient one.
  cp lenient.yaml "$SANDBOX/etc/fpga.yaml" && sandbox restart controller && cp strict.yaml "$SANDBOX/etc/fpga.yaml"
  run ! user srun --gres=fpga:board:1 --fpga-bitstream=k26.bit echo the script ran
  assert_output --partial "node1: k26.bit does not fit b0 (model emulated): it is built for the part 'xck26"
  sandbox restart controller
}

@test "a file in a bundle that the user cannot read is refused, at submit and at the start" {
  bundle secret 0 1 2
  job=$(submit --hold --gres=fpga:tenant:1 --fpga-bitstream=secret --fpga-bind=start --wrap true)
  chmod 600 secret/0.bit
  refused "0.bit': Permission denied" --gres=fpga:tenant:1 --fpga-bitstream=secret
  scontrol release "$job"
  await_state "$job" FAILED
  assert_regex "$(<"slurm-$job.out")" "0.bit': Permission denied"
}

@test "a catalogue design needs no reconfigure, and a queued job keeps the version that it named" {
  blank_boards node1 1
  bundle one 0 1 2
  bundle two 0 1 2
  sfpga catalog add fir one
  queued=$(submit --hold --gres=fpga:tenant:1 --fpga-bitstream=fir --wrap "$MARKS")
  sfpga catalog add fir two
  assert_equal "$(batch --gres=fpga:tenant:1 --fpga-bitstream=fir --wrap "$MARKS")" 'b0r0 <two0>'
  blank_boards node1 1
  assert_equal "$(batch --gres=fpga:tenant:1 --fpga-bitstream=fir@1 --wrap "$MARKS")" 'b0r0 <one0>'
  blank_boards node1 1
  sandbox restart controller
  scontrol release "$queued"
  await_state "$queued" COMPLETED
  assert_equal "$(<"slurm-$queued.out")" 'b0r0 <one0>'
  assert_regex "$(scontrol show job "$queued")" '"designs":\[\{"name":"fir","version":"1","sha256":"[0-9a-f]{64}"'
  refused "no design 'fir@3'; its versions are 1, 2" --gres=fpga:tenant:1 --fpga-bitstream=fir@3
}

@test "a version that is withdrawn or replaced fails the jobs that wait for it" {
  bundle one 0 1 2
  bundle two 0 1 2
  sfpga catalog add iir one
  withdrawn=$(submit --hold --gres=fpga:tenant:1 --fpga-bitstream=iir --wrap true)
  replaced=$(submit --hold --gres=fpga:tenant:1 --fpga-bitstream=iir --wrap true)
  sfpga catalog remove iir
  scontrol release "$withdrawn"
  await_state "$withdrawn" FAILED
  assert_regex "$(<"slurm-$withdrawn.out")" "the catalogue has no design 'iir@1'"
  rm -r "$SANDBOX/state/catalog/iir"
  sfpga catalog add iir two
  scontrol release "$replaced"
  await_state "$replaced" FAILED
  assert_regex "$(<"slurm-$replaced.out")" 'iir@1 is not the one that was submitted'
}
