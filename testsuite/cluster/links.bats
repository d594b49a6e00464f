#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# --fpga-links and `sfpga links set`, as real frames on the emulated ports show.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:networking

load lib/cluster
load lib/frames

setup_file() { start_sandbox --regions 2 --ports 4 --accounting; }

teardown() {
  end_test
  await_no_channels
}

RING=(node1:b0:ch1-node1:b1:ch0 node1:b1:ch1-node2:b0:ch0 node2:b0:ch1-node2:b1:ch0 node1:b0:ch0-node2:b1:ch1)

@test "a ring, and what the job and everyone else is told of it" {
  job=$(start_chatter --nodes 2 --gres=fpga:board:2 --fpga-links=ring)
  assert_wired "$job" "${RING[@]}"
  run -0 in_job "$job" 'env | grep -e ^FPGALINK -e ^SLURM_FPGA_LINKS | sort'
  assert_output - <<END
FPGALINK0=node1:acl0:ch1-node1:acl1:ch0
FPGALINK1=node1:acl1:ch1-node2:acl0:ch0
FPGALINK2=node2:acl0:ch1-node2:acl1:ch0
FPGALINK3=node2:acl1:ch1-node1:acl0:ch0
SLURM_FPGA_LINKS=${RING[0]},${RING[1]},node2:b1:ch1-node1:b0:ch0
END
  assert_equal "$(in_job "$job" 'srun -N1 -w node2 --overlap --gres=fpga:board:1 printenv SLURM_FPGA_LINKS')" "${RING[1]},${RING[2]}"
  all="${RING[*]:0:3} node2:b1:ch1-node1:b0:ch0"
  assert_equal "$(other_user sfpga status "$job" --json | jq --raw-output '.links | join(" ")')" "$all"
  assert_equal "$(other_user sfpga status "$job" | sed '0,/^LINKS/d' | xargs)" "$all"
  assert_equal "$(in_job "$job" 'sfpga links' | xargs)" "$all"
  finish "$job"
  wait_for prints "*\"links\":?\"${RING[0]}\"*" sacct -XnP --jobs "$job" --format AdminComment
}

@test "pair, clique, torus and ringO" {
  for spec in pair clique torus:2x2 ringO; do
    job=$(start_chatter --nodes 2 --gres=fpga:board:2 "--fpga-links=$spec")
    case $spec in
      pair) links=$(for ch in ch{0..3}; do echo node1:b0:"$ch"-node1:b1:"$ch" node2:b0:"$ch"-node2:b1:"$ch"; done) ;;
      clique) links='node1:b0:ch0-node2:b0:ch0 node1:b1:ch0-node2:b1:ch0 node1:b0:ch1-node1:b1:ch1 node2:b0:ch1-node2:b1:ch1
        node1:b0:ch2-node2:b1:ch2 node1:b0:ch3-node2:b1:ch3 node1:b1:ch2-node2:b0:ch2 node1:b1:ch3-node2:b0:ch3' ;;
      ringO) links='node1:b0:ch1-node2:b0:ch0 node2:b0:ch1-node2:b1:ch0 node1:b1:ch0-node2:b1:ch1 node1:b0:ch0-node1:b1:ch1
        node1:b0:ch3-node2:b0:ch2 node2:b0:ch3-node2:b1:ch2 node1:b1:ch2-node2:b1:ch3 node1:b0:ch2-node1:b1:ch3' ;;
      torus*) links='node1:b0:ch1-node2:b0:ch0 node1:b0:ch0-node2:b0:ch1 node1:b1:ch1-node2:b1:ch0 node1:b1:ch0-node2:b1:ch1
        node1:b0:ch3-node1:b1:ch2 node1:b0:ch2-node1:b1:ch3 node2:b0:ch3-node2:b1:ch2 node2:b0:ch2-node2:b1:ch3' ;;
    esac
    # shellcheck disable=SC2086 # a list
    assert_wired "$job" $links
    finish "$job"
  done
}

@test "regions are linked too, and acl0 is the job's first unit, whichever that is" {
  other=$(start_chatter -w node1 --gres=fpga:tenant:1 --fpga-links=ring)
  job=$(start_chatter --nodes 2 --gres=fpga:tenant:1 --fpga-links=n00:acl0:ch0-n01:acl0:ch3)
  assert_wired "$job" node1:b0r1:ch0-node2:b0r0:ch3
  assert_wired "$other" node1:b0r0:ch0-node1:b0r0:ch1
}

