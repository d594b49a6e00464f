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
  set_up provide_test_tools provide_udevadm provide_promtool configure_project build_project build_test_plugins
  export PATH=$PREFIX/bin:$PATH SFPGA_TEST_PLUGINS=$BUILD/.libs
  export SFPGA_TEST_SAMPLES=${SFPGA_TEST_SAMPLES:-$CHECKOUT/../shared/samples}
  # Whatever the caller's shell says about Slurm must not reach the tests' jobs.
  unset "${!SLURM_@}" "${!SBATCH_@}" "${!SALLOC_@}" "${!SRUN_@}" "${!SQUEUE_@}" "${!SINFO_@}"
}

test_files() { (cd "$CHECKOUT/testsuite" && printf '%s\n' {cluster,hardware}/*.bats); }

# Prints AREA FILE for each file with the bats tag area:AREA.
files_by_area() {
  test_files | env --chdir "$CHECKOUT/testsuite" xargs grep --with-filename '^# bats file_tags=' |
    sed -n 's/^\([^:]*\):.*[=,]area:\([^,]*\).*/\2 \1/p'
}

areas() { files_by_area | cut -d ' ' -f 1 | sort --unique; }

# files_named WORD: those of that area, or else those with that in their names.
files_named() {
  files_by_area | WORD=$1 awk '$1 == ENVIRON["WORD"] { print $2 }' | grep . || test_files | grep -F -- "$1" ||
    die "'$1' is not a file, an area or part of a test file's name; the areas are $(areas | xargs | sed 's/ /, /g')"
}

# choose_files WHAT...: those with the tag `long` or many tests first, so that none of them is left
# to run alone at the end.
choose_files() {
  local word file
  for word; do
    if [[ -f $word ]]; then
      realpath -- "$word"
    elif [[ $word != unit ]]; then
      files_named "$word" | sed "s|^|$CHECKOUT/testsuite/|" || exit
    fi
  done | sort --unique | while read -r file; do
    echo "$(($(grep -c '^@test' "$file") + 100 * $(grep -c '^# bats file_tags=.*long' "$file"))) $file"
  done | sort --key 1,1nr | cut -d ' ' -f 2-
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
