#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A design for each step and for each task of an array, judged by what the emulated boards hold.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:load-and-clean

load lib/cluster

setup_file() {
  start_sandbox --nodes 2 --boards 1 --regions 2 --set MaxArraySize=10001 --set MaxJobCount=30000
  # It prints what its unit holds and what it is told, and stays while the file STAY exists.
  cat >"$WORK/look" <<'END'
#!/bin/sh
part=board
case $SLURM_FPGA_UNITS in *r*) part=region${SLURM_FPGA_UNITS#*r} ;; esac
echo "$(cat ../hardware/"$SLURMD_NODENAME"/*/"$part"/design) $(cat "$SLURM_FPGA_BITSTREAM")"
while [ -e "${1-}" ]; do sleep 0.1; done
END
  chmod 755 "$WORK/look"
}

record_of() { scontrol show job "$1" | sed -n 's/^ *AdminComment=//p' | jq --compact-output ".fpga$2"; }
STEP='srun --quiet --exact --ntasks 1 --gres=fpga:tenant:1'

@test "steps side by side have different designs, and the record has each load" {
  touch stay
  job=$(start_obedient --ntasks 2 --nodes 1 --gres=fpga:tenant:2)
  in_job "$job" "$STEP --fpga-bitstream=design1 ./look stay >first 2>&1 &"
  wait_for grep -q design first
  assert_equal "$(in_job "$job" "$STEP --fpga-bitstream=design2 ./look")" 'design2 An emulated bitstream: design2'
  assert_equal "$(<first)" 'design1 An emulated bitstream: design1'
  rm stay
  wait_for prints '\[\["design1","0"],\["design2","1"]]' record_of "$job" '.nodes[0].loads | map([.name, .step])'
}

@test "a step loads once for all its tasks on each node, and a later step keeps that design" {
  echo mine >mine.rbf
  : >"$SANDBOX/events.log"
  run -0 batch --nodes 2 --ntasks 4 --ntasks-per-node 2 --gres=fpga:board:1 \
    --wrap 'srun --export=NONE --fpga-bitstream=mine.rbf ./look; srun -n2 ./look'
  assert_equal "$(uniq --count <<<"$output" | xargs)" '6 mine.rbf mine'
  assert_equal "$(grep -c ' load ' "$SANDBOX/events.log")" 2
}

@test "a step never loads under another: it is refused with --overlap, and otherwise waits" {
  touch stay
  job=$(start_obedient --ntasks 2 --nodes 1 --gres=fpga:tenant:1)
  in_job "$job" "$STEP --fpga-bitstream=design3 ./look stay >first 2>&1 &"
  wait_for grep -q design3 first
  run ! in_job "$job" "$STEP --overlap --fpga-bitstream=design4 ./look"
  assert_output --partial 'another step of the job runs on'
  run ! in_job "$job" 'srun --immediate=1 --exact --ntasks 1 --gres=fpga:tenant:1 --fpga-bitstream=design4 ./look'
  assert_output --partial 'Unable to create step'
  in_job "$job" "$STEP --fpga-bitstream=design4 ./look >second 2>&1 &"
  run -1 grep design4 "$SANDBOX/events.log"
  rm stay
  wait_for grep -q '^design4 ' second
}

@test "a step's design meets the policy and the checks of a job's" {
  echo mine >mine.rbf
  job=$(start_obedient --gres=fpga:tenant:1)
  run ! in_job "$job" 'srun --fpga-bitstream=mine.rbf echo it ran'
  assert_output --partial catalogue
  run ! in_job "$job" 'srun --fpga-bitstream=missing.rbf echo it ran'
  assert_output --partial "'missing.rbf' is neither"
  run ! in_job "$job" 'srun --gres=none --fpga-bitstream=design1 echo it ran'
  assert_output --partial 'the step has none here'
  run -0 user srun --jobid "$job" --fpga-bitstream=design5 ./look
  assert_output 'design5 An emulated bitstream: design5'

  write_bad_design
  job=$(start_obedient --gres=fpga:board:1)
  run ! in_job "$job" 'srun --overcommit -n2 --fpga-bitstream=bad.rbf echo it ran'
  refute_line 'it ran'
  assert_equal "$(in_job "$job" 'srun --fpga-bitstream=mine.rbf ./look')" 'mine.rbf mine'
}

@test "an array of 10,000 files is taken, and each task gets its own as it was then" {
  mkdir sweep
  seq 0 9999 | awk '{ file = "sweep/k" $1 ".rbf"; print "kernel" $1 >file; close(file) }'
  mv sweep/k9876.rbf gone
  PATIENCE=600 refused "task 9876: cannot open '$WORK/sweep/k9876.rbf'" --array=0-9999 --gres=fpga:board:1 --fpga-bitstream=sweep/k%a.rbf
  mv gone sweep/k9876.rbf
  job=$(PATIENCE=600 submit --hold --array=0-9999 --gres=fpga:board:1 --fpga-bitstream=sweep/k%a.rbf look)
  rm -r sweep
  scontrol release "${job}_"{0,5000,9999}
  for task in 0 5000 9999; do wait_for prints "k$task.rbf kernel$task" cat "slurm-${job}_$task.out"; done
  assert_equal "$(record_of "${job}_5000" '.designs[0].name')" '"k5000.rbf"'
  # slurmctld saves all that it keeps of a job, and the digests alone would take 640 kB.
  await_saved_state
  assert [ "$(stat --format %s "$SANDBOX/state/slurmctld/job_state")" -lt 100000 ]
}
