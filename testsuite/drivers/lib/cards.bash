# SPDX-License-Identifier: GPL-2.0-or-later
# Helpers for tests in the guest of scripts/check-drivers. A CARD is a name from cards/main.py.

# Each look costs the emulated processor much time.
export FIRST_PAUSE_MS=500
BENCHES=/run/results/cards

load_modules() { modprobe --config /dev/null --dirname "$SFPGA_TEST_GUEST" --all "$@"; }

# misbehave CARD FAULT, behave CARD FAULT
misbehave() { touch "$BENCHES/$1/$2"; }
behave() { rm -f "$BENCHES/$1/$2"; }

# card_log CARD: what it has seen since the test began, or since forget_logs, on one line.
card_log() { paste --serial --delimiters ';' "$BENCHES/$1/events"; }
forget_logs() { truncate --size 0 "$BENCHES"/*/events; }

# For the setup and teardown of tests that have an agent of their own, and no Slurm.
begin_agent_test() {
  cd "$BATS_TEST_TMPDIR" && cp /run/designs/* . || return
  # With no host of our making, fpga.yaml names /sys and /dev.
  export HOST='' SLURM_CONF=$PWD/slurm.conf SLURMD_NODENAME=n1 LC_ALL=C
  forget_logs
}

end_agent_test() {
  [[ -n ${BATS_TEST_COMPLETED-} ]] || tail -n 20 sfpgad.log
  stop_agent
  leave_cards
}

# For teardown. A kernel that has crashed would spoil what later tests show.
leave_cards() {
  [[ -n ${BATS_TEST_COMPLETED-} ]] || { tail -n 25 "$BENCHES"/*/events && dmesg | tail -n 25; }
  find "$BENCHES" -type f ! -name events ! -name memory ! -name design -delete
  refute_regex "$(dmesg --read-clear)" 'BUG:|Oops|general protection|refcount_t'
}
