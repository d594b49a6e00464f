#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The real back ends through whole jobs, over the simulated drivers of testsuite/hardware. Their
# device nodes take the numbers of the sandbox's emulated boards, so the device cgroup is real.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:back-ends

load lib/cluster
load ../hardware/lib/images
load ../hardware/lib/trees

FIRST=0000:05:00.0 SECOND=0000:06:00.0

build_cards() {
  HARDWARE_TESTS=$BATS_TEST_DIRNAME/../hardware new_host "$SANDBOX/host"
  stat --format %Hr:%Lr "$SANDBOX"/dev/node1/* >"$HOST/numbers"
  dfl_card $FIRST 0
  dfl_card $SECOND 1
  dfl_card 0000:07:00.0 2
  alveo_card 0000:3b:00 128
  alveo_card 0000:5e:00 129
  alveo_card 0000:af:00 130
  coyote_card 0000:c1:00.0 0 1
  soc_board
  mkdir "$HOST/dev/dri"
  IFS=: read -r major minor <<<"$(next_number)"
  mknod -m 666 "$HOST/dev/dri/renderD131" c "$major" "$minor"
  mknod -m 666 "$HOST/dev/null" c 1 3
}

write_fpga_yaml() {
  cat <<END
version: 1
run_dir: $SANDBOX/run
state_dir: $SANDBOX/state
snapshot_dir: $SANDBOX/snapshots/%u
sysfs_dir: $HOST/sys
dev_dir: $HOST/dev
user_designs_on_regions: true
models:
  d5005: {backend: dfl, gres_type: d5005, regions: [port], shell: $INTERFACE, blank: $WORK/blank.gbs, scrub: driver}
  unready: {backend: dfl, gres_type: unready}
  u55c: {backend: xrt, gres_type: u55c, scrub: none, xrt: {noop: true}}
  coyote: {backend: coyote, gres_type: coyote, regions: 1, blank: $WORK/site.yaml, scrub: none}
  kria:
    backend: fpga_manager
    gres_type: kria
    blank: $WORK/blank.bit
    fpga_manager: {firmware_dir: $HOST/firmware, devices: "uio:accel*", user_overlays: true}
nodes:
  - names: node1
    boards:
      - {model: d5005, address: $FIRST}
      - {model: d5005, address: $SECOND}
      - {model: unready, address: "07:00.0"}
      - {model: u55c, address: "3b:00.1"}
      - {model: u55c, address: "5e:00.1"}
      - {model: u55c, address: "af:00.1"}
      - {model: coyote, address: "c1:00.0"}
      - {model: kria, address: $MANAGER}
END
}

setup_file() {
  start_sandbox --nodes 1 --boards 4
  export HOST
  build_cards
  cd "$WORK" || return
  for name in blank fft fir; do gbs_image $name >$name.gbs; done
  bit_image blank >blank.bit
  bin_image shell-000ff1ce-1 00000100 >site_shell_top.bin
  bin_image blank 00000200 >vfpga.bin
  echo '{version: 1, images: [{file: site_shell_top.bin, region: shell}, {file: vfpga.bin, region: 0}]}' >site.yaml
  write_fpga_yaml >"$SANDBOX/etc/fpga.yaml"
  append sfpgad.env "LD_PRELOAD=$SFPGA_TEST_PLUGINS/simulated_drivers.so" "SFPGA_TEST_HOST=$HOST"
  append gres.conf "Name=gpu File=$HOST/dev/dri/renderD131"
  edit slurm.conf "s/^GresTypes=/&gpu,/; s/Gres=fpga.*/$(sfpga config 2>/dev/null | grep -o 'Gres=fpga[^ ]*'),gpu:1/"
  keep_settings
}

# A design that an earlier test has left would turn the next job to the other card.
setup() {
  cd "$WORK" || return
  srun --quiet --gres=fpga:d5005:2 true
  await_all_clean
}

teardown() {
  rm -f "$HOST/fault"
  end_test
}

# The FPGA nodes that a step sees. renderD131 plays a GPU.
SEES='cd ../host/dev; for node in $(find * -type c ! -name null ! -name renderD131 | sort); do (: <>$node) 2>/dev/null || node=$node:denied; echo $node; done | xargs'

# bats test_tags=confinement
@test "dfl: an sbatch has its port loaded first, opens only that, and leaves it clean" {
  # A design that is kept would be blanked only after five minutes.
  edit fpga.yaml 's/^  d5005: [{]/&keep_design: 0, /'
  restart_all
  run -0 batch --gres=fpga:port:1 --fpga-bitstream=fft.gbs \
    --wrap "tail -n 1 ../host/events; echo \$SLURM_FPGA_DEVICES \$SLURM_FPGA_ADDRESSES; $SEES"
  assert_line --index 0 "$FIRST port 0 load fft 64 bytes"
  assert_line --index 1 "$HOST/dev/dfl-port.0 $FIRST"
  assert_line dfl-port.0
  await_all_clean
  assert_regex "$(hardware_saw)" "load fft 64 bytes;$FIRST port 0 load blank 64 bytes;$FIRST port 0 reset;$FIRST inf0_clear;$FIRST inf1_clear\$"
}

