#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Units are loaded before a job and cleaned after it, as the emulated hardware saw it.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:load-and-clean

load lib/cluster

setup_file() { start_sandbox --load-ms 300; }

setup() {
  cd "$WORK" || return
  blank_boards 'node[1-2]' 2
}

# The job's first line adds itself to the hardware's log, which so shows the order of both.
run_logged() {
  chmod 666 "$SANDBOX/events.log"
  user "$@" --wrap 'echo "0 node1 b0 job" >>../events.log'
}

@test "the load ends before the job's first line, and a scrub before the unit's next job" {
  for design in design1 design2; do
    run_logged sbatch --wait -w node1 --gres=fpga:board:2 --fpga-bitstream="$design"
  done
  run -0 events node1 b0
  assert_regex "${lines[*]}" 'load design1 job reset scrub load design2 job'
}

@test "a unit is reset and scrubbed also for the same user with the same design" {
  for _ in 1 2; do
    assert_equal "$(batch -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design14 \
      --wrap "tr -d '\0' <$(hardware region0/memory); echo secret 1<>$(hardware region0/memory)")" ''
  done
  await_all_clean
  assert_regex "$(events node1 b0r0 | xargs)" 'load design14 reset scrub reset scrub$'
}

@test "steps that overlap share a unit, and neither's start or end touches it" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design15)
  step='srun --overlap sh -c "exec 3<>\$SLURM_FPGA_DEVICES && touch open.\$0 && until [ -e open.\$1 ]; do sleep 0.1; done"'
  in_job "$job" "$step a b & $step b a && wait \$!"
  assert_equal "$(events node1 b0r0 | tail -n 1) $(grep -c 'load design15' "$SANDBOX/events.log")" 'load design15 1'
}

@test "a batch script starts only when the other node is loaded too" {
  sandbox fault node2 b0 hang
  job=$(submit --nodes 2 --gres=fpga:board:1 --fpga-bitstream=design3 \
    --wrap 'grep -c "b0 load design3" ../events.log')
  wait_for prints '*load design3' events node1 b0
  sandbox fault node2 b0 none
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out")" 2
}

@test "srun and salloc start only after the load" {
  user srun -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design4 \
    grep -q 'load design4' ../events.log
  user salloc -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design5 \
    grep -q 'load design5' ../events.log
}

@test "a job without a design gets clean units, whoever had them" {
  for type in tenant board; do
    user srun -w node1 --gres="fpga:$type:1" --fpga-bitstream=design1 \
      sh -c 'echo secret 1<>"$0"; grep -q secret "$0"' "$(hardware region0/memory)"
    run -0 other_user srun --quiet -w node1 --gres=fpga:tenant:8 \
      sh -c 'echo ${SLURM_FPGA_UNITS%%,*}; tr -d "\0" <"$0/region0/memory"; find "$0" -name design' \
      "$(hardware '')"
    assert_output b0r0
  done
}

@test "a cancelled job's units are cleaned" {
  job=$(start_holder -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design6)
  scancel "$job"
  wait_for prints $'*load design6\nreset\nscrub' events node1 b0r0
}

@test "cleaning one job's region leaves its neighbour's alone" {
  start_holder -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design7
  user srun -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design8 true
  wait_for prints $'*load design8\nreset\nscrub' events node1 b0r1
  assert_equal "$(cat "$(hardware region0/design)")" design7
}

@test "each unit gets its own design, and later steps load nothing" {
  job=$(start_holder -w node1 --gres=fpga:tenant:2 --fpga-bitstream=design9,design10)
  probe_again "$job"
  assert_equal "$(cat "$(hardware region0/design)" "$(hardware region1/design)" | xargs)" \
    'design9 design10'
  assert_equal "$(grep -c -e 'load design9' -e 'load design10' "$SANDBOX/events.log")" 2
}

@test "options in the script count as on the command line" {
  printf '%s\n' '#!/bin/sh' '#SBATCH --gres=fpga:tenant:1' '#SBATCH --fpga-bitstream=design11' \
    '#SBATCH --fpga-reload' 'cat "$SLURM_FPGA_BITSTREAM"' >script
  job=$(submit --wait script)
  assert_equal "$(<"slurm-$job.out")" 'An emulated bitstream: design11'
}

@test "a user's file is loaded from a copy that only that job's user reads, and none changes" {
  user sh -c 'umask 077; echo "my design" >"my design.rbf"'
  job=$(start_holder -w node1 --gres=fpga:board:1 --fpga-bitstream='my design.rbf')
  copy=$(seen "$job" BITSTREAM)
  rm 'my design.rbf'
  assert_equal "$(cat "$(hardware board/design)")" my_design.rbf
  assert_equal "$(user cat "$copy")" 'my design'
  run ! other_user cat "$copy"
  run ! user sh -c 'echo changed >"$0"' "$copy"
  finish "$job"
  assert [ ! -e "$copy" ]
}

