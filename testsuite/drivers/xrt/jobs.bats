#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Whole jobs on real Slurm, through XRT's drivers and library, as the modelled cards saw them.
# shellcheck disable=SC2016 # the jobs expand their own variables

load ../../cluster/lib/cluster
load ../../hardware/lib/images
load ../lib/cards
load ../lib/xrt
load ../lib/site

setup_file() {
  # It plays a GPU, and has the lowest number until a test takes it away.
  load_modules vgem
  load_xrt
  mkdir /run/designs && cd /run/designs && write_designs
  start_site /run/designs <<END
models:
  first: {backend: xrt, gres_type: first, scrub: $PWD/scrub.xclbin}
  second: {backend: xrt, gres_type: second, scrub: $PWD/scrub.xclbin}
nodes:
  - names: node1
    boards: [{model: first, address: "$FIRST"}, {model: second, address: "$SECOND"}]
END
}

@test "an sbatch uses its design and the card's memory, and the next user finds neither" {
  run -0 batch --gres=fpga:board:1 --fpga-bitstream=fft.xclbin \
    --wrap "cat $BENCHES/first/design; ./use_alveo fft.xclbin secret; ./use_alveo fft.xclbin"
  assert_output "fftfound ''"$'\n'"found 'secret'"
  await_all_clean
  assert_regex "$(card_log first)" 'load fft;reset;load scrub$'
  memory_is_clear first
  run -0 other_user srun --quiet --gres=fpga:first:1 sh -c "cat $BENCHES/first/design; ./use_alveo fft.xclbin"
  assert_output "scrubfound ''"
}

# xocl frees the uuid for each load, also under a reader, which then crashes the kernel.
@test "a job's card is read back only when the job asks, and not while its program has it open" {
  tracing=/sys/kernel/tracing
  mount -t tracefs none $tracing
  calls() { awk -v name="$1" '$1 == name { print $2 }' $tracing/kprobe_profile; }
  has_more_calls() { (($(calls "$1") > $2)); }
  printf '%s\n' 'p:read_back xocl:xclbinuuid_show' 'p:probe xocl:nodma_show' >$tracing/kprobe_events
  job=$(start_obedient --gres=fpga:board:2 --fpga-bitstream=fft.xclbin)
  echo 1 >$tracing/events/kprobes/enable
  wait_for has_more_calls probe 4
  assert_equal "$(calls read_back)" 0

  in_job "$job" "sfpga load blank.xclbin b1 8<>$(render_node "$FIRST")"
  with_one_open=$(calls read_back)
  in_job "$job" 'sfpga load fft.xclbin b1'
  assert_equal "$(($(calls read_back) - with_one_open))" "$((with_one_open + 1))"

  in_job "$job" './use_alveo blank.xclbin'
  if [[ $(design_in first) == blank ]]; then other=b1; else other=b0; fi
  in_job "$job" "sfpga load fft.xclbin $other"
  run -0 sfpga status --json "$job"
  assert_output --partial "self-loaded:$(uuid_of blank)"
}

@test "a design that the job loaded itself is on record when its script has ended" {
  job=$(submit --gres=fpga:board:1 --wrap './use_alveo fft.xclbin')
  await_state "$job" COMPLETED
  run -0 scontrol show job "$job"
  assert_output --regexp "\"name\":\"self-loaded\",\"id\":\"$(uuid_of fft)\""
}

@test "the cards of a job with two keep their numbers over the cleaning" {
  before=$(render_node "$FIRST")
  run -0 user srun --quiet --gres=fpga:board:2 --fpga-bitstream=fft.xclbin cat "$BENCHES"/{first,second}/design
  assert_output fftfft
  await_all_clean
  assert_equal "$(design_in first) $(design_in second) $(render_node "$FIRST")" "scrub scrub $before"
}

@test "after sfpga reset the script and its ssh session open the card, and a neighbour cannot" {
  owner=$(start_obedient --gres=fpga:second:1 --fpga-bitstream=fft.xclbin)
  neighbour=$(start_obedient --gres=fpga:first:1)
  run -0 in_job "$owner" 'sfpga reset && ./use_alveo fft.xclbin'
  assert_line "found ''"
  adopted "$owner" node1 user ": <>$(render_node "$SECOND")"
  run ! adopted "$neighbour" node1 user ": <>$(render_node "$SECOND")"
  run ! other_user sh -c ": <>$(render_node "$SECOND")"
}

@test "while a job resets its card by itself it has no node, and a job that starts then is denied it afterwards" {
  owner=$(start_obedient --gres=fpga:first:1)
  node=$(render_node "$FIRST")
  misbehave first slow-reset
  # It keeps a descriptor of the node's path, which opens no device.
  give_order "$owner" "perl -e 'sysopen P, q($node), 010000000; open F, q(+<), q($node); ioctl F, 0x6455, 0; close F;
    sleep 1 while -e q($node); open G, q(+<), q(/proc/self/fd/) . fileno P or print \$!'"
  assert_equal "$(await_order "$owner")" 'Permission denied'
  wait_for test ! -e "$node"
  bystander=$(start_obedient)
  behave first slow-reset
  wait_for in_job "$owner" ": <>$node"
  mknod -m 666 copy c 226 "${node##*D}"
  run ! in_job "$bystander" ': <>copy'
  assert_output --partial 'Operation not permitted'
  run -1 grep 'unhealthy' "$SANDBOX/log/sfpgad-node1.out"
}

@test "a job that ends in its card's reset leaves it clean for the next, which waits" {
  user srun --gres=fpga:first:1 --fpga-bitstream=fft.xclbin sh -c \
    './use_alveo fft.xclbin secret && perl -e "open F, q(+<), q($SLURM_FPGA_DEVICES) =~ s/,.*//r; ioctl F, 0x6455, 0 or die"'
  run -0 other_user srun --quiet --gres=fpga:first:1 --fpga-bitstream=fft.xclbin ./use_alveo fft.xclbin
  assert_output "found ''"
  assert_regex "$(card_log first)" '^load fft;reset;reset;load scrub;load fft'
}

@test "a card that comes back under a new number is its owner's there, by ssh too, and nobody else's" {
  rmmod vgem
  owner=$(start_obedient --gres=fpga:second:1)
  other=$(other_user sbatch --parsable --gres=fpga:first:1 --wrap 'touch started; exec sleep 1000')
  wait_for test -e started
  in_job "$owner" 'sfpga reset'
  assert_equal "$(render_node "$SECOND")" /dev/dri/renderD128
  assert_equal "$(in_job "$owner" 'ls /dev/dri; ./use_alveo fft.xclbin')" $'renderD128\n'"found ''"
  adopted "$owner" node1 user ': <>/dev/dri/renderD128'
  run ! adopted "$other" node1 other_user ': <>/dev/dri/renderD128'
}

@test "a node's only card is back in its job's script after a reset that took /dev/dri's last node" {
  echo "$FIRST" >/sys/bus/pci/drivers/xocl/unbind
  owner=$(start_obedient --gres=fpga:second:1)
  run -0 in_job "$owner" 'sfpga reset && ./use_alveo fft.xclbin'
  assert_line "found ''"
  echo "$FIRST" >/sys/bus/pci/drivers/xocl/bind
}