@test "dfl: a design is reused after a reset and a scrub, and blanked for a job that names none" {
  user srun --gres=fpga:port:1 --fpga-bitstream=fft.gbs --fpga-reuse true
  user srun --gres=fpga:port:1 --fpga-bitstream=fft.gbs --fpga-reuse true
  await_all_clean
  wipe="$FIRST port 0 reset;$FIRST inf0_clear;$FIRST inf1_clear"
  assert_regex "$(hardware_saw)" "load fft 64 bytes;$wipe;$wipe\$"
  other_user srun --gres=fpga:port:2 true
  assert_regex "$(hardware_saw)" "$FIRST port 0 load blank"
}

@test "dfl: another interface is refused at submit, and a rejected load fails the job alone" {
  gbs_image wrong "$(uuid_of other)" >wrong.gbs
  refused "the shell '$(uuid_of other)', and the board has '$INTERFACE'" --gres=fpga:port:1 --fpga-bitstream=wrong.gbs
  await_all_clean
  gbs_image corrupt >corrupt.gbs
  run ! user srun --gres=fpga:port:1 --fpga-bitstream=corrupt.gbs true
  assert_output --partial 'cannot load corrupt.gbs into b0r0: the card rejected it: reconfig CRC error'
  other_user srun --gres=fpga:port:2 --fpga-bitstream=fft.gbs true
  refute_regex "$(hardware_saw)" 'stays in reset'
}

@test "dfl: a job loads and resets its port, and keeps its design over the reset" {
  job=$(start_obedient --gres=fpga:d5005:1)
  hardware_saw
  run -0 in_job "$job" 'sfpga load fir.gbs && sfpga reset'
  assert_line 'node1 b0 was reset, and holds fir.gbs'
  assert_equal "$(hardware_saw)" "$FIRST port 0 load fir 64 bytes;$FIRST port 0 reset"
}

# bats test_tags=confinement
@test "every node is denied to a job without FPGAs, also those of a model that is not offered" {
  chmod 666 "$HOST"/dev/dfl-*.2
  run -0 srun ./probe "$HOST/dev"
  assert_line opened=null
  assert_line --regexp '^denied=.*dfl-fme.2,.*dfl-port.2,'
  refused "model unready is not offered, as its boards cannot be cleaned" --gres=fpga:unready:1
  assert_equal "$(sfpga list --json | jq -r '.units[] | select(.unit == "b2").state')" offline
}

# bats test_tags=confinement
@test "xrt: a job with the middle card of three sees only that, beside its GPU" {
  start_obedient --gres=fpga:u55c:1
  write_xclbin fft
  job=$(start_obedient --gres=gpu:1,fpga:u55c:1 --fpga-bitstream=fft.xclbin)
  run -0 in_job "$job" "echo \$SLURM_FPGA_DEVICES; $SEES; : <>dri/renderD131"
  assert_output "$HOST/dev/dri/renderD129"$'\ndri/renderD129'
}

# bats test_tags=confinement
@test "xrt: the real library finds that card as its device 0" {
  start_obedient --gres=fpga:u55c:1
  mkdir -p xrt && ln -sfn "$(dirname "$(ldconfig -p | sed -n 's/.*libxrt_core.so.2 .*=> //p')")" xrt/lib
  first_card() {
    srun --quiet --gres=fpga:u55c:1 unshare --mount sh -c 'mount --bind "$0/sys" /sys && mount --rbind "$0/dev" /dev &&
      XILINX_XRT=$PWD/xrt SFPGA_TEST_HOST=$0 LD_PRELOAD=$1/simulated_drivers.so "$1/../first_card"' \
      "$HOST" "$SFPGA_TEST_PLUGINS"
  }
  : >"$HOST/opened"
  first_card
  assert_equal "$(sort -u "$HOST/opened")" renderD129

  edit fpga.yaml '1a hide_devices: false'
  reconfigure
  run ! first_card
}

