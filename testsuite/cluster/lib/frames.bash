# SPDX-License-Identifier: GPL-2.0-or-later
# Finds out how jobs are wired from the frames that their ports get.
# shellcheck disable=SC2016 # the jobs expand their own variables

# chatter JOB: has an obedient job's ports send and listen afresh, on each of its nodes.
chatter() {
  in_job "$1" 'for file in heard.$SLURM_JOB_ID.*.rounds; do touch "${file%rounds}stop"; done
    flock chatter.$SLURM_JOB_ID sh -c "rm -f heard.$SLURM_JOB_ID.*"
    flock chatter.$SLURM_JOB_ID srun --overlap -n $SLURM_JOB_NUM_NODES --ntasks-per-node 1 ./chatter &'
  wait_for prints "$(job_field "$1" %D)" eval "ls heard.$1.*.rounds | wc -l"
}

# start_chatter OPTION...: an obedient job whose ports send and listen.
start_chatter() {
  local job
  job=$(start_obedient "$@") && chatter "$job" && echo "$job"
}

# heard JOB: each pair of ports of which one has heard the other, as LOWER-HIGHER. A pair that has
# heard each other only one way ends in '!'. A port of another job has that job's id in front.
heard() {
  cat heard."$1".node? | sed -E "s#(^| )$1/#\1#g" | LC_ALL=C awk '{ seen[$1 " " $2] }
    END {
      for (pair in seen) {
        split(pair, port)
        if (!((port[2] " " port[1]) in seen)) print port[1] "-" port[2] "!"
        else if (port[1] <= port[2]) print port[1] "-" port[2]
      }
    }' | LC_ALL=C sort | xargs
}

has_grown() { (($(stat --format %s "$1") >= $2)); }

# Until each job that chatters has sent five times more.
await_rounds() {
  local job file
  for job; do
    for file in heard."$job".*.rounds; do wait_for has_grown "$file" $(($(stat --format %s "$file") + 5)); done
  done
}

# assert_wired JOB PAIR...: these hear each other, and its ports hear nothing else.
assert_wired() {
  local expected
  expected=$(printf '%s\n' "${@:2}" | LC_ALL=C sort | xargs)
  wait_for prints "$expected" heard "$1" || true
  await_rounds "$1"
  assert_equal "$(heard "$1")" "$expected"
}

# all_pairs PORT...: given in order.
all_pairs() {
  local other
  while (($#)); do
    for other in "${@:2}"; do echo "$1-$other"; done
    shift
  done
}

# assert_shared JOB PORT...: they are one network.
assert_shared() {
  local pairs
  mapfile -t pairs < <(all_pairs "${@:2}")
  assert_wired "$1" "${pairs[@]}"
}

# in_ports NODE COMMAND...: in the network namespace of that node's ports.
in_ports() { nsenter --target "$(<"$SANDBOX/run/holder.pid")" --mount nsenter "--net=$SANDBOX/net/$1.ports" "${@:2}"; }

# The bridges and tunnels that the kernel has, on all nodes.
fabric_interfaces() {
  local node
  for node in $(nodes); do
    [[ $node == cpu* ]] || in_ports "$node" ip -json -details link | jq --raw-output '.[] | select(.linkinfo.info_kind | IN("bridge", "vxlan")).ifname'
  done | xargs
}

await_no_channels() { wait_for prints '' fabric_interfaces; }

channel_of() { in_job "$1" 'echo $SLURM_FPGA_CHANNEL'; }
next_channel() { user srun -w node2 --gres=fpga:board:1 --quiet printenv SLURM_FPGA_CHANNEL; }

# assert_is_apart_until_node1_returns JOB: which still sends there, on channel 1.
assert_is_apart_until_node1_returns() {
  local next
  next=$(start_chatter -w node2 --gres=fpga:board:1)
  wait_for has_grown "heard.$1.node1.rounds" $(($(stat --format %s "heard.$1.node1.rounds") + 5))
  assert_shared "$next" node2:b0:ch{0,1}
  assert_equal "$(channel_of "$next")" 2
  finish "$next"
  sandbox restart node1
  resume_nodes
  wait_for prints 1 next_channel
}
