#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# An administrator's way from a cluster without slurm-fpga to a running job, led by sfpga check alone.

# bats file_tags=area:setting-up

load lib/cluster

setup_file() { start_sandbox --nodes 2 --boards 1 --regions 2 --accounting; }

SETTINGS='GresTypes|SwitchType|SwitchParameters|JobSubmitPlugins|PrologFlags|TaskPlugin|Licenses|AccountingStorageTRES'

problems() { sfpga check --json | jq --raw-output '.problems[]'; }

@test "the lines that check gives turn a cluster without slurm-fpga into one with it, and keep the site's own" {
  edit slurm.conf "/^($SETTINGS)=/d; s/^PluginDir=.*:/PluginDir=/; s/Gres=.*/Gres=nic:2/"
  append slurm.conf GresTypes=nic JobSubmitPlugins=require_timelimit PrologFlags=Serial TaskPlugin=task/affinity \
    Licenses=vivado:4 AccountingStorageTRES=gres/nic
  edit cgroup.conf 's/^ConstrainDevices=.*/ConstrainDevices=no/'
  rm "$SANDBOX/etc/plugstack.conf"
  kill_daemon slurmd-node1
  kill_daemon slurmd-node2
  sandbox restart controller

  run -0 problems
  assert_line 'in slurm.conf, change the NodeName line of node[1-2] to have Gres=nic:2,fpga:tenant:2,fpga:board:1'
  assert_line --partial 'add ConstrainDevices=yes to cgroup.conf'
  assert_equal "$(sed -n 's/.*; set //p' <<<"$output" | grep -v PluginDir | sort | xargs)" "$(xargs <<'END'
AccountingStorageTRES=gres/nic,gres/fpga,gres/fpga:board,gres/fpga:tenant
GresTypes=nic,fpga_mgmt,fpga
JobSubmitPlugins=require_timelimit,fpga
Licenses=vivado:4,fpga_channel:2048
PrologFlags=Serial,Contain,DeferBatch
SwitchType=switch/fpga
TaskPlugin=task/affinity,task/cgroup
END
  )"
  while read -r line; do
    sed -i "/^${line%%=*}=/d" "$SANDBOX/etc/slurm.conf"
    append slurm.conf "$line"
  done < <(sed -n 's/.*; set //p' <<<"$output")
  edit slurm.conf "s/Gres=nic:2/$(grep -o 'Gres=nic.*' <<<"$output")/"
  append cgroup.conf ConstrainDevices=yes
  sed -n 's/.*plugstack.conf needs the line: //p' <<<"$output" >"$SANDBOX/etc/plugstack.conf"

  run -0 problems
  assert_output --regexp '^slurmctld has not read these files; restart it and every slurmd\. [^'$'\n'']*$'
  restart_all
  resume_nodes
  sfpga check
  run -0 user srun --quiet --time 1 --gres=fpga:tenant:2,nic:1 --fpga-bitstream=design1 printenv SLURM_FPGA_UNITS
  assert_output b0r0,b0r1
}

@test "check names what the next restart would break, and why slurmctld does not start" {
  edit slurm.conf 's/^PluginDir=.*:/PluginDir=/'
  run -1 sfpga check
  assert_line --regexp '^PluginDir lacks switch_fpga.so, .*; set PluginDir=/[^:]*/slurm-fpga/select:/[^:]*/slurm-fpga:/'
  assert_line '1 problem found'
  kill_daemon slurmctld
  run -1 sfpga check
  assert_line --partial 'PluginDir lacks'
  assert_line --partial 'cannot get the configuration from slurmctld'
}

@test "check names a wrong Gres= before a restart, and the node that Slurm takes out after one" {
  edit slurm.conf '/^NodeName=node1/s/Gres=.*/Gres=fpga:board:1/; /^NodeName=node2/s/Gres=.*//'
  run -0 problems
  assert_output 'in slurm.conf, change the NodeName line of node[1-2] to have Gres=fpga:tenant:2,fpga:board:1'
  edit slurm.conf '/^NodeName=node2/i NodeName=DEFAULT Gres=fpga:board,fpga:tenant:2'
  run -0 problems
  assert_output 'in slurm.conf, change the NodeName line of node1 to have Gres=fpga:tenant:2,fpga:board:1'
  sandbox restart controller
  sandbox restart node1
  wait_for prints '*@(Slurm has taken node1 out|node1 is drained)*' problems
}

