#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Energy, sfpga history and the report by hardware, on emulated boards that draw 37.5 W with a design.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:reporting

load lib/cluster

setup_file() {
  start_sandbox --accounting --nodes 1 --board 2 --board u55c:0 --set PreemptType=preempt/partition_prio \
    --set PreemptMode=REQUEUE --set 'PartitionName=high Nodes=ALL PriorityTier=2'
  sacctmgr --immediate add account lab
  sacctmgr --immediate add user daemon,bin account=lab
}

# Each test has a period of its own, which starts in a second that no earlier job has seen.
setup() {
  cd "$WORK" || return
  await_all_clean
  BEGAN=$((EPOCHSECONDS + 1))
  wait_for is_past "$BEGAN"
  SINCE=$(date --date "@$BEGAN" +%FT%T)
}

is_past() { ((EPOCHSECONDS >= $1)); }
accounted() { sacct --noheader --parsable2 --allocations --duplicates --jobs "$1" --format "$2"; }
recorded() { accounted "$1" AdminComment | jq --compact-output ".fpga$2"; }
joules_of() { wait_for prints '[1-9]*' recorded "$1" .energy_joules && recorded "$1" .energy_joules | head -n 1; }
holds() { assert_equal "$1: $(jq --null-input "$1")" "$1: true"; }
report() { other_user sfpga report --start "$SINCE" --json "${@:2}" | jq --compact-output "$1"; }

# story USER UNIT: each event as UNIT:EVENT and what else it has, on one line.
story() {
  as "$1" sfpga history node1 "$2" --since "$SINCE" --json |
    jq --raw-output '[.events[] | [.unit, .event, .user, .design] | map(values) | join(":")] | join(" ")'
}

@test "sacct has a job's energy, which is its board's power over its time" {
  job=$(submit --gres=fpga:u55c:1 --fpga-bitstream=design1 --wrap 'sleep 8')
  joules=$(joules_of "$job") seconds=$(accounted "$job" ElapsedRaw)
  # The node counts until its epilog, by which time slurmctld has noted the end.
  holds "$joules >= 8 * 37.5 and $joules <= ($EPOCHSECONDS + 1 - $BEGAN) * 37.5 and $seconds >= 8"
  assert_equal "$(accounted "$job" State) $(sfpga status --json "$job" | jq .energy_joules)" "COMPLETED $joules"
  assert_equal "$(report '[.rows[] | [.design, (.energy_joules | ceil), .jobs_without_energy]]')" "[[\"design1\",$joules,0]]"
}

@test "tenants share their board's energy" {
  first=$(submit --gres=fpga:tenant:1 --fpga-bitstream=design1 --wrap 'sleep 6')
  second=$(submit --gres=fpga:tenant:1 --fpga-bitstream=design2 --wrap 'sleep 6')
  sum="$(joules_of "$first") + $(joules_of "$second")"
  holds "$sum >= 6 * 37.5 and $sum <= ($EPOCHSECONDS + 1 - $BEGAN) * 37.5 + 2"
}

@test "energy is unknown and not 0 after a gap in the readings" {
  job=$(start_holder --gres=fpga:u55c:1 --fpga-bitstream=design1)
  sandbox restart node1/sfpgad --kill
  finish "$job"
  joules_of "$(submit --gres=fpga:tenant:1 --wrap 'sleep 1')"
  assert_equal "$(report '[.rows[] | select(.unit == "b1") | .energy_joules, .jobs_without_energy]' --by unit)" '[null,1]'
  run -0 sfpga status "$job"
  assert_line "Its FPGAs' energy is unknown."
}

@test "a run that is preempted or requeued keeps its state in sacct, and gets its energy" {
  job=$(start_holder --gres=fpga:board:2)
  user srun --quiet -p high --gres=fpga:board:1 true
  joules_of "$job"
  assert_equal "$(accounted "$job" State | head -n 1)" PREEMPTED
  scancel "$job"
  job=$(start_holder --gres=fpga:board:2)
  scontrol requeue "$job"
  joules_of "$job"
  assert_equal "$(accounted "$job" State | head -n 1)" REQUEUED
}

@test "report counts a load that ends after its job was cancelled" {
  sandbox fault node1 b1 hang
  job=$(submit --gres=fpga:u55c:1 --fpga-bitstream=design9 --wrap true)
  wait_for grep -q design9 "$SANDBOX/hardware/node1/0000:3c:00.0/board/design"
  scancel "$job"
  await_state "$job" CANCELLED
  sandbox fault node1 b1 none
  wait_for prints '\[\["design9",1]]' report '[.rows[] | [.design, .loads]]'
}

