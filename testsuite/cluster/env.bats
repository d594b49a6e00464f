#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# How ssh sessions, containers and MPI ranks learn their units.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:security

load lib/cluster

setup_file() { start_sandbox; }

VARIABLES='env | grep ^SLURM_FPGA_ | sort'

# bats test_tags=confinement
@test "an adopted session gets the variables of its job's steps, and can open what they name" {
  start_holder -w node2 --gres=fpga:tenant:1
  job=$(start_obedient -w node2 --gres=fpga:tenant:2 --fpga-bitstream=design1)
  run -0 adopted "$job" node2 user "eval \"\$(sfpga env)\"; $VARIABLES"
  assert_line SLURM_FPGA_UNITS=b0r1,b0r2
  assert_output "$(in_job "$job" "$VARIABLES")"
  adopted "$job" node2 user 'eval "$(sfpga env)"; : <>"$SLURM_FPGA_RANK_DEVICES" && sfpga load design2'
  run ! adopted "$job" node2 user "echo <>$SANDBOX/dev/node2/b0r0"
  assert_output --partial 'Operation not permitted'
}

@test "nobody else gets them" {
  job=$(start_holder -w node1 --gres=fpga:tenant:1)
  run -1 --separate-stderr user env "SLURM_JOB_ID=$job" SLURMD_NODENAME=node1 sfpga env
  assert_output ''
  run -1 adopted "$job" node1 other_user 'SLURMD_NODENAME=node1 sfpga env'
  assert_output --partial 'belongs to another user'
}

@test "in a step it gives the step's share, and what the units hold now" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:2 --fpga-bitstream=design1)
  assert_equal "$(in_job "$job" 'srun --gres=fpga:tenant:1 sfpga env --json' | jq -r .variables.SLURM_FPGA_UNITS)" b0r0
  assert_equal "$(in_job "$job" 'sfpga load design5 >/dev/null; eval "$(sfpga env)"; cat $SLURM_FPGA_BITSTREAM')" \
    'An emulated bitstream: design5'
}

@test "--apptainer names the devices and files to bind, after the user's own" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:2 --fpga-bitstream=design1)
  file=$(in_job "$job" 'echo $SLURM_FPGA_BITSTREAM')
  run -0 in_job "$job" 'export APPTAINER_BIND="/it'\''s:/data"; for _ in 1 2; do eval "$(sfpga env --apptainer --contain)"; done; env'
  assert_line "APPTAINER_BIND=/it's:/data,$SANDBOX/dev/node1/b0r0,$file:$file:ro,$SANDBOX/dev/node1/b0r1"
  assert_equal "$(sed -n 's/^APPTAINERENV_//p' <<<"$output" | sort)" "$(in_job "$job" "$VARIABLES")"
  # Otherwise Apptainer has the devices already, and would mount them again with nodev.
  assert_equal "$(in_job "$job" 'eval "$(sfpga env --apptainer)"; echo $APPTAINER_BIND')" "$file:$file:ro"
}

RANK='echo $SLURM_PROCID $SLURMD_NODENAME $SLURM_FPGA_RANK_UNIT ${SLURM_FPGA_RANK_DEVICES##*/} $SLURM_FPGA_RANK_ADDRESS'

@test "each rank of srun is told a unit of its own, and more ranks share them in turn" {
  run -0 user srun --quiet -N2 --ntasks-per-node 2 --gres=fpga:board:2 sh -c "$RANK"
  assert_equal "$(sort <<<"$output" | cut -d ' ' -f 1-3,5 | xargs)" \
    '0 node1 b0 0000:3b:00.0 1 node1 b1 0000:3c:00.0 2 node2 b0 0000:3b:00.0 3 node2 b1 0000:3c:00.0'
  run -0 user srun --quiet -w node1 -n3 --gres=fpga:tenant:2 sh -c "$RANK"
  assert_equal "$(sort <<<"$output" | cut -d ' ' -f 3,4 | xargs)" 'b0r0 b0r0 b0r1 b0r1 b0r0 b0r0'
}

@test "a rank of mpirun, which Slurm does not start, gets its own from sfpga env" {
  job=$(start_obedient -w node1 --gres=fpga:tenant:3)
  for case in OMPI_COMM_WORLD_LOCAL_RANK=2:b0r2 MPI_LOCALRANKID=1:b0r1; do
    assert_equal "$(in_job "$job" "export ${case%:*}"'; eval "$(sfpga env)"; echo $SLURM_FPGA_RANK_UNIT')" "${case#*:}"
  done
}

@test "variables that a launcher has brought from another node mislead nothing" {
  start_holder -w node2 --gres=fpga:tenant:1
  job=$(start_obedient -N2 --gres=fpga:tenant:1)
  run -0 in_job "$job" 'srun -N1 -w node2 env SLURM_FPGA_UNITS=$SLURM_FPGA_UNITS sfpga env'
  assert_line "export SLURM_FPGA_RANK_UNIT='b0r1'"
}

@test "--apptainer drops the binds of files that are no longer loaded" {
  job=$(start_obedient --gres=fpga:tenant:1)
  run -0 in_job "$job" 'for n in 1 2; do sfpga load design$n; eval "$(sfpga env --apptainer)"; done >/dev/null; echo $APPTAINER_BIND'
  assert_output --regexp '^[^,]*/design2.rbf:ro$'
}

# bats test_tags=confinement
@test "under --tres-bind a task opens, sees and is told of its own units alone" {
  start_holder -w node1 --gres=fpga:tenant:1
  # Slurm 24.11 reads past the end of a map: of fewer than eight characters.
  for case in 'per_task:1 b0r1 b0r2' 'map:2,0,1 b0r3 b0r1' 'mask:0x3,0x4 b0r1,b0r2 b0r3' 'single:1 b0r1 b0r2' \
    'none b0r1,b0r2,b0r3 b0r1,b0r2,b0r3'; do
    read -r how first second <<<"$case"
    run -0 user srun -w node1 -n2 --label --gres=fpga:tenant:3 "--tres-bind=gres/fpga:$how" ./probe
    for key in opened visible UNITS; do
      assert_line "0: $key=$first"
      assert_line "1: $key=$second"
    done
  done
}
