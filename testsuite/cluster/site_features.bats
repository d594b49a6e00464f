#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# FPGAs beside the other things that sites turn on.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:submitting

load lib/cluster

setup_file() { start_sandbox --boards 3; }

# Takes the third board out of fpga.yaml, which leaves real devices over to play GPUs.
add_gpus() {
  edit fpga.yaml /0000:3d:00.0/d
  edit slurm.conf 's/^GresTypes=/&gpu,shard,/; s/Gres=fpga.*/Gres=gpu:2,shard:4,fpga:tenant:8,fpga:board:2/'
  for node in node1 node2; do
    append gres.conf "NodeName=$node Name=gpu File=$SANDBOX/dev/$node/b2r[0-1]" \
      "NodeName=$node Name=shard Count=4"
  done
  restart_all
  resume_nodes
}

# What a holder opened of the FPGAs, and of the GPUs.
opened_by() { seen "$1" opened | tr , '\n' | grep -x -e 'b[01].*' -e 'b2r[01]' | paste -sd ,; }

@test "GPUs and shards on the same node, and in the same job" {
  add_gpus
  sfpga check
  both=$(start_holder -w node1 --gres=gpu:1,fpga:tenant:2)
  shard=$(start_holder -w node1 --gres=fpga:board:1,shard:1)
  assert_equal "$(opened_by "$both") $(opened_by "$shard")" 'b0r0,b0r1,b2r0 b1,b1r0,b1r1,b1r2,b1r3,b2r1'
  assert_equal "$(opened_by "$(start_holder -w node1 --gres=shard:1)")" b2r1

  job=$(submit_holder -w node1 --gres=gpu:1,fpga:tenant:1)
  await_pending "$job"
  scancel "$job"
  sandbox restart controller
  job=$(submit_holder -w node1 --gres=shard:1,fpga:board:1)
  await_pending "$job"
  scancel "$job"
  run -0 batch -w node2 --gpus 2 --gres=fpga:tenant:1 --wrap './probe; srun --gres=fpga:tenant:1 ./probe'
  assert_equal "$(grep -c '^opened=b0r0,b2,b2mgmt,b2r0,b2r1,' <<<"$output")" 2
  run -0 batch -w node2 --exclusive --gres=fpga:tenant:1 --wrap ./probe
  assert_line --regexp '^opened=b0r0,b2,b2mgmt,b2r0,b2r1,'
  cancel_all
}

@test "steps that the job's own extern step manages (enable_stepmgr)" {
  append slurm.conf SlurmctldParameters=enable_stepmgr
  restart_all
  start_holder -w node1 --gres=fpga:tenant:1
  job=$(start_holder --nodes 2 --gres=fpga:tenant:2 --fpga-bitstream=design1)
  assert_regex "$(scontrol show job "$job")" StepMgrEnabled=Yes
  assert_equal "$(seen "$job" opened | xargs)" 'b0r1,b0r2 b0r0,b0r1'
  assert_equal "$(seen "$job" CHANNEL node2)" "$(seen "$job" CHANNEL node1)"
  sandbox restart controller
  probe_again "$job"
  run -0 batch -w node2 --gres=fpga:tenant:2 --wrap 'srun --gres=fpga:tenant:1 ./probe'
  assert_line opened=b0r2
  run -0 user srun -w node2 --gres=fpga:board:1 ./probe
  assert_line UNITS=b1
}

@test "a private folder for each job (job_container/tmpfs)" {
  set_site 'user_designs_on_regions: true'
  use_job_containers
  blank_boards 'node[1-2]' 3
  echo mine >mine.rbf
  run -0 batch --nodes 2 --gres=fpga:tenant:1 --fpga-bitstream=mine.rbf \
    --wrap 'srun ./probe; cat "$SLURM_FPGA_BITSTREAM"; findmnt -no FSROOT ../scratch'
  assert_equal "$(grep -cx opened=b0r0 <<<"$output")" 2
  assert_line mine
  assert_line --partial /containers/node1/
}

@test "a site's Lua job_submit in front of ours" {
  set_site 'default_type: tenant'
  append job_submit.lua '
    function slurm_job_submit(job)
      if job.comment == "class" then job.tres_per_node = "gres/fpga:3" end
      if job.comment == "greedy" then job.tres_per_node = "gres/fpga:board:1,gres/fpga:board:1" end
      job.admin_comment = "seen by Lua"
      return slurm.SUCCESS
    end
    function slurm_job_modify() return slurm.SUCCESS end'
  edit slurm.conf 's/^JobSubmitPlugins=.*/JobSubmitPlugins=audit,lua,fpga/'
  sandbox restart controller
  blank_boards 'node[1-2]' 3
  job=$(start_holder --comment class --fpga-bitstream=design1)
  assert_equal "$(seen "$job" opened)" b0r0,b0r1,b0r2
  assert_regex "$(scontrol show job "$job")" 'AdminComment=seen by Lua \{"fpga":.*"load_ms"'
  refused 'use --gres=fpga:board:2' --comment greedy

  edit slurm.conf 's/lua,fpga/fpga,lua/'
  sandbox restart controller
  refused 'JobSubmitPlugins must end with fpga' --gres=fpga:tenant:1
}