@test "a script from Noctua 2: no --gres, several --fpgalink, a loop, eth, and a board left unused" {
  append fpga.yaml 'partitions: {fpga: {default_gres: "fpga:board:all"}}'
  reconfigure
  cat >noctua <<'END'
#!/bin/bash
#SBATCH -N 2
#SBATCH --fpgalink="n00:acl0:ch0-n01:acl0:ch0"
#SBATCH --fpgalink="n00:acl0:ch1-n00:acl0:ch1"
#SBATCH --fpgalink="n00:acl1:ch0-eth" --fpgalink=n01:acl0:ch2-eth
. ./obey
END
  job=$(submit --fpgalink=eth00-n00:acl1:ch3 noctua)
  chatter "$job"
  assert_wired "$job" node1:b0:ch0-node2:b0:ch0 node1:b0:ch1-node1:b0:ch1 \
    node1:b1:ch0-node2:b0:ch2 node1:b1:ch0-node1:b1:ch3 node1:b1:ch3-node2:b0:ch2
  assert_equal "$(in_job "$job" 'srun -w node2 -N1 --overlap env' | grep ^FPGALINK | sort | cut -d = -f 2 | xargs)" \
    'node1:acl0:ch0-node2:acl0:ch0 node1:acl0:ch1-node1:acl0:ch1 node1:acl1:ch0-eth node2:acl0:ch2-eth node1:acl1:ch3-eth'
}

@test "sbatch, salloc and srun agree" {
  options=(--quiet -w node1 --gres=fpga:board:2 --fpgalink=n00:acl0:ch0-n00:acl1:ch0 --fpgalink=n00:acl1:ch1-eth)
  expected=node1:b0:ch0-node1:b1:ch0,node1:b1:ch1-eth
  assert_equal "$(batch "${options[@]:1}" --wrap 'printenv SLURM_FPGA_LINKS')" "$expected"
  assert_equal "$(user srun "${options[@]}" printenv SLURM_FPGA_LINKS)" "$expected"
  assert_equal "$(user salloc "${options[@]}" srun printenv SLURM_FPGA_LINKS)" "$expected"
}

@test "a job that is submitted from a linked one inherits no link" {
  job=$(start_obedient -w node1 --gres=fpga:board:1 --fpgalink=ring)
  inner=$(in_job "$job" "sbatch --parsable -w node2 --gres=fpga:board:1 --wrap 'env | grep -c -e ^FPGALINK -e FPGA_LINKS; true'")
  await_state "$inner" COMPLETED
  assert_equal "$(<"slurm-$inner.out")" 0
}

@test "links that cannot be are refused at submit, with the numbers" {
  refused 'needs 7 ports on each unit, and b0r0 (emulated) has 4' -N2 --gres=fpga:tenant:4 --fpga-links=clique
  refused 'needs 5 ports on each unit, and b0 (emulated) has 4' --gres=fpga:board:1 --fpgalink=n00:acl0:ch4-eth
  refused 'n00:acl0:ch0 is in two links: n00:acl0:ch0-eth and n00:acl1:ch0-n00:acl0:ch0' \
    --gres=fpga:board:2 --fpgalink=n00:acl0:ch0-eth --fpgalink=n00:acl1:ch0-n00:acl0:ch0
  for name in pair clique; do
    refused "n00:acl0:ch3 is in two links: $name and" -N2 --gres=fpga:board:2 "--fpga-links=$name,n00:acl0:ch3-eth"
  done
  refused 'it needs 3 nodes, and the job has 2' -N2 --gres=fpga:board:1 --fpga-links=n02:acl0:ch0-eth
  refused 'it needs 9 units, and the job has 4' -N2 --gres=fpga:board:2 --fpga-links=torus:3x3
  refused "'ring0' is neither a link" --gres=fpga:board:2 --fpga-links=ring0
  refused 'needs FPGAs to link' --fpga-links=ring
  job=$(submit --hold -N2 --gres=fpga:board:2 --fpga-links=torus:2x2 --wrap true)
  run ! user scontrol update "job=$job" numnodes=1-1
  run ! user scontrol update "job=$job" gres=gres/fpga:board:1
  job=$(start_obedient --gres=fpga:board:1)
  run ! in_job "$job" 'srun --fpga-links=ring true'
  assert_output --partial 'sfpga links set'
  run ! user srun --jobid "$job" --fpga-links=ring true
  assert_output --partial 'sfpga links set'
}

