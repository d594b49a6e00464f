#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The device fabric: every kind of step sees its job's channel device, and no other.
# The driver is mem, which has no device with such a minor, so none is ever opened.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:networking

load lib/cluster

setup_file() {
  start_sandbox --nodes 1 --cpu-nodes 1 --channels 2
  edit fpga.yaml "s|^fabric:|&\n  device: {driver: mem, directory: $SANDBOX/channels, gres: gpu}|"
  edit slurm.conf 's/^GresTypes=.*/&,gpu/; /^NodeName=cpu1/s/$/ Gres=gpu:4/'
  for number in {0..3}; do mknod "$SANDBOX/gpu$number" c 1 $((200 + number)); done
  append gres.conf "NodeName=cpu1 Name=gpu File=$SANDBOX/gpu[0-3]"
  printf '%s\n' '#!/bin/sh' "find $SANDBOX/channels -mindepth 1 -exec stat -c '%n %Hr:%Lr %U %a' {} + | sed 's|.*/||'" \
    'echo "$SLURM_FPGA_CHANNEL ${SLURM_FPGA_CHANNEL_DEVICE##*/}"' >"$WORK/look"
  chmod 755 "$WORK/look"
  keep_settings
}

# assert_sees_own TEXT: that ./look printed.
assert_sees_own() {
  local channel=${1##*channel}
  assert_equal "$1" "channel$channel 1:$channel daemon 600"$'\n'"$channel channel$channel"
}

assert_every_step_sees_own() {
  local other job
  other=$(start_obedient "$@")
  job=$(start_obedient "$@")
  assert_sees_own "$(in_job "$job" ./look)"
  assert_equal "$(in_job "$job" 'srun ./look')" "$(in_job "$job" ./look)"
  assert_distinct "$(in_job "$job" ./look | tail -n 1)" "$(in_job "$other" ./look | tail -n 1)"
  assert_equal "$(user srun --quiet ./look)$(ls "$SANDBOX/channels")" ' '
  finish "$job"
  assert_sees_own "$(user srun --quiet "$@" ./look)"
  assert_sees_own "$(user salloc --quiet "$@" srun --interactive ./look)"
}

# bats test_tags=confinement
@test "in an FPGA job" {
  assert_every_step_sees_own --gres=fpga:tenant:1
}

@test "in a GPU job on a node without FPGAs" {
  assert_every_step_sees_own --gpus=1
  assert_sees_own "$(user srun --quiet --ntasks 1 --ntasks-per-gpu=1 ./look)"
}

@test "with steps that the job manages itself" {
  append slurm.conf SlurmctldParameters=enable_stepmgr
  restart_all
  assert_every_step_sees_own --gres=gpu:1
}

@test "with job_container/tmpfs, also for a session that joins the job" {
  use_job_containers
  assert_every_step_sees_own --gres=fpga:tenant:1
  cancel_all
  assert_every_step_sees_own --gres=gpu:1
  job=$(start_obedient --gres=gpu:1)
  # As pam_slurm_adopt does.
  run nsenter --target "$(<"$SANDBOX/run/holder.pid")" --mount \
    nsenter "--mount=$(find "$SANDBOX/containers" -path "*/$job/.ns")" ls "$SANDBOX/channels"
  assert_output "channel$(in_job "$job" 'echo $SLURM_FPGA_CHANNEL')"
}

@test "GPU and FPGA jobs draw on one pool, across a restart, and no job drops its licence" {
  gpu=$(start_obedient --gpus-per-task=1 --ntasks 1)
  kill_controller
  fpga=$(start_obedient --gres=fpga:board:1)
  third=$(submit --gres=gpu:1 obey)
  await_pending "$third" Licenses
  run ! user scontrol update "job=$gpu" licenses=
  user scontrol update "job=$third" licenses=
  await_pending "$third" Licenses
  channel=$(in_job "$gpu" ./look)
  assert_distinct "${channel##*channel}" "$(in_job "$fpga" 'echo $SLURM_FPGA_CHANNEL')"
  assert_equal "$(sfpga status "$gpu" --json | jq .channel)" "${channel##*channel}"
  finish "$gpu"
  assert_equal "$(in_job "$third" ./look)" "$channel"
}

@test "the components of a heterogeneous job see one channel" {
  run -0 user srun --quiet --gres=fpga:tenant:1 ./look : --gres=gpu:1 ./look
  assert_equal "$(sort -u <<<"$output" | wc -l) ${#lines[@]}" '2 4'
}

@test "stale channel devices go when slurmd starts, and nothing else does" {
  mknod "$SANDBOX/channels/channel0" c 1 210
  touch "$SANDBOX/channels/channel1.txt"
  sandbox restart cpu1
  assert_equal "$(ls "$SANDBOX/channels")" channel1.txt
  rm "$SANDBOX/channels/channel1.txt"
}

@test "on a node without the driver jobs run without a device" {
  edit fpga.yaml 's/driver: mem/driver: nvidia-caps-imex-channels/'
  reconfigure
  for gres in gpu:1 fpga:board:1; do assert_regex "$(user srun --quiet "--gres=$gres" ./look)" '^[12] $'; done
}

@test "without the site's word a GPU job has no channel" {
  edit fpga.yaml 's/, gres: gpu//'
  reconfigure
  assert_equal "$(user srun --quiet --gres=gpu:1 ./look)" ' '
}

@test "a mistake in fpga.yaml does not stop GPU jobs" {
  append fpga.yaml 'nonsense: 1'
  reconfigure
  assert_sees_own "$(user srun --quiet --gres=gpu:1 ./look)"
}