# bats test_tags=confinement
@test "coyote: a shell that a job loads brings new nodes into its running script" {
  bin_image shell-00000007-2 00000100 >shell_top.bin
  job=$(start_obedient --gres=fpga:coyote:1)
  run -0 in_job "$job" "sfpga load shell_top.bin && srun printenv SLURM_FPGA_DEVICES && $SEES"
  assert_line --partial 'which only new steps have in SLURM_FPGA_DEVICES'
  assert_line "$HOST/dev/coyote_fpga_0_v1,$HOST/dev/coyote_fpga_0_v0"
  assert_line 'coyote_fpga_0_v0 coyote_fpga_0_v1'
  finish "$job"
  await_all_clean
  assert_regex "$(hardware_saw)" 'shell load 00000007.*shell load 000ff1ce'
}

# bats test_tags=confinement
@test "fpga_manager: a job opens the device that its overlay made, and a reset loads it again" {
  bit_image fft >fft.bit
  overlay 'firmware-name = "fft.bit.bin"' 'test-uio = <0>' >fft.dtbo
  echo '{version: 1, images: [{file: fft.bit, overlay: fft.dtbo}]}' >fft.yaml
  job=$(start_obedient --gres=fpga:kria:1 --fpga-bitstream=fft.yaml)
  hardware_saw
  run -0 in_job "$job" "echo \$SLURM_FPGA_DEVICES; sfpga reset; $SEES"
  assert_output "$HOST/dev/uio0"$'\nnode1 b7 was reset, and holds fft.yaml\nuio0'
  assert_regex "$(hardware_saw)" 'remove slurm-fpga-b7;full load fft decoupled;apply slurm-fpga-b7'
}

in_sandbox() { nsenter --target "$(<"$SANDBOX/run/holder.pid")" --mount "$@"; }

# bats test_tags=confinement
@test "in a view of /dev itself, terminals, shared memory, links and other devices work" {
  # The sandbox gets a /dev of its own, so that no node is made in the machine's.
  # Without the emulated boards of other sandboxes, which come and go.
  in_sandbox bash -O extglob -ec 'mkdir "$0"; mount -t tmpfs -o mode=755 none "$0"
    cp --archive --one-file-system /dev/!(tap*|pts|shm|mqueue|hugepages) "$0"; mkdir "$0/pts" "$0/shm"
    for below in pts shm; do mount --rbind /dev/$below "$0/$below"; done; mount --move "$0" /dev' "$SANDBOX/own-dev"
  edit fpga.yaml /^dev_dir/d
  restart_all
  run -0 user srun --quiet --gres=fpga:port:1 bash -ec 'find /dev -name "dfl-*" -o -name "renderD1[23]?" -o -name "xclmgmt*"; : <>"$SLURM_FPGA_DEVICES"
    script --quiet --command tty /dev/null; echo shared >/dev/shm/sfpga.$$; cat /dev/shm/sfpga.$$; rm /dev/shm/sfpga.$$
    head --bytes 3 /dev/zero | wc -c; cat <(echo piped) >/dev/stdout' </dev/null
  in_sandbox umount --lazy /dev
  assert_regex "$(tr -d '\r' <<<"$output" | xargs)" '^/dev/dfl-port.0 /dev/pts/[0-9]+ shared 3 piped$'
}

# move_port ADDRESS OLD NEW NUMBERS: as the kernel does when it probes a card again.
move_port() {
  local ports
  ports=$(dirname "$(dfl_engine "$1")")
  [[ $2 == "$3" ]] || mv "$ports/dfl-port.$2" "$ports/dfl-port.$3"
  echo "$4" >"$ports/dfl-port.$3/dev"
  mknod -m 666 "$HOST/new-node" c "${4%:*}" "${4#*:}"
  rm -f "$HOST/dev/dfl-port.$2"
  mv "$HOST/new-node" "$HOST/dev/dfl-port.$3"
}

port_numbers() { cat "$(dirname "$(dfl_engine "$1")")"/dfl-port.*/dev; }

# Each step prints its card's address, its node's numbers, and whether that opens.
TELL='echo $SLURM_FPGA_ADDRESSES $(stat --format %Hr:%Lr $SLURM_FPGA_DEVICES); '$SEES

# bats test_tags=confinement
@test "after a reset that renumbers, the script has its card's new node and no other job has" {
  owner=$(start_obedient --gres=fpga:port:1)
  bystander=$(start_obedient)
  await_holder "$(other_user sbatch --parsable hold)"
  old=$(port_numbers $FIRST)
  move_port $FIRST 0 7 "$(next_number)"
  in_job "$owner" 'sfpga reset'
  assert_equal "$(in_job "$owner" "$SEES")" dfl-port.7
  run ! in_job "$bystander" ': <>../host/dev/dfl-port.7'
  # Only now can the user be admitted, and neither a newer job nor another user's stands in the way.
  newer=$(start_obedient)
  finish "$bystander"
  wait_for adopted "$owner" node1 user ": <>$HOST/dev/dfl-port.7"
  run ! in_job "$newer" ': <>../host/dev/dfl-port.7'
  run ! adopted "$owner" node1 other_user ": <>$HOST/dev/dfl-port.7"
  move_port $FIRST 7 0 "$old"
  # With nothing to tell the agent of it.
  wait_for prints dfl-port.0 in_job "$owner" "$SEES"
}

