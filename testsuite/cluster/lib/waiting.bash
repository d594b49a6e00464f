# SPDX-License-Identifier: GPL-2.0-or-later
# Waiting for an event.

# This limit only ends a test that would otherwise hang.
PATIENCE=${SFPGA_TEST_PATIENCE:-120}

# wait_for COMMAND...: asks less and less often, since many files wait side by side.
wait_for() {
  local - deadline=$((SECONDS + PATIENCE)) pause_ms=${FIRST_PAUSE_MS:-100}
  # bats's trace of each command costs more than most commands do.
  set +T
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
    sleep "${pause_ms}e-3"
    ((pause_ms >= 700)) || ((pause_ms += pause_ms / 2))
  done
}

# prints PATTERN COMMAND...: whether the whole output matches the glob.
# shellcheck disable=SC2053
prints() { [[ $("${@:2}") == $1 ]]; }
