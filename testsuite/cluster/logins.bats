#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Outside a job a device opens only for root and for the user whose job has it, whatever its mode.

# bats file_tags=area:security,confinement

load lib/cluster

setup_file() {
  start_sandbox --nodes 1 --boards 1 --regions 2 --pool-board 2
  mkdir "$SANDBOX/far"
  # No driver has this major number, so an open that the kernel allows finds no device.
  for slot in 0 1; do mknod --mode 666 "$SANDBOX/far/net0.$slot" c 60 $slot; done
  set_pool "devices: \"$SANDBOX/far/{board}.{slot}\""
  keep_settings
}

setup() {
  cd "$WORK" || return
  blank_boards node1 1
}

# opened_by USER [DIR]: the nodes that open for a login of that user's.
opened_by() { as_login "$1" ./probe "${2:-../dev/node1}" | sed -n 's/^opened=//p'; }
slots_opened_by() { as_login "$1" ./probe ../far | sed -n 's/^broken=//p'; }

@test "a login opens no idle device, and root's opens them all" {
  run -0 as_login user ./probe ../dev/node1
  assert_line denied=b0,b0mgmt,b0r0,b0r1
  assert_equal "$(opened_by env)" b0,b0mgmt,b0r0,b0r1
  assert_equal "$(slots_opened_by user)" ''
  assert_equal "$(slots_opened_by env)" net0.0,net0.1
}

@test "a unit opens for its job's user alone, over restarts, and until the job ends" {
  job=$(start_obedient --gres=fpga:tenant:1)
  unit=$(in_job "$job" 'printenv SLURM_FPGA_UNITS')
  for event in true 'kill_daemon sfpgad-node1' 'sandbox restart node1/sfpgad' reconfigure; do
    $event
    assert_equal "$(opened_by user)" "$unit"
    assert_equal "$(opened_by other_user)" ''
  done
  finish "$job"
  await_all_clean
  assert_equal "$(opened_by user)" ''
}

@test "so does a slot's device" {
  job=$(start_obedient --fpga-remote=lab)
  device=$(in_job "$job" 'printenv SLURM_FPGA_REMOTE_0_DEVICES')
  for event in true reconfigure; do
    $event
    assert_equal "$(slots_opened_by user)" "${device##*/}"
    assert_equal "$(slots_opened_by other_user)" ''
  done
  finish "$job"
  wait_for prints '' squeue --noheader
  assert_equal "$(slots_opened_by user)" ''
}

@test "an earlier job's private node opens neither another user's unit, nor one that is not clean" {
  job=$(start_obedient --gres=fpga:board:1)
  exec {kept}<"/proc/$(in_job "$job" "echo \$PPID")/root$SANDBOX/dev/node1"
  private=/proc/self/fd/$kept
  assert_equal "$(opened_by user "$private")" b0,b0r0,b0r1
  finish "$job"

  others=$(other_user sbatch --parsable --gres=fpga:board:1 hold)
  await_holder "$others"
  assert_equal "$(opened_by user "$private")" ''

  sandbox fault node1 b0 wipe-hang
  finish "$others"
  next=$(submit_holder --gres=fpga:board:1)
  wait_for tasks_wait 1
  assert_equal "$(opened_by user "$private")" ''
  sandbox restart node1/sfpgad --kill
  assert_equal "$(opened_by user "$private")" ''
  sandbox fault node1 b0 none
  await_holder "$next"
  assert_equal "$(seen "$next" opened)" b0,b0r0,b0r1
  exec {kept}<&-
}

@test "hide_devices: false leaves it to the nodes' modes, and without that line they close again" {
  set_site 'hide_devices: false'
  reconfigure
  assert_equal "$(opened_by user)" b0,b0mgmt,b0r0,b0r1
  assert_equal "$(slots_opened_by user)" net0.0,net0.1
  edit fpga.yaml '/^hide_devices:/d'
  reconfigure
  assert_equal "$(opened_by user)$(slots_opened_by user)" ''
}

@test "sfpgad takes the filters away for a removal, and slurmd's next start brings them back" {
  nsenter --target "$(<"$SANDBOX/run/holder.pid")" --mount --cgroup \
    "$(dirname "$(command -v sfpga)")/../sbin/sfpgad" --remove-filters --node node1
  assert_equal "$(opened_by user)" b0,b0mgmt,b0r0,b0r1
  sandbox restart node1
  assert_equal "$(opened_by user)" ''
}

@test "slurmd does not start where it cannot close the devices, and sfpga check foresees it" {
  mount=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)
  [[ $mount != /sys/fs/cgroup ]] || skip 'Slurm itself needs that mount'
  in_sandbox=(nsenter --target "$(<"$SANDBOX/run/holder.pid")" --mount --cgroup)
  "${in_sandbox[@]}" umount "$mount"
  foreseen=$("${in_sandbox[@]}" sfpga check --node node1 2>&1) || true
  run sandbox restart node1
  "${in_sandbox[@]}" mount --types cgroup2 none "$mount"
  sandbox restart node1
  assert_failure
  assert grep -q 'the devices cannot be closed to logins .*no cgroup2 is mounted' "$SANDBOX/log/slurmd-node1.log"
  assert_regex "$foreseen" 'node1: slurmd could not close the devices to logins: no cgroup2 is mounted'
}

@test "sfpga check names a cgroup2 that is mounted read-only" {
  mount=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)
  # shellcheck disable=SC2016 # the inner shell expands it
  run -1 unshare --mount sh -c 'mount -o remount,bind,ro "$0" && sfpga check --node node1' "$mount"
  assert_output --partial "node1: slurmd could not close the devices to logins: $mount is mounted read-only"
}

@test "sfpga check names a kernel that refuses either filter" {
  run -0 sfpga check --node node1
  without_bpf=(setpriv --bounding-set '-bpf,-sys_admin,-net_admin')
  run -1 "${without_bpf[@]}" sfpga check --node node1
  assert_output --partial 'node1: slurmd could not close the devices to logins: the kernel refuses to'
  set_site 'hide_devices: false'
  run -1 "${without_bpf[@]}" sfpga check --node node1
  assert_output --partial 'node1: slurmd could not close the addresses of pools: the kernel refuses to'
}
