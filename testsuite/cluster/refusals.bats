#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What cannot work is refused at once, with what to type instead.

# bats file_tags=area:scheduler

load lib/cluster

setup_file() { start_sandbox; }

@test "an impossible request" {
  refused 'no node has more than 8; use at most --gres=fpga:tenant:8' --gres=fpga:tenant:9
  refused 'use at most --gres=fpga:board:2' --gres=fpga:board:3
  refused 'use at most -N2' --nodes 3 --gres=fpga:board:1
  refused "there is no FPGA type 'u280'; use --gres=fpga:TYPE:N" --gres=fpga:u280:1
  refused 'management devices are closed' --gres=fpga_mgmt:1
}

@test "forms that cannot be placed exactly" {
  refused 'use --gres=fpga:board:2' --gres=fpga:board:1,fpga:board:1
  refused 'use either --gres=fpga:board:1 or --tres-per-task=gres/fpga:tenant=1' \
    -n2 --gres=fpga:board:1 --tres-per-task=gres/fpga:tenant=1
  refused 'name one design for all' -n2 --tres-per-task=gres/fpga:tenant=2 --fpga-bitstream=design1,design2
  refused 'in place of --tres-per-task' -n2 --tres-per-task=gres/fpga:tenant=1 --fpga-links=ring
  refused 'leave out --no-kill' --no-kill --gres=fpga:tenant:1
}

@test "a count of none is a job without FPGAs" {
  job=$(start_holder --gres=fpga:tenant:0)
  assert_equal "$(seen "$job" opened)$(seen "$job" CHANNEL)" ''
}

@test "an unknown design, in sbatch, salloc and srun alike" {
  for command in 'sbatch --wrap' salloc srun; do
    read -ra words <<<"$command"
    run ! user "${words[0]}" --gres=fpga:tenant:1 --fpga-bitstream=desing1 "${words[@]:1}" true
    assert_output --partial "'desing1' is neither a catalogue design nor a file here"
  done
  assert_equal "$(squeue --noheader)" ''
}

# hinted TYPED MEANT OPTION...: sbatch refuses the job, and names both.
hinted() {
  refused "$1" "${@:3}"
  assert_output --partial "(did you mean '$2'?)"
}

@test "a typo in a value is named, with the nearest that exists" {
  hinted tenent tenant --gres=fpga:tenent:1
  hinted fgpa fpga:board:1 --gres=fgpa:board:1 --fpga-bitstream=design1
  hinted fpga:1:board fpga:board:1 --gres=fpga:1:board --fpga-links=ring
  hinted desing12 design12 --gres=fpga:tenant:1 --fpga-bitstream=desing12
  hinted desing2 design2 --gres=fpga:tenant:1 --fpga-bitstream=desing2 --fpga-bind=start
  hinted strat start --gres=fpga:tenant:1 --fpga-bitstream=design1 --fpga-bind=strat
  hinted cliqe clique --gres=fpga:board:2 --fpga-links=cliqe
  hinted yse yes --gres=fpga:board:1 --fpga-bitstream=design1 --fpga-reuse=yse
}

@test "a typo in an option's name is too, wherever it stands" {
  hinted --fpga-bitsteam --fpga-bitstream --fpga-bitsteam=design1
  hinted --fgpa-links --fpga-links --fgpa-links ring
  hinted --bitstream --fpga-bitstream --bitstream=design1
  refused 'ask for FPGAs with --gres=fpga:TYPE:N' --fpgas=1
  for program in srun salloc; do
    run ! user $program -n1 : --fpga_reuse true
    assert_output --partial "there is no option '--fpga_reuse' (did you mean '--fpga-reuse'?)"
  done
  printf '%s\n' '#!/bin/sh' '#SBATCH --fpga-bit=design1 --fpga-relaod' true >script
  run ! submit script
  assert_output --partial "there is no option '--fpga-relaod' (did you mean '--fpga-reload'?)"
  run -1 user srun --quiet sh -c 'exit 1' - --fpga-bitsteam
  refute_output --partial 'no option'
}

@test "options that would do nothing, or contradict each other" {
  refused '--fpga-reuse needs --fpga-bitstream' --gres=fpga:board:1 --fpga-reuse
  refused 'contradict each other' --gres=fpga:board:1 --fpga-bitstream=design1 --fpga-reuse --fpga-reload
}

@test "a file that the user cannot read" {
  (umask 077 && echo secret >private.rbf)
  refused "private.rbf': Permission denied" --gres=fpga:board:1 --fpga-bitstream=private.rbf
  refused "gone.rbf': No such file" --gres=fpga:board:1 --fpga-bitstream=./gone.rbf
}

@test "designs that do not fit the request" {
  refused 'add --gres=fpga:board:1' --fpga-bitstream=design1
  refused 'lists 2 designs for 3 units' --gres=fpga:tenant:3 --fpga-bitstream=design1,design2
}

@test "scontrol update cannot make a request that sbatch would refuse" {
  job=$(submit_holder --hold --gres=fpga:tenant:1)
  run ! user scontrol update "job=$job" gres=fpga:board:2,fpga:tenant:1
  assert_output --partial 'would need some hardware twice'
  run ! user scontrol update "job=$job" TresPerJob=gres/fpga:2
  assert_output --partial 'ask for them per node'
  assert_equal "$(job_field "$job" %b)" gres/fpga:tenant:1
}

@test "a running FPGA job cannot be resized" {
  job=$(start_holder --nodes 2 --gres=fpga:tenant:1)
  for change in NumNodes=1 NodeList=node1; do
    run ! user scontrol update "job=$job" "$change"
    assert_output --partial 'cannot be resized'
  done
  assert_equal "$(job_field "$job" '%T %D')" 'RUNNING 2'
}

@test "a user's own file in a region, unless the site allows it" {
  echo mine >mine.rbf
  refused 'this site loads only catalogue designs into regions' \
    --gres=fpga:tenant:1 --fpga-bitstream=mine.rbf
  user srun --gres=fpga:board:1 --fpga-bitstream=mine.rbf true
}
