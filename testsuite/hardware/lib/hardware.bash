# SPDX-License-Identifier: GPL-2.0-or-later
# Helpers for tests of sfpga and sfpgad without Slurm. Each test has a made-up host of its own.

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

HARDWARE_TESTS=${BASH_SOURCE[0]%/*}/..
# shellcheck source=testsuite/cluster/lib/waiting.bash
. "$HARDWARE_TESTS/../cluster/lib/waiting.bash"
# shellcheck source=testsuite/hardware/lib/images.bash
. "$HARDWARE_TESTS/lib/images.bash"
# shellcheck source=testsuite/hardware/lib/trees.bash
. "$HARDWARE_TESTS/lib/trees.bash"

# Not in bats's own folder, which only root can enter: XRT is run as nobody.
setup() {
  SCRATCH=$(mktemp --directory /tmp/sfpga-test.XXXXXX)
  cd "$SCRATCH" && chmod 755 . || return
  new_host "$PWD/host"
  export SLURM_CONF=$PWD/slurm.conf SLURMD_NODENAME=n1 LC_ALL=C
}

teardown() {
  [[ -n ${BATS_TEST_COMPLETED-} ]] || tail -n 20 sfpgad.log "$HOST/events" 2>/dev/null
  rm -f "$HOST/fault"
  stop_agent
  wait_for drivers_are_idle
  [[ -n ${SFPGA_TEST_KEEP-} ]] || rm -rf "$SCRATCH"
}

# Like the kernel, a simulated driver finishes its work after the caller has gone.
drivers_are_idle() { ! pgrep --full "$HOST/driver"; }

stop_agent() {
  [[ -z ${AGENT-} ]] || { kill "$AGENT" && wait "$AGENT"; } || true
  AGENT=
}

# write_config MODEL ADDRESS...: MODEL is the inside of a YAML map.
write_config() {
  local address
  {
    printf '%s\n' 'version: 1' "run_dir: $PWD/run" "state_dir: $PWD/state" \
      "sysfs_dir: $HOST/sys" "dev_dir: $HOST/dev" "models: {card: {$1}}" nodes: '- names: n1' '  boards:'
    for address in "${@:2}"; do echo "  - {model: card, address: '$address'}"; done
  } >fpga.yaml
}

# start_agent [WRAPPER...]: the real sfpgad, over the simulated drivers.
start_agent() {
  start_agent_under "$@" env "LD_PRELOAD=$SFPGA_TEST_PLUGINS/simulated_drivers.so" "SFPGA_TEST_HOST=$HOST"
}

start_agent_under() {
  stop_agent
  rm -f run/n1/socket
  "$@" "$(dirname "$(command -v sfpga)")/../sbin/sfpgad" &>sfpgad.log 3>&- &
  AGENT=$!
  wait_for agent_listens_or_has_ended && [[ -S run/n1/socket ]]
}

agent_listens_or_has_ended() { [[ -S run/n1/socket ]] || ! kill -0 "$AGENT"; }

# cycle UNIT DESIGN: prepares, loads, reads back, resets and cleans.
cycle() { sfpga check --offline --hardware "$1" --design "$2"; }

# What keeps the agent's units out of service, a reason on each line.
faults() { cat state/n1/faults/* 2>/dev/null | jq --raw-output '.data[] | select(.ailment | IN("doubt", "stuck") | not).reason'; }

# assert_step STEP OUTCOME [TEXT]: in the output of `cycle`.
# shellcheck disable=SC2154 # bats sets it
assert_step() {
  assert_line --regexp "^$1 +$2 "
  [[ -z ${3-} || $(grep -E "^$1 +$2 " <<<"$output") == *"$3"* ]] ||
    fail "$(printf '%s\n' "the step '$1' lacks: $3" "$output")"
}

# field FILE KEY: of what `sfpga inspect` says.
field() { sfpga inspect --json "$1" | jq --raw-output ".$2 | if type == \"array\" then join(\",\") else . end"; }

# Public sample files are not part of the project. SFPGA_TEST_SAMPLES names a folder that has them.
need_samples() {
  SAMPLES=${SFPGA_TEST_SAMPLES-}
  [[ -e $SAMPLES/MANIFEST.tsv ]] || skip "SFPGA_TEST_SAMPLES names no folder of public samples"
}
