#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# sfpga load and sfpga reset, inside a job and without root.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:load-and-clean

load lib/cluster

setup_file() { start_sandbox --regions 2; }

# What the hardware has logged since the last call.
news() {
  cut -d ' ' -f 2- "$SANDBOX/events.log" | paste -sd ';'
  : >"$SANDBOX/events.log"
}

setup() {
  cd "$WORK" || return
  blank_boards 'node[1-2]' 2
}

@test "a load changes the job's unit, keeps its memory, and is scrubbed only when the job ends" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design1)
  news
  run -0 in_job "$job" "echo kept 1<>'$(hardware region0/memory)'; sfpga load design2"
  assert_output 'node1 b0r0 holds design2'
  assert_equal "$(news) $(head -n 1 "$(hardware region0/memory)")" 'node1 b0r0 load design2 kept'
  finish "$job"
  wait_for prints $'blank\nreset\nscrub' events node1 b0r0
}

@test "later steps, status, list and the job's record show what was loaded last" {
  use_site 'user_designs_on_regions: true'
  job=$(start_obedient -w node1 --gres=fpga:tenant:2 --fpga-bitstream=design1)
  user sh -c 'umask 077; echo "my design" | gzip >mine.rbf.gz'
  run -0 in_job "$job" 'sfpga load ./mine.rbf.gz b0r1 --json'
  assert_equal "$(user cat "$(jq -r '.units[0].bitstreams[0]' <<<"$output")")" 'my design'
  run -0 in_job "$job" 'cat "$SLURM_FPGA_BITSTREAM"; srun sh -c "IFS=,; cat \$SLURM_FPGA_BITSTREAM"'
  assert_output $'An emulated bitstream: design1\nAn emulated bitstream: design1\nmy design'
  run -0 sfpga status "$job"
  assert_line --regexp '^node1 +b0r0,b0r1 +design1,mine.rbf.gz '
  assert_equal "$(sfpga list --json | jq -r '.units[2].design')" mine.rbf.gz
  assert_regex "$(scontrol show job "$job")" "\"holds\":.*\"sha256\":\"$(sha256sum <mine.rbf.gz | cut -c -64)\""
}

@test "copies that no unit holds any more are removed" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:1)
  in_job "$job" 'for n in 1 2 3 4; do sfpga load design$n; done'
  assert_equal "$(find "$SANDBOX/state/node1/store/$job" -type f -printf '%f')" design4.rbf
}

@test "a board's owner resets it and keeps it, and the neighbour notices nothing" {
  owner=$(start_obedient -w node1 --gres=fpga:board:1 --fpga-bitstream=design1)
  neighbour=$(start_obedient -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design2)
  before=$(in_job "$owner" './probe' && in_job "$neighbour" 'srun ./probe')
  news
  run -0 in_job "$owner" 'sfpga reset && sfpga reset b0r1'
  assert_line 'node1 b0 was reset, and holds design1'
  assert_equal "$(news)" 'node1 b0 reset;node1 b0r1 reset'
  assert_equal "$(in_job "$owner" './probe' && in_job "$neighbour" 'srun ./probe')" "$before"
}

@test "a reset that loses the design voids it, and the same design is then really loaded" {
  job=$(start_obedient -w node1 --gres=fpga:board:1 --fpga-bitstream=design1)
  rm "$(hardware board/design)"
  run -0 in_job "$job" 'sfpga reset && srun ./probe'
  assert_line 'node1 b0 was reset, and holds no known design'
  refute_line --partial BITSTREAM
  assert_equal "$(sfpga status --json "$job" | jq '.nodes[0].units[0].design')" null
  news
  in_job "$job" 'sfpga load design1 && sfpga load design1'
  assert_equal "$(news)" 'node1 b0 load design1;node1 b0 load design1'
}

@test "a load from outside under a job voids its design" {
  probe_often && sandbox restart node1/sfpgad
  job=$(start_obedient -w node1 --gres=fpga:board:1 --fpga-bitstream=design1)
  echo own >"$(hardware board/design)"
  wait_for prints '*"design": "self-loaded:own"*' sfpga status --json "$job"
  run -0 in_job "$job" 'srun ./probe'
  refute_line --partial BITSTREAM
}