@test "without a fabric jobs run, and links are refused" {
  edit fpga.yaml '/^fabric:/,/trunk:/d'
  restart_all
  assert_wired "$(start_chatter --gres=fpga:board:1)"
  refused 'no fabric that can make links' --gres=fpga:board:1 --fpga-links=ring
}

@test "a job waits for the boards that have enough ports" {
  write_site <<END
models:
  few: {$(emulated), ports: 1}
  many: {$(emulated), ports: 4}
nodes:
  - names: node[1-2]
    boards: [{model: few, address: "0000:3b:00.0"}, {model: many, address: "0000:3c:00.0"}]
END
  restart_all
  resume_nodes
  first=$(start_holder -w node1 --gres=fpga:board:1 --fpga-links=ring)
  second=$(submit_holder -w node1 --gres=fpga:board:1 --fpga-links=ring)
  await_pending "$second"
  finish "$first"
  await_holder "$second"
  assert_equal "$(units_of "$first" "$second")" 'b1 b1'
  append fpga.yaml 'partitions: {fpga: {default_gres: "fpga:board:all"}}'
  reconfigure
  assert_equal "$(user srun --quiet -w node2 --fpgalink=ring printenv SLURM_FPGA_UNITS)" b1
}

@test "links set rewires a running job, for new steps and for the record, also after restarts" {
  job=$(start_chatter --nodes 2 --gres=fpga:board:2)
  links_on_record() { sfpga status "$job" --json | jq '.links | length'; }
  run -0 in_job "$job" 'sfpga links set ring'
  assert_line "${RING[1]}"
  chatter "$job"
  assert_wired "$job" "${RING[@]}"
  assert_equal "$(links_on_record)" 4

  restart_all
  in_job "$job" 'srun -N1 -w node2 --overlap sfpga links set --fpgalink=n00:acl0:ch1-n01:acl1:ch1 --fpgalink=n01:acl0:ch0-n01:acl0:ch0'
  chatter "$job"
  assert_wired "$job" node1:b0:ch1-node2:b1:ch1 node2:b0:ch0-node2:b0:ch0
  assert_equal "$(links_on_record)" 2
  assert_equal "$(in_job "$job" 'srun -N1 -w node1 --overlap env | grep -c ^FPGALINK')" 2
  assert_equal "$(in_job "$job" 'export FPGALINK2=old; eval "$(sfpga env)"; echo $SLURM_FPGA_LINKS $FPGALINK2')" node1:b0:ch1-node2:b1:ch1

  in_job "$job" 'sfpga links set none'
  chatter "$job"
  assert_wired "$job"
}

@test "links set that is wrong changes nothing, and one that fails on a node is undone on all" {
  job=$(start_obedient --nodes 2 --gres=fpga:board:2 --fpga-links=ring)
  run -1 in_job "$job" 'sfpga links set n00:acl0:ch7-eth'
  assert_output 'sfpga: node1: the links need 8 ports on b0 of node1, which has 4'
  in_ports node2 ip link set b1p3 down name gone
  run -1 in_job "$job" 'sfpga links set pair'
  in_ports node2 ip link set gone name b1p3
  assert_output --regexp '^sfpga: node2: cannot connect channel .*b1p3.*; the job has its old links again$'
  chatter "$job"
  assert_wired "$job" "${RING[@]}"
  assert_equal "$(sfpga links show "$job" | head -n 1)" "${RING[0]}"
  run -1 user sfpga links set ring
  assert_output --partial 'not inside a job'
}

@test "links set works from salloc's shell" {
  run -0 user salloc --quiet --nodes 2 --gres=fpga:board:1 sfpga links set pair --json
  assert_equal "$(jq '.links | length' <<<"$output")" 4
}

@test "a job that is submitted from inside another has none of its variables" {
  job=$(start_obedient -N2 --gres=fpga:board:1 --fpga-links=pair --fpga-bitstream=design1)
  in_job "$job" 'printenv FPGALINK0'
  inner=$(in_job "$job" 'FPGALINKS=own sbatch --parsable -N1 -n1 --gres=none --wrap env')
  await_state "$inner" COMPLETED
  assert_equal "$(grep -E '^(FPGALINK|SLURM_FPGA_)' "slurm-$inner.out")" FPGALINKS=own
  run -0 in_job "$job" 'salloc --quiet -N1 -n1 --gres=none env'
  refute_line --regexp '^(FPGALINK|SLURM_FPGA_)'
  # Without ours beside it, it is another plugin's.
  assert_equal "$(FPGALINK0=other user srun --quiet printenv FPGALINK0)" other
}
