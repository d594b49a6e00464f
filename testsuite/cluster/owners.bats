#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What a whole board's owner has beside it: cables, and the site's actions. The cards are those of
# testsuite/hardware, with the numbers of the sandbox's emulated boards, so the device cgroup is real.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:security

load lib/cluster
load ../hardware/lib/images
load ../hardware/lib/trees

FIRST=0000:05:00.0 SECOND=0000:06:00.0

setup_file() {
  start_sandbox --nodes 1 --boards 4
  export HOST
  HARDWARE_TESTS=$BATS_TEST_DIRNAME/../hardware new_host "$SANDBOX/host"
  stat --format %Hr:%Lr "$SANDBOX"/dev/node1/* >"$HOST/numbers"
  dfl_card $FIRST 0
  dfl_card $SECOND 1
  usb_cable 1-1 FIRST 0
  usb_cable 1-2 SECOND 1
  for node in ttyS7 xdma0_xvc; do
    IFS=: read -r major minor <<<"$(next_number)"
    mknod -m 666 "$HOST/dev/$node" c "$major" "$minor"
  done
  cd "$WORK" || return
  for name in blank fft; do gbs_image $name >$name.gbs; done
  # It plays a vendor's tool that loads a shell.
  printf '%s\n' '#!/bin/bash' "echo \"\$*\" >>$HOST/flashed" "ls $HOST/sys/bus/pci/devices >$HOST/on-bus" 'echo "flashed as $(id -un)"' \
    '[[ $2 != broken ]] || { echo "no such image" >&2; exit 3; }' "rm -f $HOST/jtag.\$1" \
    "echo \$2 | tee \$(find $HOST/sys/devices/*/\$1/ -name compat_id) >/dev/null" >"$SANDBOX/flash"
  chmod 755 "$SANDBOX/flash"
  append sfpgad.env "LD_PRELOAD=$SFPGA_TEST_PLUGINS/simulated_drivers.so" "SFPGA_TEST_HOST=$HOST"
  write_site <<END
