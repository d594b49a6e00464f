#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A channel is a private network, as real frames on the emulated ports show.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:networking

load lib/cluster
load lib/frames
load lib/traces

setup_file() { start_sandbox --regions 2; }

teardown() {
  end_test
  await_no_channels
}

one_channel() {
  edit slurm.conf 's/fpga_channel:2048/fpga_channel:1/'
  reconfigure
}

# bats test_tags=confinement
@test "a job's frames reach its own units on all its nodes, and no job beside it" {
  wide=$(start_chatter --nodes 2 --gres=fpga:tenant:1)
  beside=$(start_chatter --nodes 2 --gres=fpga:tenant:1)
  whole=$(start_chatter -w node1 --gres=fpga:board:1)
  await_rounds "$wide" "$beside" "$whole"
  assert_shared "$wide" node{1,2}:b0r0:ch{0,1}
  assert_shared "$beside" node{1,2}:b0r1:ch{0,1}
  assert_shared "$whole" node1:b1:ch{0,1}
  run ! in_job "$beside" 'cat ../ports/node1/b0r0p1'
}

@test "a channel's next job shares nothing with the ports of its last, however that ended" {
  one_channel
  for ending in finish scancel time_out kill_steps; do
    last=$(start_chatter --nodes 2 --gres=fpga:board:2 --time 10 --no-requeue)
    assert_shared "$last" node{1,2}:b{0,1}:ch{0,1}
    next=$(submit -w node2 --gres=fpga:tenant:1 obey)
    case $ending in
      time_out) scontrol update "job=$last" endtime=now+1 ;;
      kill_steps) kill_step_daemons && scancel "$last" ;;
      *) $ending "$last" ;;
    esac
    chatter "$next"
    assert_equal "$(channel_of "$next")" 1
    # As a design would that is still there.
    ./frames stale stale=../dev/node1/b1 stale=../dev/node2/b1 3>&- &
    stale=$!
    wait_for has_grown stale.rounds 5
    assert_shared "$next" node2:b0r0:ch{0,1}
    kill "$stale"
    assert_equal "$ending: $(<stale)" "$ending: "
    rm stale*
    finish "$next"
  done
}

@test "a channel outlasts restarts, and what is stale goes when sfpgad starts" {
  job=$(start_chatter --nodes 2 --gres=fpga:board:1 --fpga-links=ring)
  kill_daemon sfpgad-node1
  rm -r "$SANDBOX/state/node1/channels"
  in_ports node1 ip -batch - <<END
link add fb77.0 up type bridge
link set b1p0 up master fb77.0
link add fbsite type bridge
END
  restart_all
  run -0 fabric_interfaces
  refute_output --partial fb77
  in_ports node1 ip link delete fbsite
  chatter "$job"
  assert_wired "$job" node1:b0:ch0-node2:b0:ch1 node1:b0:ch1-node2:b0:ch0
}

@test "a channel that ends while sfpgad is away is withheld until it is back" {
  one_channel
  last=$(start_obedient -w node1 --gres=fpga:board:1)
  kill_daemon sfpgad-node1
  finish "$last"
  assert_equal "$(user srun -w node2 --gres=fpga:board:1 --quiet printenv SLURM_FPGA_CHANNEL)" 2
  run -0 user sfpga list
  assert_output --partial 'channel 1 is withheld until it is down on node1'
  sandbox restart node1/sfpgad
  wait_for prints 1 user srun -w node2 --gres=fpga:board:1 --quiet printenv SLURM_FPGA_CHANNEL
}

@test "so is the channel of a job that lives on, on a node that is down" {
  one_channel
  last=$(start_chatter --nodes 2 --gres=fpga:board:1 --no-requeue)
  kill_daemon slurmd-node1
  scontrol update nodename=node1 state=down reason=test
  await_state "$last" NODE_FAIL
  sandbox restart node1/sfpgad
  sandbox restart controller
  assert_is_apart_until_node1_returns "$last"
}

@test "the components of a heterogeneous job share a network, and each has its own links" {
  cat >het <<'END'
#!/bin/sh
#SBATCH -w node1 --gres=fpga:board:1 --fpga-links=n00:acl0:ch0-n00:acl0:ch0,eth
#SBATCH hetjob
#SBATCH -w node2 --gres=fpga:board:2 --fpgalink=n00:acl0:ch0-n00:acl1:ch0 --fpgalink=eth
sfpga links set --het-group 1 n00:acl0:ch0-n00:acl1:ch1,eth
for group in 0 1; do srun --het-group=$group env SLURM_JOB_ID=het ./chatter & done
wait
END
  submit het
  wait_for ls heard.het.node{1,2}.rounds
  # shellcheck disable=SC2046 # a list
  assert_wired het node1:b0:ch0-node1:b0:ch0 node2:b0:ch0-node2:b1:ch1 $(all_pairs node1:b0:ch1 node2:b0:ch1 node2:b1:ch0)
}

@test "a port that is missing on one node fails the job everywhere, and nothing stays linked" {
  for client in 'sbatch --wait --output said --wrap' 'srun sh -c' 'salloc sh -c'; do
    in_ports node2 ip link set b0p1 down name gone
    read -r command options <<<"$client"
    # Both boards, since slurmctld may not have seen yet that b0 is back, and would then give it b1.
    # shellcheck disable=SC2086 # a list
    run ! user "$command" --nodes 2 --gres=fpga:board:2 --fpga-links=ring $options 'touch ran'
    [[ $command != sbatch ]] || output=$(<said)
    assert_output --regexp 'node2: cannot connect channel .*b0p1.*No such device'
    await_no_channels
    assert_regex "$(unit_field node2 b0 reason)" 'its ports cannot be connected: .* has no interface b0p1'
    assert_equal "$(user srun --quiet -w node2 --gres=fpga:board:1 printenv SLURM_FPGA_UNITS)" b1
    in_ports node2 ip link set gone name b0p1
    mend_units
  done
  assert [ ! -e ran ]
}

@test "without a trunk a job on one node works, and one on two is told why not" {
  edit fpga.yaml '/trunk:/d'
  restart_all
  assert_shared "$(start_chatter -w node1 --gres=fpga:board:1)" node1:b0:ch{0,1}
  run ! user srun --nodes 2 --gres=fpga:board:1 true
  assert_output --partial 'it spans nodes, and the bridge fabric of fpga.yaml has no trunk'
  printf '%s\n' '#!/bin/sh' '#SBATCH -w node1 --gres=fpga:board:1' '#SBATCH hetjob' '#SBATCH -w node2 --gres=fpga:board:1' 'touch ran' >het
  job=$(submit het)
  wait_for grep 'its components span nodes' "slurm-$job.out"
  assert [ ! -e ran ]
}

@test "a high channel spans nodes too" {
  append slurm.conf SwitchParameters=fpga_first_channel=16000000
  reconfigure
  assert_shared "$(start_chatter --nodes 2 --gres=fpga:board:1)" node{1,2}:b0:ch{0,1}
}

@test "check finds a namespace that is missing" {
  edit fpga.yaml 's/\{node\}.ports/lost/'
  run -1 sfpga check --node node1
  assert_output --partial "the fabric's network namespace $SANDBOX/net/lost is missing"
}
