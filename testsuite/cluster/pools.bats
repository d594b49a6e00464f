#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Network-attached boards: what a job asks for and gets. Of three nodes, node1 does not reach the
# pool, and cpu1 has no boards of its own.

# bats file_tags=area:remote-slots

load lib/cluster
load lib/pools

setup_file() {
  start_sandbox --nodes 2 --cpu-nodes 1 --boards 1 --regions 2 --pool-board 2 --pool-board 1 \
    --pool-nodes node2,cpu1 --accounting
}

@test "more jobs than slots, with a restart in the middle: each has its slots alone, on nodes that reach them" {
  jobs=()
  for count in 1 1 1 2 1 3 1 2 1 1; do jobs+=("$(submit "--fpga-remote=lab:$count" use-slots)"); done
  wait_for prints 3 grep -c . slots-used
  is_waiting_for_slots "${jobs[4]}"
  sandbox restart controller
  is_waiting_for_slots "${jobs[9]}"
  assert_equal "$(cut -d ' ' -f 3 slots-used | sort | xargs)" 'net0r0 net0r1 net1r0'
  touch go
  wait_for prints '@([5-9]|10)' grep -c . slots-used
  reconfigure
  for job in "${jobs[@]}"; do await_state "$job" COMPLETED; done
  assert_equal "$(grep -c . slots-used)" 10
  refute grep -w node1 slots-used
  await_all_free
  wait_for prints '' on_board 0 'read 0'
}