# bats test_tags=confinement
@test "cards that swap numbers unannounced stay with their jobs, in new steps and new jobs" {
  first=$(start_obedient --gres=fpga:port:1)
  second=$(start_obedient --gres=fpga:port:1)
  old_first=$(port_numbers $FIRST) old_second=$(port_numbers $SECOND)
  echo "$TELL" >tell
  # The agent must not find half of it done, and close a node that is then replaced.
  swap() {
    kill -STOP "$(<"$SANDBOX/run/sfpgad-node1.pid")"
    move_port $FIRST 0 0 "$1" && move_port $SECOND 1 1 "$2"
    kill -CONT "$(<"$SANDBOX/run/sfpgad-node1.pid")"
  }
  swap "$old_second" "$old_first"
  assert_equal "$(in_job "$first" 'srun sh tell' | xargs)" "$FIRST $old_second dfl-port.0"
  assert_equal "$(in_job "$second" 'srun sh tell' | xargs)" "$SECOND $old_first dfl-port.1"
  # What the first script's cgroup still allows is now the other card, by no path that it can open.
  assert_equal "$(in_job "$first" 'stat --format %Hr:%Lr ../host/dev/dfl-*')" "$old_second"
  assert_equal "$(stat --format %u:%a "$HOST/dev/dfl-port.1")" 0:600
  cancel_all
  await_all_clean
  swap "$old_first" "$old_second"
  assert_equal "$(batch --gres=fpga:port:1 --wrap 'sh tell' | xargs)" "$FIRST $old_first dfl-port.0"
}

use_three_ports() {
  if ! grep -qx 3 "$(dfl_engine 0000:07:00.0)/ports_num"; then
    kill_daemon sfpgad-node1 # It would take the card for a broken one while that is half made.
    rm -rf "$(function_dir 0000:07:00.0)" "$HOST"/sys/bus/pci/{devices,drivers/dfl-pci}/0000:07:00.0
    dfl_card 0000:07:00.0 2 3
  fi
  edit fpga.yaml "s|unready: .*|unready: {backend: dfl, regions: [third, third, third], blank: $WORK/blank.gbs, scrub: none}|"
  edit slurm.conf "s/Gres=fpga[^ ]*/$(sfpga config 2>/dev/null | grep -o 'Gres=fpga[^ ]*'),gpu:1/"
  restart_all
  resume_nodes
}

@test "dfl: on a card with three ports an idle one is held back, so that a stuck one gets its turn" {
  use_three_ports
  gbs_image corrupt >corrupt.gbs
  job=$(start_obedient --gres=fpga:third:1)
  run ! other_user srun --gres=fpga:third:1 --fpga-bitstream=corrupt.gbs true
  await_unit node1 b2r2 unhealthy
  refute_regex "$(hardware_saw)" unbind
  next=$(submit --gres=fpga:third:3 --fpga-bitstream=fft.gbs --wrap true)
  finish "$job"
  await_state "$next" COMPLETED
  assert_regex "$(hardware_saw)" '0000:07:00.0 bind dfl-pci;.*port 1 load fft'
}

@test "dfl: a load that fails as the card breaks requeues its job, also while a neighbour has a port" {
  use_three_ports
  start_obedient --gres=fpga:third:1
  wait_for prints '' grep -rl '"state":"dirty"' "$SANDBOX/state/node1/ledger"
  echo fatal >"$HOST/fault"
  job=$(submit --gres=fpga:third:1 --fpga-bitstream=fft.gbs --wrap true)
  wait_for prints 1 restarts_of "$job"
  rm "$HOST/fault"
  put "$(dfl_engine 0000:07:00.0)" errors/catfatal_errors=0x0
}

@test "a card with an odd value is named, slurmd starts, and the other cards work" {
  compat_id=$(dfl_engine $FIRST)/dfl-fme-region.0/fpga_region/region90/compat_id
  : >"$compat_id"
  restart_all
  run -1 sfpga check --node node1
  assert_line --regexp "^node1: board b0 at $FIRST: .*compat_id holds '', not a uuid"
  user srun --gres=fpga:u55c:1 true
  wait_for prints "board b0 at $FIRST: *" unit_field node1 b0 reason
  assert_equal "$(user srun --gres=fpga:port:1 printenv SLURM_FPGA_ADDRESSES)" "$SECOND"
  echo "${INTERFACE//-/}" >"$compat_id"
  user srun --gres=fpga:port:2 true
}