sysfs_dir: $HOST/sys
dev_dir: $HOST/dev
models:
  first: &card {backend: dfl, gres_type: first, regions: 1, shell: $INTERFACE, blank: $WORK/blank.gbs, scrub: driver}
  second: {<<: *card, gres_type: second, restore: [$SANDBOX/flash, "{address}", ${INTERFACE//-/}]}
nodes:
  - names: node1
    boards:
      - {model: first, address: $FIRST, extra_devices: [usb:FIRST, $HOST/dev/ttyS7]}
      - {model: second, address: $SECOND, extra_devices: {node1: [usb:SECOND, "$HOST/dev/*_xvc"]}}
actions:
  shell:
    description: Load an approved shell
    program: [$SANDBOX/flash, "{address}", "{argument}", "{job}:{uid}"]
    arguments: [$(other_shell), broken]
    models: [second]
  slow: {program: [/bin/sleep, "1000"], timeout: 1}
END
  keep_settings
  cp --archive --link "$HOST/dev" "$HOST/all-dev"
  find "$HOST/all-dev" -type c -exec chmod 666 {} +
}

teardown() {
  rm -f "$HOST/fault"
  end_test
  await_all_clean
  rm -f "$HOST/flashed"
  hardware_saw >/dev/null
  find "$HOST/all-dev" -type c -exec chmod 666 {} +
}

other_shell() { uuid_of other | tr -d -; }

# Those of all the cables' nodes that open.
OPENS='cd ../host/all-dev; for node in bus/usb/*/* tty* *xvc; do (: <>$node) 2>/dev/null && echo $node; done | xargs'

# bats test_tags=confinement
@test "a board's cables open for its owner, and not for a neighbour, a tenant or a job without FPGAs" {
  first=$(start_obedient --gres=fpga:first:1)
  second=$(start_obedient --gres=fpga:second:1)
  assert_equal "$(in_job "$first" "$OPENS")" 'bus/usb/001/001 ttyS7 ttyUSB0'
  assert_equal "$(in_job "$second" "$OPENS")" 'bus/usb/001/002 ttyUSB1 xdma0_xvc'
  assert_equal "$(in_job "$first" 'echo $SLURM_FPGA_EXTRA_DEVICES $SLURM_FPGA_DEVICES; ls ../host/dev/bus/usb/001' | xargs)" \
    "$HOST/dev/bus/usb/001/001,$HOST/dev/ttyUSB0,$HOST/dev/ttyS7,$HOST/dev/dfl-fme.0 $HOST/dev/dfl-port.0 001"
  finish "$first"
  assert_equal "$(user srun --quiet --gres=fpga:tenant:1 bash -c "$OPENS; echo \$SLURM_FPGA_EXTRA_DEVICES")" ''
  assert_equal "$(user srun --quiet bash -c "$OPENS")" ''
}

warnings() { sfpga check --node node1 --json | jq -r '.warnings[]'; }

@test "check warns of a cable that is not listed, and of one that is unplugged" {
  assert_equal "$(warnings)" ''
  usb_cable 1-3 STRAY 2
  mv "$HOST/sys/bus/usb/devices/1-1" "$HOST/unplugged"
  wait_for prints "*lacks its extra device 'usb:FIRST': it is not plugged in*" warnings
  assert_regex "$(warnings)" "the USB cable 'Quad RS232-HS' is not confined; add usb:STRAY to"
  user srun --gres=fpga:first:1 true
  mv "$HOST/unplugged" "$HOST/sys/bus/usb/devices/1-1"
  rm "$HOST/sys/bus/usb/devices/1-3"
  wait_for prints '' warnings
}

@test "check warns of a board with a cable whose PCIe port would report its loss as fatal" {
  port=$(dirname "$(function_dir $FIRST)")
  # port_config COMMAND DEVICE-CONTROL: with the PCI Express capability second in its list.
  port_config() {
    zeros 4 && little 2 "$1" && zeros 46 && bytes 40 && zeros 11 && bytes 0548 && zeros 6
    bytes 1000 && zeros 6 && little 2 "$2"
  }
  for bits in '0x107 0' '7 4'; do
    port_config "${bits% *}" "${bits#* }" >"$port/config"
    assert_regex "$(warnings)" "JTAG into the board at $FIRST can reboot this host; .* setpci -s ${port##*/} "
  done
  port_config 7 3 >"$port/config"
  assert_equal "$(warnings)" ''
}

# bats test_tags=confinement
@test "a board that left the bus is back when its job has ended, and its owner kept the cable" {
  job=$(start_obedient --gres=fpga:first:1)
  hardware_saw
  leave_bus $FIRST
  wait_for grep -q 'not on the PCI bus' "$SANDBOX/run/node1/inventory"
  in_job "$job" "srun bash -c ': <>$HOST/dev/bus/usb/001/001'"
  next=$(submit --gres=fpga:first:1 --fpga-bitstream=fft.gbs --wrap ': <>$SLURM_FPGA_DEVICES')
  finish "$job"
  await_state "$next" COMPLETED
  assert_regex "$(hardware_saw)" "^0000:05 rescan;$FIRST port 0 load blank.*;$FIRST port 0 load fft"
}

@test "one whose design has no PCIe gets its shell from the site's program first" {
  job=$(start_obedient --gres=fpga:second:1)
  hardware_saw
  # Without hot-plug its function stays, and reads as all ones.
  touch "$HOST/jtag.$SECOND"
  printf 'f%.0s' {1..32} >"$(echo "$(dfl_engine $SECOND)"/dfl-fme-region.*/*/*/compat_id)"
  finish "$job"
  user srun --gres=fpga:second:1 true
  assert_equal "$(<"$HOST/flashed")" "$SECOND ${INTERFACE//-/}"
  assert_regex "$(hardware_saw)" "^$SECOND remove;0000:06 rescan;$SECOND port 0 load blank"
}

@test "a board's owner runs an action as root, and the shell is put back afterwards" {
  assert_regex "$(user sfpga action)" 'shell +[0-9a-f]+,broken +second +Load an approved shell'
  job=$(start_obedient --gres=fpga:second:1)
  assert_equal "$(in_job "$job" "sfpga action shell $(other_shell)")" 'flashed as root'
  assert_equal "$(<"$HOST/flashed")" "$SECOND $(other_shell) $job:$(id --user daemon)"
  finish "$job"
  user srun --gres=fpga:second:1 --fpga-bitstream=fft.gbs true
  assert_equal "$(tail -n 1 "$HOST/flashed")" "$SECOND ${INTERFACE//-/}"
}

@test "a card is off the bus while it is restored, also one with virtual functions" {
  job=$(start_obedient --gres=fpga:second:1)
  in_job "$job" "sfpga action shell $(other_shell)"
  ln -s ../none "$HOST/sys/bus/pci/devices/$SECOND/virtfn0"
  finish "$job"
  user srun --gres=fpga:second:1 true
  rm -f "$HOST/sys/bus/pci/devices/$SECOND/virtfn0"
  assert_equal "$(grep -c "$FIRST" "$HOST/on-bus") $(grep -c "$SECOND" "$HOST/on-bus")" '1 0'
}

@test "an action takes only its listed arguments, on its models, from a whole board's owner" {
  second=$(start_obedient --gres=fpga:second:1)
  tenant=$(start_obedient --gres=fpga:tenant:1)
  refused_in() {
    run -1 in_job "$1" "sfpga action $2"
    assert_output --partial "$3"
  }
  refused_in "$second" "shell '\$(id)'" 'shell takes one of'
  refused_in "$second" shell 'shell takes one of'
  refused_in "$second" 'slow 1' 'slow takes no argument'
  refused_in "$second" reboot 'no such action'
  refused_in "$second" "shell $(other_shell) --unit b0" 'b0 is not a unit of job'
  refused_in "$tenant" slow 'only the owner of a whole board'
  run -1 user env SLURMD_NODENAME=node1 sfpga action slow
  finish "$tenant"
  refused_in "$(start_obedient --gres=fpga:first:1)" "shell $(other_shell)" 'shell is for the models second'
  assert [ ! -e "$HOST/flashed" ]
  refused_in "$second" 'shell broken' "exited with 3: 'no such image'"
  refused_in "$second" slow 'did not finish within 1 s'
}

@test "a shell that fpga.yaml knows only by name is put back too, and without a restore nobody gets it" {
  edit fpga.yaml "s/shell: $INTERFACE/shell: standard, clean: reset_only/; /^    models: /d"
  sandbox restart node1/sfpgad
  user srun --gres=fpga:second:1 sfpga action shell "$(other_shell)"
  other_user srun --gres=fpga:second:1 true
  assert_equal "$(tail -n 1 "$HOST/flashed")" "$SECOND ${INTERFACE//-/}"

  edit fpga.yaml '/model: first/s/, extra_devices.*/}/'
  sandbox restart node1/sfpgad
  user srun --gres=fpga:first:1 sfpga action shell "$(other_shell)"
  await_unit node1 b0 unhealthy
  run -0 unit_field node1 b0 reason
  assert_output --partial "it has the shell '$(uuid_of other)', and had '$INTERFACE'"
  "$SANDBOX/flash" $FIRST "${INTERFACE//-/}"
  mend_units
  other_user srun --gres=fpga:first:1 true
}

@test "root can change the shell of a board that is kept for its last user" {
  edit fpga.yaml "s/shell: $INTERFACE/shell: standard, clean: between_users/"
  sandbox restart node1/sfpgad
  user srun --gres=fpga:first:1 true
  await_shell_checked() {
    wait_for prints '*"shell_to_restore":\[\]*"kept"*' cat "$SANDBOX/state/node1/ledger/$FIRST"
  }
  await_shell_checked
  "$SANDBOX/flash" $FIRST "$(other_shell)"
  user srun --gres=fpga:first:1 true
  await_shell_checked
  "$SANDBOX/flash" $FIRST "${INTERFACE//-/}"
}

@test "a restore that hangs does not leave the card off the bus" {
  edit fpga.yaml 's|restore: \[.*\]|restore: [/bin/sleep, "1000"], clean_timeout: 3|'
  sandbox restart node1/sfpgad
  job=$(start_obedient --gres=fpga:second:1)
  set_fault wipe-error
  finish "$job"
  wait_for grep -q "$SECOND remove" "$HOST/events"
  await_unit node1 b1 unhealthy
  set_fault none
  mend_units
  user srun --gres=fpga:second:1 true
}

# bats test_tags=confinement
@test "a cable that two boards list is nobody's, and so is another board's own node" {
  edit fpga.yaml "s|usb:SECOND|usb-port:1-1, $HOST/dev/dfl-port.0|"
  sandbox restart node1/sfpgad
  assert_regex "$(warnings)" "ttyUSB0', which another board has too"
  for type in first second; do
    run -0 user srun --gres=fpga:$type:1 bash -c "$OPENS"
    refute_output --regexp 'ttyUSB0|001/001'
  done
  run ! user srun --gres=fpga:second:1 bash -c ': <>../host/all-dev/dfl-port.0'
}

@test "discover makes a site from gres.conf, on which the old script runs and finds its old card" {
  printf '%s\n' "NodeName=node1 Name=fpga Type=D5005 MultipleFiles=$HOST/dev/dfl-port.1,$HOST/dev/ttyS7" \
    "NodeName=node1 Name=fpga Type=D5005 File=$HOST/dev/dfl-port.0" >old-gres.conf
  sfpga discover --node node1 --gres-conf old-gres.conf >found.yaml
  sed "/^version/d; s|# blank: .*|blank: $WORK/blank.gbs|" found.yaml | write_site
  restart_all
  resume_nodes
  for gres in fpga:D5005:1 fpga:1; do
    assert_equal "$(batch "--gres=$gres" --wrap 'echo $SLURM_FPGA_DEVICES $SLURM_FPGA_EXTRA_DEVICES')" \
      "$HOST/dev/dfl-port.1 $HOST/dev/ttyS7,$HOST/dev/dfl-fme.1"
  done
}