@test "a load that slurmctld missed reaches the job's record later" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design1)
  await_saved_state
  kill_daemon slurmctld
  in_job "$job" 'sfpga load design9'
  sandbox restart controller
  wait_for prints '*design9*' sfpga status "$job"
}

@test "a board's owner can load each region with a design of its own" {
  job=$(start_obedient -w node1 --gres=fpga:board:1)
  run -0 in_job "$job" 'sfpga load design1,design2 b0r0 b0r1 && sfpga reset b0r0'
  assert_output $'node1 b0r0 holds design1\nnode1 b0r1 holds design2\nnode1 b0r0 was reset, and holds design1'
  assert_equal "$(sfpga status --json "$job" | jq -r '.nodes[0].units[0].design')" design1+design2
}

@test "a load from outside between two jobs is noticed, and cleaned away" {
  user srun -w node1 --gres=fpga:tenant:1 true
  await_all_clean
  echo stray >"$(hardware region0/design)"
  news
  user srun -w node1 --gres=fpga:tenant:1 test ! -e "$(hardware region0/design)"
  assert_regex "$(news)" '^node1 b0r0 blank;node1 b0r0 reset;node1 b0r0 scrub'
}

@test "a region's owner reaches neither the board nor a neighbour, whatever its variables say" {
  victim=$(start_obedient -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design1)
  job=$(start_obedient -w node1 --gres=fpga:tenant:1)
  news
  for order in 'sfpga reset b0' 'sfpga reset b0r1 b0r0' 'sfpga load design2 b0r0'; do
    run -1 in_job "$job" "$order"
    assert_output --regexp "b0(r0)? is not a unit of job $job, which has b0r1 here"
  done
  run -1 in_job "$job" 'SLURMD_NODENAME=node2 sfpga reset'
  assert_output --partial 'in no job that has FPGAs on this node'
  assert_equal "$(news)" ''
  in_job "$job" "SLURM_JOB_ID=$victim SLURM_FPGA_UNITS=b0r0 sfpga reset"
  assert_equal "$(news)" 'node1 b0r1 reset'
}

@test "a process outside the job is refused, also the job's own user and root" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:1)
  news
  export SLURM_JOB_ID=$job SLURM_FPGA_UNITS=b0r0 SLURMD_NODENAME=node1
  for who in user other_user env; do
    run -1 $who sfpga load design1
    assert_output --partial 'in no job that has FPGAs on this node'
  done
  unset SLURM_JOB_ID
  run -1 user srun -w node1 sfpga reset --all
  assert_output --partial 'in no job that has FPGAs on this node'
  assert_equal "$(news)" ''
}

@test "a narrower step works on its own share unless it asks for more" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:2)
  news
  in_job "$job" 'srun --gres=fpga:tenant:1 sfpga load design3'
  assert_equal "$(news)" 'node1 b0r0 load design3'
  run -1 in_job "$job" 'srun --gres=none sfpga reset'
  assert_output --partial 'this step has no units'
  in_job "$job" 'srun --gres=none sfpga load --all design4,design5'
  assert_equal "$(news)" 'node1 b0r0 load design4;node1 b0r1 load design5'
}

@test "the rules of submission hold, and a refusal leaves the design in place" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design1)
  board=$(start_obedient -w node1 --gres=fpga:board:1)
  echo mine | tee mine.rbf text.bit >private.rbf
  chmod 600 private.rbf
  news
  refused_in_job() {
    run -1 in_job "$job" "sfpga load $1"
    assert_output --partial "$2"
  }
  refused_in_job mine.rbf 'this site loads only catalogue designs into regions'
  refused_in_job private.rbf 'Permission denied'
  refused_in_job text.bit 'it is not a bitstream'
  refused_in_job design99 'neither a catalogue design nor a file'
  refused_in_job design1,design2 'there are 2 designs for 1 unit'
  assert_equal "$(news) $(sfpga list --json | jq -r '.units[1].design')" ' design1'
  in_job "$board" 'sfpga load mine.rbf b1r1'
}

