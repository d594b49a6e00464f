#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The installed udev rules, as udev itself reads them between a vendor's that open every device.

# bats file_tags=area:back-ends

load lib/hardware

RULES=$(dirname "$(command -v sfpga)")/../lib/udev/rules.d/99-slurm-fpga.rules

# In mounts of its own, since some versions of `udevadm test` do change /dev and /run.
try_rules() {
  local folder device=/sys/devices/function/$2
  for folder in /sys /dev /run /{etc,lib,usr/lib}/udev; do
    [[ ! -d $folder ]] || mount -t tmpfs none "$folder"
  done
  mkdir -p /run/udev/rules.d /sys/bus/pci/drivers/"$3" /sys/class/cards "$device"
  ln -s "$PWD/run" /run/slurm-fpga
  cp "$RULES" /run/udev/rules.d
  echo 'MODE="0666"' | tee /run/udev/rules.d/99-{a,z}.rules
  touch /sys/devices/function/uevent
  ln -s ../../bus/pci /sys/devices/function/subsystem
  ln -s "../../bus/pci/drivers/$3" /sys/devices/function/driver
  printf '%s\n' MAJOR=1 MINOR=3 "DEVNAME=$2" >"$device/uevent"
  ln -s ../../../class/cards "$device/subsystem"
  SYSTEMD_DEVICE_VERIFY_SYSFS=0 SYSTEMD_LOG_LEVEL=debug udevadm test --action "$1" "$device"
}

# mode_after ACTION DEVICE DRIVER
mode_after() {
  RULES=$RULES unshare --mount --propagation private bash -ec "$(declare -f try_rules); try_rules $*" 2>&1 |
    grep -oP ' MODE \K[0-7]+$' | tail -n 1
}

# assert_modes MODE ACTION
assert_modes() {
  local device
  for device in 'dfl-fme.1 dfl-pci' 'dfl-port.12 dfl-pci' 'coyote_fpga_0_v1 coyote_driver' 'renderD129 xocl'; do
    assert_equal "$device $(mode_after "$2" "$device")" "$device $1"
  done
}

with_agent() {
  dfl_card 0000:3b:00.0 0
  write_config 'backend: dfl, scrub: none' 0000:3b:00.0
  start_agent
}

@test "where sfpgad has not run, only an Alveo's management device is closed" {
  assert_equal "$(mode_after add xclmgmt256 xclmgmt)" 0600
  assert_equal "$(mode_after change xclmgmt256 xclmgmt)" 0600
  assert_modes 0666 add
}

@test "once sfpgad has run, an FPGA's new device is left to root, and no other" {
  with_agent
  stop_agent
  assert_modes 0600 add
  assert_modes 0666 change
  assert_equal "$(mode_after add renderD128 amdgpu)" 0666
}

@test "with hide_devices: false the site's rules count again" {
  with_agent
  echo 'hide_devices: false' >>fpga.yaml
  start_agent
  assert_modes 0666 add
}
