#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A busy cluster on the last release is upgraded as NEWS.md says: the controller, each node in turn,
# and then the select plugin.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:shipped,long

load lib/cluster
load lib/frames
load lib/release

setup_file() {
  [[ -n ${SFPGA_LAST_RELEASE-} ]] || skip 'this tree has no git history to build the last release from'
  NEW=$(dirname "$(command -v sfpga-sandbox)")
  export NEW
  make_old_sandbox "$BATS_FILE_TMPDIR/old" "$NEW/.." "$SFPGA_LAST_RELEASE"
  PATH=$BATS_FILE_TMPDIR/old:$PATH start_sandbox --board u55c:0 --board 4 --board small,small,large --cpu-nodes 1 --pool-board 3 --accounting \
    --channels 12 --load-ms 30 --set MinJobAge=3600 --set JobSubmitPlugins=fpga --set SwitchParameters=fpga_audit_interval=1
  use_sandbox "$SANDBOX"
  PATH=$BATS_FILE_TMPDIR/old:$PATH
  edit fpga.yaml 's/^  emulated:/&\n    shell: xdma/; s/^  emulated[12]:/&\n    shell: other/'
  set_site 'user_designs_on_regions: true'
  update_node_lines
  append slurm.conf "$(sfpga config | grep ^AccountingStorageTRES)"
  # Each daemon then finds the SPANK plugin where it has found the others.
  edit plugstack.conf 's|/.*/||'
  keep_settings
}

teardown() {
  touch "$WORK/stream.stop"
  [[ -n ${BATS_TEST_COMPLETED-} ]] || {
    show_cluster
    cat "$WORK"/{stream.errors,storm.faults}
    sacct --allocations --duplicates --parsable2 --format JobID,State,Start,End,AdminComment
    sfpga report
  }
}

teardown_file() {
  [[ -z ${SANDBOX-} ]] || sfpga-sandbox down "$SANDBOX"
  [[ -n ${SFPGA_TEST_KEEP-} ]] || rm -rf "${SANDBOX-}"
}

# Short jobs come from a login node that is upgraded last, and look for overlaps and traces.
stream() {
  local count=0
  set +T
  until [[ -e stream.stop ]]; do
    if flock 9 && (($(squeue --noheader --name stream | wc -l) < 3)); then
      submit --job-name stream --gres=fpga:tenant:1 --fpga-bitstream=design$((++count % 3 + 1)) \
        storm-job "s$count" direct 0.5 any tenant:1 design$((count % 3 + 1)) >>stream.jobs
    fi 9>>stream.turn
    sleep 0.3
  done
  touch stream.ended
}

# guard THING...: the stream's jobs report an overlap if they get one of these.
guard() {
  local thing lock
  for thing; do
    install --mode 666 /dev/null "locks/$thing"
    exec {lock}<"locks/$thing"
    flock --shared "$lock"
  done
}

start_old_jobs() {
  finished=$(submit --gres=fpga:tenant:2 --fpga-bitstream=design1 --wrap true)
  await_state "$finished" COMPLETED
  sfpga drain node2 b2r2 --reason 'a new fan'
  wide=$(start_chatter --nodes 2 --gres=fpga:small:1 --fpga-bitstream=fft)
  steered=$(start_holder -w node1 --gres=fpga:board:1 --fpga-bitstream=xdma.yaml)
  slots=$(start_obedient -w node2 --fpga-remote=lab:2 --fpga-bitstream=design4)
  in_job "$slots" './use-slots write mine'
  array=$(submit_holder --array 1-2%1 -w node2 --gres=fpga:u55c:1 --fpga-bitstream=k%a.rbf)
  wait_for prints '[0-9]*' squeue --noheader --jobs "$array" --states RUNNING --format %A
  task=$(squeue --noheader --jobs "$array" --states RUNNING --format %A)
  await_holder "$task"
  requeued=$(start_holder --gres=fpga:tenant:1 --fpga-bitstream=mine.rbf)
  scontrol requeuehold "$requeued"
  await_state "$requeued" PENDING
  rm "holding.$requeued" "seen.$requeued".*
  waiting=$(submit_holder --nice --exclude node2 --gres=fpga:board:1 --fpga-bitstream=xdma.yaml)
  slots_waiting=$(submit --nice --fpga-remote=lab:3 --wrap './use-slots read')
  # The last release has narrowed the one, and kept the other from the node without the pool.
  assert_equal "$(job_field "$waiting" %b) $(job_field "$slots_waiting" %x)" 'gres/fpga:u55c:1 cpu1'
}

# What the running jobs see and the hardware has logged, and what has been stored.
picture() {
  probe_again "$steered"
  probe_again "$task"
  grep -hE '^(opened|UNITS|CHANNEL|BITSTREAM)=' "seen.$steered".* "seen.$task".*
  in_job "$wide" 'srun --overlap --label ./probe | grep -E "opened=|CHANNEL=" | sort'
  grep -E ' (b0|b2r0) ' "$SANDBOX/events.log"
  sfpga list --json | jq -c '.units[] | select(.unit | IN("b0", "b2r0")), select(.reason) | {node, unit, state, job, design, reason, since}'
  sfpga catalog --json | jq -c '.. | objects | select(.name == "fft") | {name, version, sha256, description}'
  sacct --allocations --noheader --parsable2 --jobs "$finished" --format State,AdminComment
  squeue --noheader --jobs "$requeued,$waiting,$array" --format '%i %T' | sort
}

