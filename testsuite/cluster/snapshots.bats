#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# When a job's files are read: at submit, at its start, and by array task.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:submitting

load lib/cluster

setup_file() { start_sandbox --nodes 1 --boards 2 --regions 0; }

teardown() {
  end_test
  rm -rf "${SANDBOX:?}"/snapshots/*
}

LOADED='IFS=,; cat $SLURM_FPGA_BITSTREAM'
digest() { sha256sum <<<"$1" | cut -d ' ' -f 1; }
folder_of() { echo "$SANDBOX/snapshots/daemon/sandbox/$(digest "$1")"; }
hold_with() { submit --hold --gres=fpga:board:1 --fpga-bitstream "$@" --wrap "$LOADED"; }
kept() { user sfpga snapshots --json "$@" | jq -r '.snapshots[].sha256' | sort | xargs; }

# output_of JOB [STATE]: lets it run.
output_of() { scontrol release "$1" && await_state "$1" "${2:-COMPLETED}" && cat "slurm-$1.out"; }

@test "rebuilding or deleting a file changes no queued job" {
  echo first >a.rbf && rebuilt=$(hold_with a.rbf)
  echo second >a.rbf && deleted=$(hold_with a.rbf)
  mkdir bundle && echo third >bundle/c.rbf
  echo '{version: 1, images: [{file: c.rbf, region: board}]}' >bundle/bundle.yaml
  bundled=$(hold_with bundle)
  rm -r a.rbf bundle
  assert_equal "$(output_of "$rebuilt") $(output_of "$deleted") $(output_of "$bundled")" 'first second third'
}

@test "nor a requeued one" {
  echo first >b.rbf
  job=$(start_obedient --gres=fpga:board:1 --fpga-bitstream=b.rbf)
  echo second >b.rbf
  scontrol requeue "$job"
  restart_at_once "$job"
  assert_equal "$(in_job "$job" "$LOADED")" first
}

@test "each content is kept once, as the user's and for nobody else" {
  echo same | tee c.rbf >d.rbf
  hold_with c.rbf
  inode=$(stat --format %i "$(folder_of same)/file")
  hold_with d.rbf
  assert_equal "$(find "$SANDBOX/snapshots" -type f -size +0 -printf '%i %u %m')" "$inode daemon 400"
  run ! other_user cat "$(folder_of same)/file"
}

@test "a damaged snapshot is never loaded, and the next submit mends it" {
  echo good >e.rbf
  failing=$(hold_with e.rbf)
  later=$(hold_with e.rbf)
  echo evil >"$(folder_of good)/file"
  assert_regex "$(output_of "$failing" FAILED)" 'its snapshot is damaged'
  hold_with e.rbf
  rm e.rbf
  assert_equal "$(output_of "$later")" good
}

@test "a node that cannot reach the snapshot takes the original, if it is unchanged" {
  echo one >f.rbf && same=$(hold_with f.rbf)
  echo two >g.rbf && changed=$(hold_with g.rbf)
  echo three >h.rbf && gone=$(hold_with h.rbf)
  rm -r h.rbf "$SANDBOX/snapshots/daemon" && echo other >g.rbf
  assert_equal "$(output_of "$same")" one
  assert_regex "$(output_of "$changed" FAILED)" "g.rbf' has changed since the job was submitted"
  assert_regex "$(output_of "$gone" FAILED)" "its snapshot is not to be had .*h.rbf': No such file"
}

@test "a folder that is another user's, or cannot be made, refuses the job and says what to do" {
  echo mine >i.rbf
  other_user mkdir -p "$SANDBOX/snapshots/daemon"
  refused 'Permission denied. Name another folder in SFPGA_SNAPSHOT_DIR' --gres=fpga:board:1 --fpga-bitstream=i.rbf
  other_user mkdir -m 777 "$SANDBOX/snapshots/daemon/sandbox"
  refused 'must be yours' --gres=fpga:board:1 --fpga-bitstream=i.rbf
  job=$(SFPGA_SNAPSHOT_DIR=$WORK/elsewhere hold_with i.rbf)
  rm i.rbf
  assert_equal "$(output_of "$job")" mine
}

@test "old snapshots expire, but not while a job may need them" {
  user() { other_user "$@"; } # One who has no requeued job.
  for name in old recent waited; do echo $name >$name.rbf && hold_with $name.rbf; done
  cd "$SANDBOX/snapshots/bin/sandbox" || return
  touch --date '9 days ago' "$(digest old)"{/file,}
  touch --date '5 days ago' "$(digest recent)"{/file,}
  cd "$WORK" || return
  echo new >new.rbf && hold_with new.rbf
  assert_equal "$(kept)" "$(for name in recent waited new; do digest $name; done | sort | xargs)"

  # A requeue hides when a job was submitted, so then any of them may be its own.
  job=$(submit --gres=fpga:board:1 --fpga-bitstream=waited.rbf obey)
  await_state "$job" RUNNING
  scontrol requeuehold "$job"
  touch --date '9 days ago' "$SANDBOX/snapshots/bin/sandbox/$(digest waited)"{/file,}
  assert_regex "$(kept --expire)" "$(digest waited)"
}

@test "--fpga-bind=start loads what a build job has made since" {
  build=$(submit --hold --wrap 'mkdir out && echo built >out/j.rbf && echo "{version: 1, images: [{file: j.rbf}]}" >out/bundle.yaml')
  for design in out/j.rbf out/; do
    waiting+=("$(submit "--dependency=afterok:$build" --gres=fpga:board:1 --fpga-bitstream=$design --fpga-bind=start --wrap "$LOADED")")
  done
  scontrol release "$build"
  for job in "${waiting[@]}"; do
    await_state "$job" COMPLETED
    assert_equal "$(<"slurm-$job.out")" built
    assert_regex "$(scontrol show job "$job")" "\"holds\":\[\{\"name\":\"(j.rbf|out)\",\"sha256\":\"$(digest built)\""
  done
  assert_equal "$(ls "$SANDBOX/snapshots")" ''
}

@test "at the start too, files are read with the user's rights alone" {
  mkdir -m 700 closed && echo secret >closed/k.rbf
  echo 'secret: [' >root.yaml && chmod 600 root.yaml
  ln -s "$SANDBOX/all-dev/node1/b1" device.yaml
  for case in 'missing.rbf:No such file' 'closed/k.rbf:Permission denied' 'closed:Permission denied' \
    'root.yaml:Permission denied' 'device.yaml:not a regular file'; do
    run ! user srun --gres=fpga:board:1 "--fpga-bitstream=${case%%:*}" --fpga-bind=start echo the script ran
    assert_output --partial "${case#*:}"
    refute_output --regexp 'secret|the script ran'
  done
  refused "--fpga-bind is 'late'; use submit or start" --gres=fpga:board:1 --fpga-bitstream=design1 --fpga-bind=late
  refused '--fpga-bind needs --fpga-bitstream' --gres=fpga:board:1 --fpga-bind=start
}

@test "each task of an array gets the design with its id" {
  for task in 0 2 4 7; do echo "file$task" >"k0$task.rbf"; done
  job=$(submit --hold --array=0-4:2,7%2 --gres=fpga:board:2 '--fpga-bitstream=k%2a.rbf,design9' --wrap "$LOADED")
  rm k0?.rbf
  scontrol release "$job"
  wait_for prints '' squeue --noheader
  for task in 0 2 4 7; do
    assert_equal "$(xargs <"slurm-${job}_$task.out")" "file$task An emulated bitstream: design9"
  done
  printf '%s\n' '#!/bin/sh' '#SBATCH --array=3-4 --gres=fpga:board:1 --fpga-bitstream=design%a' "$LOADED" >sweep
  job=$(submit --wait sweep)
  assert_equal "$(cat "slurm-$job"_[34].out | grep -o 'design.*' | xargs)" 'design3 design4'
}

@test "a sweep of 200 files is taken, and a missing one is named at submit" {
  for task in {1..200}; do echo "sweep$task" >"s$task.rbf"; done
  job=$(submit --hold --array=1-200 --gres=fpga:board:1 --fpga-bitstream=s%a.rbf --wrap "$LOADED")
  scontrol release "${job}_177"
  wait_for prints sweep177 cat "slurm-${job}_177.out"
  refused "task 201: 's201.rbf' is neither" --array=199-201 --gres=fpga:board:1 --fpga-bitstream=s%a.rbf
  refused 'needs --array' --gres=fpga:board:1 --fpga-bitstream=s%a.rbf
}