@test "a load that fails says why, voids the design, and the job goes on" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:1 --fpga-bitstream=design1)
  sandbox fault node1 b0r0 load-error
  run -1 in_job "$job" 'sfpga load design2'
  assert_output 'sfpga: cannot load design2 into b0r0: the emulated board reported a CRC error'
  run -0 in_job "$job" 'srun ./probe'
  refute_line --partial BITSTREAM
}

@test "a load blocks until it is done, and outlasts a restart of sfpgad" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:1)
  sandbox fault node1 b0r0 hang
  give_order "$job" 'sfpga load design6 && grep -c "load design6" ../events.log'
  wait_for grep -q design6 "$(hardware region0/design)"
  sandbox restart node1/sfpgad --kill
  sandbox fault node1 b0r0 none
  run -0 await_order "$job"
  assert_output $'node1 b0r0 holds design6\n1'
}

@test "a job that is cancelled in its own load leaves a clean unit and no file" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:1)
  sandbox fault node1 b0r0 hang
  give_order "$job" 'sfpga load design7'
  wait_for grep -q design7 "$(hardware region0/design)"
  scancel "$job"
  await_state "$job" CANCELLED
  sandbox fault node1 b0r0 none
  wait_for prints $'*load design7\nblank\nreset\nscrub' events node1 b0r0
  assert_equal "$(find "$SANDBOX"/{state/node1/store,run/node1/jobs} -mindepth 1)" ''
}

@test "--all-nodes covers the whole job, from its script, from one task and from salloc" {
  job=$(start_obedient --nodes 2 --ntasks 6 --gres=fpga:tenant:2)
  both='node1 b0r0 reset;node1 b0r1 reset;node2 b0r0 reset;node2 b0r1 reset'
  news
  for order in 'sfpga reset --all-nodes' 'srun -N1 -n1 --gres=fpga:tenant:1 sfpga reset --all-nodes'; do
    in_job "$job" "$order"
    assert_equal "$(news | tr ';' '\n' | sort | paste -sd ';')" "$both"
  done
  run -0 user salloc --quiet --nodes 2 --gres=fpga:board:1 sfpga load --all-nodes --json design8
  assert_equal "$(jq -c '[.units[] | .node, .unit, .design]' <<<"$output")" \
    '["node1","b1","design8","node2","b1","design8"]'
  sandbox fault node2 b0r1 load-error
  run -1 in_job "$job" 'sfpga load --all-nodes design1'
  assert_output --partial 'cannot load design1 into b0r1'
}

@test "--all-nodes covers each component of a heterogeneous job" {
  run -0 user salloc --quiet -w node1 --gres=fpga:tenant:1 : -w node2 --gres=fpga:board:1 sfpga reset --all-nodes
  assert_output $'node1 b0r0 was reset, and holds no known design\nnode2 b0 was reset, and holds no known design'
}

@test "check --hardware runs a cycle on a drained node, and keeps away from jobs" {
  user srun -w node1 --gres=fpga:board:1 true
  await_all_clean
  job=$(start_obedient -w node1 --gres=fpga:tenant:1)
  run -1 sfpga check --node node1 --hardware b0r1
  assert_output --partial 'node1 b0r1 takes jobs; first: sfpga drain node1 b0r1'
  scontrol update nodename=node1 state=drain reason=check
  run -1 user sfpga check --node node1 --hardware b0r1
  assert_output --partial 'only root'
  run -1 sfpga check --node node1 --hardware b0
  assert_output --partial "job $job still holds it"
  news
  run -0 sfpga check --node node1 --hardware b0r1 --json
  assert_equal "$(jq -c '[.ok, (.steps[].outcome)] | unique' <<<"$output")" '[true,"passed"]'
  assert_equal "$(news | sed 's/node1 b0r1 //g')" 'load design1;reset;blank;reset;scrub'
}