assert_all_goes_on() {
  local count
  assert_equal "$(picture)" "$before"
  chatter "$wide"
  assert_shared "$wide" node{1,2}:b2r0:ch{0,1}
  count=$(wc -l <storm.done)
  wait_for eval '(($(wc -l <storm.done) > count + 3))'
}

upgrade() { for daemon; do "$NEW/sfpga-sandbox" restart "$SANDBOX" "$daemon"; done; }

@test "no job is lost, no unit is given twice, and all that was stored opens whole" {
  install --directory --mode 777 locks heard
  for file in storm.{done,uses,faults,turn}; do install --mode 666 /dev/null "$file"; done
  for name in fft mine xdma k1 k2; do echo "$name" | user tee "$name.rbf"; done
  echo '{version: 1, images: [{file: xdma.rbf, shell: xdma}]}' >xdma.yaml
  sfpga catalog add fft fft.rbf --description 'A transform'
  # Old programs, such as the srun of a running job, keep the old PluginDir.
  cp -a "$SANDBOX/etc" "$SANDBOX/old"
  export SLURM_CONF=$SANDBOX/old/slurm.conf
  sed -i "1a export SLURM_CONF=$SLURM_CONF" hold obey
  start_old_jobs
  echo changed | tee mine.rbf k2.rbf
  guard node{1,2}.{b0,b2r0} node2.b2r2 "channel.$(seen "$steered" CHANNEL)" "channel.$(seen "$task" CHANNEL)" \
    "channel.$(in_job "$wide" 'echo $SLURM_FPGA_CHANNEL')"
  wait_for prints '*"design1"*' sacct --allocations --parsable2 --jobs "$finished" --format AdminComment
  before=$(picture)
  assert_regex "$before" 'a new fan.*A transform.*COMPLETED.*design1'
  stream 2>stream.errors 3>&- &

  edit slurm.conf "s|$SFPGA_LAST_RELEASE/lib/slurm-fpga|$(PATH=$NEW:$PATH our_plugins)|"
  PATH=$NEW:$PATH
  # Slurm may refuse a submission at the moment that slurmctld stops.
  flock --close stream.turn "$NEW/sfpga-sandbox" restart "$SANDBOX" controller
  assert_all_goes_on
  assert_equal "$(job_field "$waiting" '%b %x') $(job_field "$slots_waiting" %x)" 'gres/fpga:board:1 node2 '
  upgrade node2/sfpgad
  run -1 env SLURM_CONF="$SANDBOX/etc/slurm.conf" sfpga check --node node2
  assert_line --index 0 --partial 'PluginDir does not begin with our select plugin'
  assert_line --index 1 '1 problem found'
  assert_all_goes_on
  assert_equal "$(in_job "$slots" './use-slots read; ./use-slots design' | xargs)" \
    'net0r0=mine net0r1=mine net0r0=design4 net0r1=design4'
  # No slurmd may be upgraded under a job that has slots, since these nodes share a kernel.
  scontrol hold "$slots_waiting"
  finish "$slots"
  upgrade node2 cpu1
  assert_all_goes_on
  # This job has one node of each release, and a design that the last release put into the catalogue.
  assert_equal "$(batch --nodes 2 --gres=fpga:tenant:1 --fpga-bitstream=fft \
    --wrap 'srun sh -c "cat \$SLURM_FPGA_BITSTREAM"' | xargs)" 'fft fft'
  upgrade node1/sfpgad node1
  assert_all_goes_on
  edit slurm.conf "s|^PluginDir=.*|$(sfpga config | grep ^PluginDir)|"
  reconfigure
  assert_all_goes_on
  touch stream.stop
  wait_for test -e stream.ended
  wait_for prints '' squeue --noheader --name stream
  export SLURM_CONF=$SANDBOX/etc/slurm.conf
  run -0 sfpga check

  for job in "$wide" "$steered" "$task"; do finish "$job"; done
  scontrol update "job=$requeued" starttime=now
  scontrol release "$requeued,$slots_waiting"
  for job in "$waiting" "$array" "$requeued"; do await_holder "$job"; done
  assert_equal "$(for job in "$waiting" "$array" "$requeued"; do cat "$(seen "$job" BITSTREAM)"; done | xargs)" 'xdma k2 mine'
  assert_equal "$(seen "$waiting" UNITS node1)" b0
  assert_regex "$(events node1 b0 | xargs)" 'load xdma.* scrub .*load xdma'
  touch "end.$array"
  for job in "$waiting" "$requeued"; do finish "$job"; done
  wait_for prints '' squeue --noheader --jobs "$array"
  await_state "$slots_waiting" COMPLETED
  assert_equal "$(xargs <"slurm-$slots_waiting.out")" 'net0r0= net0r1= net0r2='

  assert_equal "$(cat stream.errors storm.faults)" ''
  assert_equal "$(sort --unique storm.done | wc -l)" "$(wc -l <stream.jobs)"
  assert_equal "$(squeue --noheader --states all --format %T | sort --unique)" COMPLETED
  # A job that starts as its node's daemons restart may be requeued, and each run counts.
  runs=$(squeue --noheader --states all --name stream --Format RestartCnt | awk '{ runs += $1 + 1 } END { print runs }')
  wait_for prints $((runs + 11)) eval 'sfpga report --json | jq .total.jobs'
  sfpga resume node2 b2r2
  assert_equal "$(batch --nodes 2 --gres=fpga:board:3 --fpga-remote=lab:3 --wrap 'echo $SLURM_FPGA_UNITS')" b0,b1,b2
  assert_equal "$(take_audit_findings)" ''
}
