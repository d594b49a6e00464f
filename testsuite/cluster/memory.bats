#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What slurmctld keeps on its heap.

# bats file_tags=area:scheduler,long

load lib/cluster

setup_file() { start_sandbox --nodes 1 --accounting; }

heap_meter() { "$BATS_TEST_DIRNAME/lib/heap-meter" "$1" "$SANDBOX" "${@:2}" 3>&-; }

setup() {
  [[ -z ${SFPGA_SANITIZE-} ]] || skip 'the sanitizers have a heap of their own'
  # What a thread's cache holds would count as in use.
  heap_meter start GLIBC_TUNABLES=glibc.malloc.tcache_count=0
}

teardown() {
  scontrol delete reservation=class || true
  end_test
}

heap_is_below() { (($(heap_meter read) < $1)); }

@test "slurmctld keeps nothing of a reservation for each job that it tests" {
  scontrol create reservation=class start=now duration=60 users=daemon nodes=node1 TRES=cpu=4,gres/fpga:board=1
  before=$(heap_meter read)
  for _ in {1..400}; do
    for option in --nodelist=node1 --reservation=class; do
      user sbatch --test-only --chdir "$WORK" --time 5 --gres=fpga:board:1 "$option" --wrap true 2>/dev/null
    done
  done
  # Each copy that stayed would take over 4 KiB. Slurm frees the jobs themselves once a minute.
  wait_for heap_is_below $((before + 800 * 2048))
}