@test "history has jobs, loads, cleanings, faults and drains in order, also after restarts" {
  user srun --quiet --gres=fpga:tenant:1 --fpga-bitstream=design3 --fpga-reload printenv SLURM_FPGA_UNITS >unit
  unit=$(<unit)
  await_all_clean
  SUDO_USER=bin sfpga drain node1 b0 --reason 'new fan'
  sfpga resume node1 b0
  sandbox fault node1 b0 overheat
  sfpga health node1 || true
  sandbox fault node1 b0 none
  sfpga health node1
  restart_all
  service='b0:drain:bin b0:resume:root b0:fault*b0:recover*'
  wait_for prints "$unit:start:daemon*$unit:load:daemon:design3 $unit:end:daemon $unit:clean $service" story root "$unit"
  wait_for prints "$unit:start:daemon*$unit:load:daemon:design3*$unit:end:daemon*$service" story bin "$unit"
  assert_equal "$(story root b1)" ''
  run -0 other_user sfpga history node1 "$unit"
  assert_line --regexp '^20[0-9T:-]+ +b0 +drain +- +bin +- +new fan$'
  run -1 sfpga history node1 b9
  assert_output --partial "'b9'"
}

@test "history shows a user no job that sacct would not" {
  job=$(start_holder --gres=fpga:u55c:1 --fpga-bitstream=design4)
  append slurmdbd.conf PrivateData=jobs
  sandbox restart slurmdbd
  wait_for prints '*design4*' story daemon b1
  run -0 story bin b1
  sed -i /PrivateData/d "$SANDBOX/etc/slurmdbd.conf"
  sandbox restart slurmdbd
  refute_output --regexp 'daemon|design4'
  run ! other_user cat "$SANDBOX/state/history/node1/b1.jobs"
  assert_output --partial 'Permission denied'
}

@test "report by node, unit and model has the time that units were busy, idle and out of service" {
  sfpga drain node1 b0r1 --reason test
  job=$(submit --gres=fpga:u55c:1 --wrap 'sleep 2')
  joules_of "$job"
  sfpga resume node1 b0r1
  seconds='(.busy_hours, .idle_hours, .out_of_service_hours | . * 3600 | round)'
  run -0 report "(.end - .start) as \$all | .rows[] | [.node, .unit, .model, .jobs, ([$seconds] | add / \$all, map(. > 0)[0, 2])]" --by node,unit,model
  assert_output - <<'END'
["node1","b0","emulated",0,2,false,true]
["node1","b0r0","emulated",0,1,false,false]
["node1","b0r1","emulated",0,1,false,true]
["node1","b1","emulated1",1,1,true,false]
END
  assert_equal "$(report '.total.busy_hours * 3600 | round' --by model)" "$(accounted "$job" ElapsedRaw)"
}

@test "report has the FPGAs of a plain node" {
  edit fpga.yaml '/^nodes:/,/^catalog:/s/names: .*/names: elsewhere/'
  append fpga.yaml 'plain_nodes: node1'
  edit slurm.conf '/^NodeName=node1/s/Gres=.*/Gres=fpga:u55c:1/'
  append gres.conf "NodeName=node1 Name=fpga Type=u55c File=$SANDBOX/dev/node1/b1"
  sandbox restart controller
  sandbox restart node1
  resume_nodes
  batch --gres=fpga:u55c:1 --wrap 'sleep 1'
  wait_for prints '\[\["node1",1,true,null]]' report '[.rows[] | select(.jobs > 0) | [.node, .jobs, .board_hours > 0, .energy_joules]]' --by node
}

@test "the energy changes neither the state nor the exit code that sacct has" {
  append slurm.conf RequeueExitHold=7
  reconfigure
  job=$(start_holder --gres=fpga:u55c:1)
  scancel "$job"
  joules_of "$job"
  assert_equal "$(accounted "$job" State,ExitCode)" 'CANCELLED by 0|0:0'
  job=$(submit --gres=fpga:u55c:1 --wrap 'exit 7')
  joules_of "$job"
  assert_equal "$(accounted "$job" State,ExitCode | head -n 1)" 'REQUEUED|7:0'
}
