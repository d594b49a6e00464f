# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs and counts tests, for scripts/check and scripts/check-*. Each run leaves
# RESULTS/NAME.tap. One that breaks off counts as a failed test.

build_test_plugins() {
  logged make make -C "$BUILD" -j "$(nproc)" test-helpers
  install --compare "$BUILD/.libs/job_submit_audit.so" "$PREFIX/lib/slurm-fpga"
}

# Builds what the bats files need, and gives them their environment.
set_up_tests() {
  set_up provide_test_tools provide_udevadm configure_project build_project build_test_plugins
  export PATH=$PREFIX/bin:$PATH SFPGA_TEST_PLUGINS=$BUILD/.libs
  export SFPGA_TEST_SAMPLES=${SFPGA_TEST_SAMPLES:-$CHECKOUT/../shared/samples}
  # Whatever the caller's shell says about Slurm must not reach the tests' jobs.
  unset "${!SLURM_@}" "${!SBATCH_@}" "${!SALLOC_@}" "${!SRUN_@}" "${!SQUEUE_@}" "${!SINFO_@}"
}

name_of() { echo "$(basename "${1%/*}")-$(basename "$1" .bats)${SHARE-}"; }

# run_bats FILE [OPTION...]: also prints the TAP as it comes.
run_bats() {
  local tap
  tap=$RESULTS/$(name_of "$1").tap
  # After an interrupt, bats still writes while it takes its sandbox down.
  (
    set -o pipefail
    bats --tap --print-output-on-failure "${@:2}" "$1" </dev/null 2>&1 | tee --ignore-interrupts "$tap"
  ) || grep -q '^not ok' "$tap" || echo "not ok - $1 broke off" | tee --append "$tap"
}

count() { cat "$RESULTS"/*.tap | grep -cE "$1" || true; }

# Fails if any test did.
sum_up() {
  local skipped failed
  skipped=$(count '^ok .*# skip')
  failed=$(count '^not ok')
  ((skipped == 0)) || echo "$skipped skipped"
  echo "$(($(count '^ok') - skipped)) passed, $failed failed"
  ((failed == 0))
}
