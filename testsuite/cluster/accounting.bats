#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What slurmdbd records and enforces.

# bats file_tags=area:reporting

load lib/cluster

setup_file() {
  start_sandbox --accounting --load-ms 50 --set AccountingStorageEnforce=limits,qos
  sacctmgr --immediate add qos two-tenants MaxTRESPerUser=gres/fpga:tenant=2
  sacctmgr --immediate add account lab
  sacctmgr --immediate add user daemon account=lab qos=normal,two-tenants
  wait_for submit --test-only --qos two-tenants --wrap true
}

account() { user sacct --noheader --parsable2 --allocations --jobs "$1" --format "$2"; }
await_account() { wait_for prints "$2" account "$1" State; }

@test "sacct shows the tenants, and the units, channel and design" {
  job=$(start_holder -w node1 --gres=fpga:tenant:2 --fpga-bitstream=design1)
  finish "$job"
  await_account "$job" COMPLETED
  assert_regex "$(account "$job" AllocTRES)" ',gres/fpga:tenant=2,gres/fpga=2,'
  run -0 jq --compact-output '.fpga | del(.energy_joules, .nodes[].energy_mj) | .nodes[0].load_ms |= (. >= 100)' \
    <<<"$(account "$job" AdminComment)"
  assert_output "$(printf '%s' '{"version":1,"type":"tenant",' \
    "\"channel\":$(seen "$job" CHANNEL)," '"designs":[{"name":"design1"}],' \
    '"nodes":[{"name":"node1","units":["b0r0","b0r1"],"load_ms":true}]}')"
}

@test "a board on each of two nodes counts as two boards and no tenant" {
  echo mine >mine.rbf
  job=$(submit --wait --nodes 2 --gres=fpga:board:1 --fpga-bitstream=mine.rbf --wrap true)
  await_account "$job" COMPLETED
  assert_equal "$(account "$job" AllocTRES | grep -o 'gres/[^,]*' | xargs)" \
    'gres/fpga:board=2 gres/fpga=2'
  run -0 jq --raw-output '.fpga | .designs[0].sha256, (.nodes[] | "\(.name) \(has("load_ms"))")' \
    <<<"$(account "$job" AdminComment)"
  assert_equal "${lines[*]}" "$(sha256sum <mine.rbf | cut -d ' ' -f 1) node1 true node2 true"
}

@test "a failed load is in the accounts" {
  write_bad_design
  job=$(submit -w node1 --gres=fpga:board:1 --fpga-bitstream=bad.rbf --wrap true)
  await_account "$job" FAILED
  assert_regex "$(account "$job" AdminComment | jq '.fpga.nodes[0].error')" 'CRC error'
}

@test "a site's AdminComment is kept beside the record" {
  job=$(submit_holder --hold --gres=fpga:tenant:1)
  scontrol update "job=$job" 'AdminComment={"grant":"a"}'
  scontrol release "$job"
  await_holder "$job"
  assert_regex "$(scontrol show job "$job")" 'AdminComment=\{"grant":"a","fpga":'
  scontrol update "job=$job" 'AdminComment={"grant":"b"}'
  run ! user scontrol update "job=$job" AdminComment=mine
  finish "$job"
  await_account "$job" COMPLETED
  assert_equal "$(account "$job" AdminComment | jq -r '.grant + " " + .fpga.type')" 'b tenant'
}

@test "a QOS limit on tenants is enforced, also for a request without a type" {
  use_site 'default_type: tenant'
  first=$(start_holder --qos two-tenants --gres=fpga:tenant:2)
  second=$(submit_holder --qos two-tenants --gres=fpga:1)
  await_pending "$second" QOSMaxGRESPerUser
  finish "$first"
  await_holder "$second"
}

@test "a job is in the accounts although slurmdbd was killed under it" {
  job=$(start_holder -w node1 --gres=fpga:board:1)
  kill_daemon slurmdbd
  finish "$job"
  sandbox restart slurmdbd
  await_account "$job" COMPLETED
  assert_regex "$(account "$job" AdminComment)" '"units":\["b0"\]'
}

@test "sfpga check wants each type in AccountingStorageTRES" {
  sfpga check
  edit slurm.conf '/^AccountingStorageTRES/s/,gres.fpga:tenant//'
  sandbox restart controller
  run -1 sfpga check
  assert_output $'sacct and limits would miss FPGAs; set AccountingStorageTRES=gres/fpga,gres/fpga:board,gres/fpga:tenant\n1 problem found'
}
