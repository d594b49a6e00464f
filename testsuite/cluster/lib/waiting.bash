# SPDX-License-Identifier: GPL-2.0-or-later
# Waiting for an event.

# This limit only ends a test that would otherwise hang.
PATIENCE=${SFPGA_TEST_PATIENCE:-120}

# wait_for COMMAND...
wait_for() {
  local deadline=$((SECONDS + PATIENCE))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
    sleep "${POLL_SECONDS:-0.1}"
  done
}

# prints PATTERN COMMAND...: whether the whole output matches the glob.
# shellcheck disable=SC2053
prints() { [[ $("${@:2}") == $1 ]]; }