@test "check names a node that has two lines, or none" {
  append slurm.conf 'NodeName=node[1-2] Gres=fpga:tenant:2,fpga:board:1'
  run -0 problems
  assert_output 'slurm.conf has several NodeName lines for node[1-2], which slurmctld refuses; make them one'
  edit slurm.conf '/^NodeName=node[[2]/d'
  run -0 problems
  assert_output 'fpga.yaml has node2, and slurm.conf does not; add a NodeName line that has Gres=fpga:tenant:2,fpga:board:1'
}

@test "check asks for no line for a dynamic node" {
  append slurm.conf MaxNodeCount=8
  edit fpga.yaml 's/names: node.*/&,later/'
  sandbox restart controller
  run -0 problems
  assert_line --partial 'fpga.yaml has later, and slurm.conf does not'
  scontrol create NodeName=later State=CLOUD Gres=fpga:tenant:2,fpga:board:1
  run -0 problems
  refute_output --partial later
  scontrol delete NodeName=later
}

@test "check follows an Include that names the cluster, and says when it cannot follow one" {
  cluster=$(sed -n 's/^ClusterName=//p' "$SANDBOX/etc/slurm.conf")
  sed -n '/^NodeName=node2/s/tenant:2/tenant:7/p' "$SANDBOX/etc/slurm.conf" >"$SANDBOX/etc/$cluster-nodes.conf"
  edit slurm.conf 's/^NodeName=node2.*/Include %c-nodes.conf/'
  edit "$cluster-nodes.conf" 's/ / Reason="rack \\#2" /'
  run -0 problems
  assert_output 'in slurm.conf, change the NodeName line of node2 to have Gres=fpga:tenant:2,fpga:board:1'
  mv "$SANDBOX/etc/$cluster-nodes.conf" "$SANDBOX/etc/0.conf"
  for depth in {1..9}; do append "$depth.conf" "Include $((depth - 1)).conf"; done
  edit slurm.conf 's/%c-nodes/9/'
  run -0 sfpga check
  assert_output --regexp 'the nodes are checked only as slurmctld has them: .*the includes have no end'
}

@test "check names a PluginDir that has lost Slurm's own folder" {
  whole=$(grep ^PluginDir "$SANDBOX/etc/slurm.conf")
  edit slurm.conf '/^PluginDir/s/:[^:]*$//'
  run -0 problems
  assert_output "PluginDir lacks Slurm's own plugins; set $whole"
}

@test "check names a plugin that is listed twice, also by an include" {
  mv "$SANDBOX"/etc/{plugstack,fpga}.conf
  append plugstack.conf 'include fpga.conf' 'include fpga*.conf'
  edit slurm.conf 's/^JobSubmitPlugins=.*/JobSubmitPlugins=fpga,audit,fpga/'
  run -0 problems
  assert_line --partial 'fpga.conf:1 loads spank_fpga.so twice, as its file is included twice'
  assert_line 'JobSubmitPlugins has fpga twice; set JobSubmitPlugins=audit,fpga'
}

@test "check reads cgroup.conf and plugstack.conf as Slurm does" {
  plugin=$(cut -d ' ' -f 2 "$SANDBOX/etc/plugstack.conf")
  edit cgroup.conf 's/^ConstrainDevices=.*/Include devices.conf/'
  append devices.conf 'ConstrainDevices=no' '  constraindevices = "Yes"  # at last'
  sfpga check
  append cgroup.conf CgroupPlugin=disabled
  edit plugstack.conf s/required/optional/
  run -0 problems
  assert_line 'devices are not confined; remove CgroupPlugin=disabled from cgroup.conf'
  assert_line --partial "plugstack.conf:1 has 'optional $plugin'; make it: required $plugin"
  edit plugstack.conf 's|.*|required /moved/spank_fpga.so|'
  run -0 problems
  assert_line --partial "has 'required /moved/spank_fpga.so'; make it: required $plugin"
  edit slurm.conf 's|^ProctrackType=.*|ProctrackType=proctrack/linuxproc|'
  run -1 sfpga check
  assert_line --partial 'set ProctrackType=proctrack/cgroup'
}
