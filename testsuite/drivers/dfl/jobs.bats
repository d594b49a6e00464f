#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Whole jobs on real Slurm, through Linux's DFL drivers, as the modelled cards saw them.
# shellcheck disable=SC2016 # the jobs expand their own variables

load ../../cluster/lib/cluster
load ../../hardware/lib/images
load ../lib/cards
load ../lib/dfl
load ../lib/site

setup_file() {
  load_dfl_modules
  mkdir /run/designs && cd /run/designs && write_designs && write_oneapi sycl
  start_site /run/designs <<END
models:
  single: {backend: dfl, gres_type: single, regions: 1, blank: $PWD/blank.gbs, scrub: driver}
  dual: {backend: dfl, gres_type: dual, regions: [half, half], blank: $PWD/blank.gbs, scrub: $PWD/scrub.gbs, scrub_seconds: 0}
nodes:
  - names: node1
    boards: [{model: single, address: "$SINGLE"}, {model: dual, address: "$DUAL"}]
END
}

READ_IDS='for node in ${SLURM_FPGA_DEVICES//,/ }; do ./use_port $node; done'

@test "an sbatch reads its design's id from its board, and the next user finds the board clean" {
  run -0 batch --gres=fpga:board:1 --fpga-bitstream=fft.gbs --wrap './use_port $SLURM_FPGA_DEVICES'
  assert_output "$(id_of fft)"
  await_all_clean
  assert_regex "$(card_log single)" "port 0 in reset;$(loaded 0 fft);port 0 out of reset;.*;clear 0;clear 1\$"
  forget_logs
  run -0 other_user srun --quiet --gres=fpga:single:1 bash -c "$READ_IDS"
  assert_output "$(id_of blank)"
  await_all_clean
  assert_regex "$(card_work single)" "^$(loaded 0 blank);clear 0;clear 1"
}

@test "a board with two ports gets the design in both" {
  run -0 user srun --quiet --gres=fpga:dual:1 --fpga-bitstream=fft.gbs bash -c "$READ_IDS"
  assert_output "$(id_of fft)"$'\n'"$(id_of fft)"
  await_all_clean
  both() { echo "$(loaded 0 "$1");$(loaded 1 "$1")"; }
  assert_regex "$(card_work dual)" "$(both fft);$(both blank);$(both scrub);$(both blank)\$"
  port_runs dual 0 && port_runs dual 1
}

@test "a rejected file fails its job alone, and another user's job then runs its own design" {
  bad=$(submit --gres=fpga:single:1 --fpga-bitstream=corrupt.gbs --wrap true)
  run -0 other_user srun --quiet --gres=fpga:single:1 --fpga-bitstream=fir.gbs bash -c "$READ_IDS"
  await_state "$bad" FAILED
  assert_output "$(id_of fir)"
  assert_regex "$(<"slurm-$bad.out")" 'the card rejected it: reconfig CRC error'
  assert_equal "$(restarts_of "$bad")" 0
  assert_regex "$(card_work single)" "port 0 rejected corrupt;$(loaded 0 blank)"
}

@test "a neighbour is denied, and its rejected file keeps its port out until the card's last job has ended" {
  job=$(start_obedient --gres=fpga:half:1 --fpga-bitstream=fft.gbs)
  own=$(in_job "$job" 'echo $SLURM_FPGA_DEVICES')
  cp --archive "$own" /dev/dfl-fme.1 . && chmod 666 dfl-*
  run -0 other_user srun --quiet --gres=fpga:half:1 sh -c 'ls /dev/dfl-*; for node in dfl-*; do cat $node; done; true'
  assert_line "$(port_node "$DUAL" 1)"
  assert_line "cat: ${own##*/}: Operation not permitted"
  assert_line 'cat: dfl-fme.1: Operation not permitted'
  refute_line "$own"
  refute_line /dev/dfl-fme.1

  run ! other_user srun --gres=fpga:half:1 --fpga-bitstream=corrupt.gbs true
  assert_output --partial 'the card rejected it'
  assert_regex "$(unit_field node1 b1r1 reason)" 'port 1 is held in reset'
  next=$(submit --gres=fpga:half:2 --fpga-bitstream=fir.gbs --wrap "bash -c '$READ_IDS'")
  assert_equal "$(in_job "$job" "./use_port $own")" "$(id_of fft)"
  run ! port_runs dual 1
  finish "$job"
  await_state "$next" COMPLETED
  assert_equal "$(<"slurm-$next.out")" "$(id_of fir)"$'\n'"$(id_of fir)"
}

@test "in a job, a good load follows a rejected one, and its ssh session still opens the port" {
  job=$(start_obedient --gres=fpga:single:1)
  run -0 in_job "$job" "sfpga load corrupt.gbs; sfpga load fir.gbs && $READ_IDS && ./use_port \$SLURM_FPGA_DEVICES sfpga reset || true"
  assert_line --partial 'the card rejected it'
  assert_line "$(id_of fir)"
  assert_line --partial "a program has $(port_node "$SINGLE") open for itself alone"
  assert_equal "$(adopted "$job" node1 user "./use_port $(port_node "$SINGLE")")" "$(id_of fir)"
  run ! other_user ./use_port "$(port_node "$SINGLE")"
  finish "$job"
  wait_for prints '*Permission denied' sh -c "setpriv --reuid daemon ./use_port $(port_node "$SINGLE") 2>&1"
}

@test "a board's owner gets the engine for oneAPI's runtime, and a fat binary's .gbs is loaded" {
  job=$(start_obedient --gres=fpga:single:1 --fpga-bitstream=sycl.fpga)
  assert_equal "$(in_job "$job" "$READ_IDS")" "$(id_of sycl)"
  run -0 in_job "$job" ': <>$SLURM_FPGA_EXTRA_DEVICES && echo $SLURM_FPGA_EXTRA_DEVICES && ! ls /dev/dfl-fme.1'
  assert_line --index 0 /dev/dfl-fme.0
  refused 'starts only on a whole board' --gres=fpga:half:1 --fpga-bitstream=sycl.aocx

  # The engine lets a job take the card's port away, which the cleaning must undo.
  in_job "$job" "perl -e 'open F, q(+<), q(/dev/dfl-fme.0) and ioctl F, 0x4004b681, \$port = pack q(i), 0 or die \$!'"
  finish "$job"
  run -0 batch --gres=fpga:single:1 --fpga-bitstream=sycl.aocx --wrap "bash -c '$READ_IDS'"
  assert_equal "${lines[-1]}" "$(id_of sycl)"
}

@test "a job whose load the card never ends is requeued, and the board comes back by itself" {
  misbehave single stall-fft
  job=$(submit --gres=fpga:single:1 --fpga-bitstream=fft.gbs --wrap './use_port $SLURM_FPGA_DEVICES')
  wait_for prints 1 restarts_of "$job"
  behave single stall-fft
  await_state "$job" COMPLETED
  assert_equal "$(tail -n 1 "slurm-$job.out")" "$(id_of fft)"
}