# fails_with TEXT JOB: the job fails with TEXT in its output, its script unrun and its node up.
fails_with() {
  await_state "$2" FAILED
  run -0 cat "slurm-$2.out"
  assert_output --partial "$1"
  refute_output --partial 'the script ran'
  assert_idle
}

@test "a load that fails fails its job with the reason, and the node goes on" {
  write_bad_design
  fails_with 'node1: cannot load bad.rbf into b0: the emulated board reported a CRC error' \
    "$(submit -w node1 --gres=fpga:board:1 --fpga-bitstream=bad.rbf --wrap 'echo the script ran')"
  run ! user srun -w node1 --gres=fpga:board:1 --fpga-bitstream=bad.rbf echo the script ran
  assert_output --partial 'CRC error'
  refute_output --partial 'the script ran'

  user srun -w node1 --gres=fpga:board:2 --fpga-bitstream=design1 true
}

@test "a load that fails on the second node keeps the script from running on the first" {
  sandbox fault node2 b0r0 load-error
  fails_with 'node2: cannot load design1 into b0r0' \
    "$(submit --no-requeue --nodes 2 --gres=fpga:tenant:1 --fpga-bitstream=design1 --wrap 'echo the script ran')"
  sandbox fault node2 b0 load-error
  sandbox fault node2 b1 load-error
  run ! user srun --nodes 2 --gres=fpga:tenant:1 --fpga-bitstream=design1 echo the script ran
  refute_output --partial 'the script ran'
}

@test "a unit that cannot be cleaned is opened to no job" {
  job=$(start_holder -w node1 --gres=fpga:tenant:1)
  sandbox fault node1 b0r0 wipe-hang
  next=$(submit --no-requeue -w node1 --gres=fpga:tenant:8 --wrap 'echo the script ran')
  finish "$job"
  wait_for tasks_wait 1
  sandbox fault node1 b0r0 wipe-error
  fails_with 'cannot clean b0r0' "$next"
  # As to an ssh session that had joined that job.
  run -0 user ./probe ../dev/node1
  assert_line broken=b0r0

  sandbox fault node1 b0r0 none
  mend_units
  assert_equal "$(seen "$(start_holder -w node1 --gres=fpga:tenant:1)" opened)" b0r0
  assert_equal "$(stat --format %a ../dev/node1/b0r0)" 666
}

@test "without snapshots, a file that changed or became unreadable in the queue fails its job by name" {
  edit fpga.yaml 's/^(snapshot_dir:).*/\1 none/'
  echo first | tee changed.rbf >closed.rbf
  changed=$(submit --hold --gres=fpga:board:1 --fpga-bitstream=changed.rbf --wrap 'echo the script ran')
  closed=$(submit --hold --gres=fpga:board:1 --fpga-bitstream=closed.rbf --wrap 'echo the script ran')
  echo second >changed.rbf
  chmod 600 closed.rbf
  scontrol release "$changed"
  fails_with "changed.rbf' has changed since the job was submitted" "$changed"
  scontrol release "$closed"
  fails_with "closed.rbf': Permission denied" "$closed"
}

@test "a load that fails ends salloc with the reason, before its command" {
  sandbox fault node2 b0 load-error
  run ! user salloc -J doomed --nodes 2 --gres=fpga:board:1 --fpga-bitstream=design1 echo the command ran
  assert_output --partial 'node2: cannot load design1 into b0'
  refute_output --partial 'the command ran'
  wait_for prints FAILED squeue --noheader --states all --name doomed --format %T
}

@test "a job that is cancelled in mid-load frees its node at once, and leaves a clean unit" {
  sandbox fault node1 b0r0 hang
  job=$(submit_holder -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design12)
  wait_for grep -q design12 "$(hardware region0/design)"
  scancel "$job"
  await_state "$job" CANCELLED
  user srun -w node1 true

  sandbox fault node1 b0r0 none
  start_holder -w node1 --gres=fpga:tenant:8
  assert [ ! -e "$(hardware region0/design)" ]
}

@test "a signal reaches a job that waits for its load" {
  sandbox fault node1 b0r0 hang
  job=$(submit_holder -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design16)
  wait_for tasks_wait 1
  scancel --full --signal TERM "$job"
  wait_for prints '' squeue --noheader
}

@test "an salloc that is cancelled in mid-load gets its epilog" {
  sandbox fault node1 b0r0 hang
  user salloc -J waiting -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design13 touch began 3>&- &
  wait_for grep -q design13 "$(hardware region0/design)"
  scancel --name waiting
  wait $! || true
  assert [ ! -e began ]
  sandbox fault node1 b0r0 none
  wait_for prints $'*load design13\nblank\nreset\nscrub' events node1 b0r0
}

@test "a job with nothing to load does not wait for its neighbour's load" {
  user srun -w node1 --gres=fpga:tenant:8 true
  await_all_clean
  sandbox fault node1 b0r0 hang
  submit_holder -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design15
  wait_for grep -q design15 "$(hardware region0/design)"
  assert_equal "$(units_of "$(start_holder -w node1 --gres=fpga:tenant:1)")" b0r1
}