@test "a job is told its slots and their properties, a board's over the pool's" {
  edit fpga.yaml 's/properties: \{port/properties: {speed: 10G, path: "{pool}\/{board}\/{slot}", port/
    s/(name: net1.*properties: \{)/\1speed: 100G, /'
  restart_all
  job=$(start_holder --fpga-remote=lab:3)
  assert_equal "$(seen "$job" REMOTE_POOL) $(slots_of "$job")" 'lab net0r0,net0r1,net1r0'
  for row in '0 net0r0 net0 0 127.0.1.1 10G' '1 net0r1 net0 1 127.0.1.1 10G' '2 net1r0 net1 0 127.0.1.2 100G'; do
    told=$(for key in NAME BOARD SLOT ADDRESS SPEED; do seen "$job" "REMOTE_${row%% *}_$key"; done | xargs)
    assert_equal "$told" "${row#* }"
  done
  assert_equal "$(seen "$job" REMOTE_1_PATH)" lab/net0/1
  assert_equal "$(units_of "$job")" ''
  assert_regex "$(seen "$job" CHANNEL)" '^[0-9]+$'
}

@test "a job on two nodes has each slot loaded once and cleaned once, and both nodes find the design" {
  run user srun --quiet -N2 --fpga-remote=lab:3 --fpga-bitstream=design1,design2,design3 ./use-slots design
  assert_success
  assert_equal "$(sort <<<"$output" | xargs)" \
    'net0r0=design1 net0r0=design1 net0r1=design2 net0r1=design2 net1r0=design3 net1r0=design3'
  wait_for prints '*scrub' slot_events net1r0
  await_all_free
  assert_equal "$(slot_events net0r0)" 'load design1 blank reset scrub'
  assert_equal "$(slot_events net0r1)" 'load design2 blank reset scrub'
  assert_equal "$(slot_events net1r0)" 'load design3 blank reset scrub'
}

@test "a job that follows another at once has the slot cleaned once in between" {
  first=$(start_holder --fpga-remote=lab:3 --fpga-bitstream=design1)
  next=$(submit_holder --fpga-remote=lab:3 --fpga-bitstream=design2)
  is_waiting_for_slots "$next"
  finish "$first"
  await_holder "$next"
  assert_equal "$(slot_events net0r0)" 'load design1 blank reset scrub load design2'
}

@test "no task on any node, and no command of salloc, starts before the slots are loaded" {
  sandbox fault lab net0 hang
  job=$(submit -N2 --fpga-remote=lab:3 --fpga-bitstream=design1 --wrap 'srun ./use-slots design')
  wait_for prints '*load hangs' slot_events net0r0
  sandbox fault lab net0 none
  await_state "$job" COMPLETED
  assert_equal "$(grep -c =design1 "slurm-$job.out")" 6

  sandbox fault lab net0 hang
  forget_events
  user salloc --quiet --fpga-remote=lab:3 --fpga-bitstream=design9 grep -c 'load design9' ../events.log >count 3>&- &
  wait_for prints '*load hangs' slot_events net0r0
  sandbox fault lab net0 none
  wait $!
  assert_equal "$(<count)" 3
}

@test "a user's own file is loaded, also by array task and at the start, but not one that the user cannot read" {
  use_site 'user_designs_on_regions: true'
  user sh -c 'echo zero >own0.rbf && echo one >own1.rbf'
  job=$(submit --array=0-1 --fpga-remote=lab --fpga-bitstream=own%a.rbf --wrap './use-slots design')
  wait_for prints '' squeue --noheader
  assert_regex "$(cat "slurm-${job}_0.out" "slurm-${job}_1.out" | xargs)" '^net.r.=own0.rbf net.r.=own1.rbf$'
  job=$(submit --hold --fpga-remote=lab --fpga-bitstream=own1.rbf --fpga-bind=start --wrap true)
  chown root own1.rbf && chmod 600 own1.rbf
  scontrol release "$job"
  await_state "$job" FAILED
  assert grep -q 'Permission denied' "slurm-$job.out"
  assert_equal "$(find "$SANDBOX"/state/*/slot-store -type f)" ''
}

@test "a job can have units and slots, each with its own design" {
  job=$(start_holder --gres=fpga:tenant:1 --fpga-bitstream=design1 --fpga-remote=lab --fpga-remote-bitstream=design2)
  assert_equal "$(job_field "$job" %N)" node2
  assert_equal "$(events node2 "$(units_of "$job")" | tail -n 1)" 'load design1'
  assert_regex "$(slot_events "$(slots_of "$job")")" 'load design2$'
}

@test "the slots show in sfpga list, sfpga status and sacct" {
  job=$(start_holder --fpga-remote=lab:3 --fpga-bitstream=design4)
  waiting=$(submit_holder --fpga-remote=lab:2)
  run other_user sfpga list
  assert_line --regexp "^lab +net1r0 +net +used +$job +daemon +design4 +[0-9]+$"
  run other_user sfpga status "$job"
  assert_line --regexp '^lab +net0r0,net0r1,net1r0 +design4 +[0-9]+ ms$'
  assert_equal "$(sfpga status --json "$job" | jq --compact-output '.remote.slots[2]')" '{"slot":"net1r0","design":"design4"}'
  assert_equal "$(sfpga status "$waiting" | head -n 1)" "Job $waiting of daemon is pending, with --fpga-remote=lab:2."
  finish "$job"
  accounted() { sacct --allocations --noheader --parsable2 --jobs "$job" --format "$1"; }
  wait_for prints '*remote*' accounted AdminComment
  assert_equal "$(accounted AdminComment | jq --compact-output '.fpga.remote | [.pool, .slots, .designs[0].name]')" \
    '["lab",["net0r0","net0r1","net1r0"],"design4"]'
  assert_regex "$(accounted AllocTRES)" 'license/fpga_remote_lab=3'
}

@test "what cannot be had is refused at submit, with the cause" {
  refused "there is no pool 'attic'; use one of lab" --fpga-remote=attic
  refused 'asks for 4 slots, and the pool lab has 3' --fpga-remote=lab:4
  for text in lab:0 lab:-1 lab:two lab: :1 lab:1:1 lab,lab; do refused 'use POOL, or POOL:N' "--fpga-remote=$text"; done
  refused 'node1 does not reach the pool lab' --fpga-remote=lab --nodelist=node1
  refused 'needs 3 nodes, and of those that it may use, 2 reach the pool lab' --fpga-remote=lab -N3
  refused '0 reach the pool lab' --fpga-remote=lab --exclude=node2,cpu1
  refused 'there are 2 designs for 3 slots' --fpga-remote=lab:3 --fpga-bitstream=design1,design2
  refused 'needs --fpga-remote' --fpga-remote-bitstream=design1
  refused 'give either' --fpga-remote=lab --fpga-bitstream=design1 --fpga-remote-bitstream=design1
  refused 'leave out --no-kill' --fpga-remote=lab --no-kill
  refused 'comes only with --fpga-remote' --licenses=fpga_remote_lab:1
  refused 'comes only with --fpga-remote' -n1 --tres-per-task=license/fpga_remote_lab:1
  refused '--fpga-remote goes there' --gres=fpga:tenant:1 : --fpga-remote=lab
}

@test "shared boards take a user's own design only where the site allows that" {
  user sh -c 'echo mine >mine.rbf'
  refused 'the boards of the pool lab are shared' --fpga-remote=lab --fpga-bitstream=mine.rbf
}

@test "an update takes neither the licences away nor the job to a node that does not reach the pool" {
  holder=$(start_holder --fpga-remote=lab:3)
  job=$(submit_holder --fpga-remote=lab:2 --exclude=cpu1)
  user scontrol update "job=$holder" licenses=fpga_channel:1
  user scontrol update "job=$job" licenses=
  user scontrol update "job=$job" excnodelist=node2
  run user scontrol update "job=$job" reqnodelist=node1
  assert_failure
  assert_regex "$(job_field "$holder" %W) $(job_field "$job" %W)" 'fpga_remote_lab:3.* .*fpga_remote_lab:2'
  plain=$(submit --hold --wrap true)
  run user scontrol update "job=$plain" licenses=fpga_remote_lab:1
  assert_failure
  is_waiting_for_slots "$job"
  finish "$holder"
  await_holder "$job"
  assert_equal "$(job_field "$job" %N)" cpu1
}

@test "a step cannot ask for slots, and a job that is submitted from inside inherits none" {
  job=$(start_obedient --fpga-remote=lab:2)
  run in_job "$job" 'srun --fpga-remote=lab true'
  assert_failure
  assert_output --partial 'gives slots to a job, not to a step'
  inner=$(in_job "$job" 'sbatch --parsable --wrap env')
  await_state "$inner" COMPLETED
  refute grep SLURM_FPGA_REMOTE "slurm-$inner.out"
  inner=$(in_job "$job" 'sbatch --parsable --fpga-remote=lab --wrap env')
  await_state "$inner" COMPLETED
  assert grep -q SLURM_FPGA_REMOTE_0_NAME "slurm-$inner.out"
  refute grep SLURM_FPGA_REMOTE_1 "slurm-$inner.out"
}

@test "the first component of a heterogeneous job can have slots" {
  job=$(submit --fpga-remote=lab --fpga-bitstream=design5 : --gres=fpga:tenant:1 \
    --wrap './use-slots design && srun --het-group=1 printenv SLURM_FPGA_UNITS')
  wait_for prints '' squeue --noheader
  assert_regex "$(xargs <"slurm-$job.out")" '^net.r.=design5 b0r.$'
}

# No driver has this major number, so an open that the cgroup allows finds no device.
declare_devices() {
  mkdir -p "$SANDBOX"/far/{dev,data/net0/0,data/net0/1,data/net1/0,tools}
  minor=0
  for slot in net0.0 net0.1 net1.0; do
    [[ -e $SANDBOX/far/dev/$slot ]] || mknod -m "$1" "$SANDBOX/far/dev/$slot" c 60 $((minor++))
    chmod "$1" "$SANDBOX/far/dev/$slot"
    echo "$slot" >"$SANDBOX/far/data/${slot/.//}/name"
  done
  chmod 777 "$SANDBOX"/far/tools "$SANDBOX"/far/data/*/*
  edit fpga.yaml "s|^    model: net|&\n    devices: \"$SANDBOX/far/dev/{board}.{slot}\"\n    mounts:\n\
      - {source: \"$SANDBOX/far/data/{board}/{slot}\", target: \"$SANDBOX/far/own/{board}.{slot}\"}\n\
      - {source: $SANDBOX/far/tools, target: $SANDBOX/far/own/tools, read_only: true}|"
  restart_all
}

# shellcheck disable=SC2016 # the job expands them
TRY_DEVICES='for d in ../far/dev/*; do LC_ALL=C cat $d 2>&1 | grep -q "No such device" && echo ${d##*/}; done; true'

@test "a job opens the devices of its own slots and no others, and a job without slots opens none" {
  declare_devices 666
  for node in node2 cpu1; do
    job=$(start_obedient --fpga-remote=lab "--nodelist=$node")
    own=$(in_job "$job" 'printenv SLURM_FPGA_REMOTE_0_DEVICES')
    assert_equal "$(in_job "$job" "$TRY_DEVICES")" "${own##*/}"
    assert_equal "$(in_job "$job" "srun bash -c '$TRY_DEVICES'")" "${own##*/}"
    assert_equal "$(user srun --quiet "--nodelist=$node" bash -c "$TRY_DEVICES")" ''
  done
}

@test "a device that is root's opens for the job alone, which alone has the mounts" {
  declare_devices 600
  job=$(start_obedient --fpga-remote=lab:2)
  own=$(in_job "$job" "$TRY_DEVICES")
  assert_equal "$(wc -l <<<"$own")" 2
  assert_equal "$(in_job "$job" 'cat ../far/own/*/name')" "$own"
  assert_equal "$(user bash -c "$TRY_DEVICES")" ''
  assert_equal "$(user srun --quiet "--nodelist=$(job_field "$job" %N)" find ../far/own -name name)" ''
  in_job "$job" "touch ../far/own/$(head -n 1 <<<"$own")/written"
  run in_job "$job" 'touch ../far/own/tools/written'
  assert_output --partial 'Read-only file system'
}

@test "a node that lacks a declared device fails the job by name, and sfpga check says so" {
  edit fpga.yaml "s|^    model: net|&\n    devices: /dev/no-such-fpga|"
  restart_all
  run user srun --fpga-remote=lab true
  assert_failure
  assert_output --partial /dev/no-such-fpga
  run sfpga check --node cpu1
  assert_failure
  assert_output --regexp 'cpu1: the pool lab: .*/dev/no-such-fpga'
}

@test "a path that a user could turn into a link is given to no job, and what it leads to is left alone" {
  mknod -m 666 "$SANDBOX/victim" c 60 9
  made=$(stat --format %z "$SANDBOX/victim")
  for declared in "mounts: {source: $WORK/source, target: /mnt}" "mounts: {source: /opt, target: $WORK/a/target}" \
    "devices: $WORK/device"; do
    user mkdir -p source && user ln -sf "$SANDBOX/victim" device
    edit fpga.yaml "/^    (mounts|devices):/d; s|^    model: net|&\n    $declared|"
    run sfpga check --node cpu1
    assert_output --partial "others than root can change $WORK"
  done
  restart_all
  run user srun --fpga-remote=lab true
  assert_failure
  assert_output --partial "others than root can change $WORK"
  assert_equal "$(stat --format '%a %z' "$SANDBOX/victim")" "666 $made"
}

@test "check gives one Licenses line for the channels and the pool" {
  for licenses in vivado:4 vivado:4,fpga_channel:0; do
    edit slurm.conf "s/^Licenses=.*/Licenses=$licenses/"
    run -1 sfpga check --node cpu1
    assert_equal "$(grep Licenses <<<"$output" | sed 's/.*; set //' | uniq --count | xargs)" \
      '2 Licenses=vivado:4,fpga_channel:2048,fpga_remote_lab:3'
  done
}

@test "a wrong count of licences is named, and holds the waiting jobs until it is mended" {
  run sfpga check --node cpu1
  assert_success
  job=$(submit --begin=now+3600 --fpga-remote=lab --wrap true)
  edit slurm.conf s/fpga_remote_lab:3/fpga_remote_lab:5/
  sandbox restart controller
  line='Licenses in slurm.conf needs fpga_remote_lab:3'
  refused "$line" --fpga-remote=lab
  run sfpga check
  assert_output --partial "$line"
  wait_for prints "*$line" job_field "$job" %r
  scontrol update "job=$job" starttime=now
  restore_settings
  await_state "$job" COMPLETED
}

@test "a waiting job follows a change of the nodes that reach its pool" {
  alike=$(submit --hold --fpga-remote=lab --exclude=cpu1 --wrap true)
  job=$(submit_holder --hold --fpga-remote=lab --exclude=cpu1)
  edit fpga.yaml 's/nodes: \[node2,cpu1\]/nodes: node1,cpu1/'
  restart_all
  scontrol release "$job"
  await_holder "$job"
  assert_equal "$(job_field "$job" %N) $(job_field "$alike" %x)" 'node1 cpu1'
  finish "$job"
  wait_for prints '*scrub*scrub' slot_events "$(slots_of "$job")"
  await_all_free
}
