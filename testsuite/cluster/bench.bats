#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# That the benchmarks run, and work out what they print. No test here looks at a speed.

# bats file_tags=area:tools,long

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

setup() { cd "$BATS_TEST_DIRNAME/../bench" || return; }

bench() { /usr/bin/python3 -B main.py "$@"; }

# runs_beside BENCHMARK BASELINES: leaves its JSON in $output.
runs_beside() {
  run -0 --separate-stderr bench --quick --json "$1"
  assert_equal "$(jq -r '[.figures[].baseline] | unique | join(", ")' <<<"$output")" "$2"
  assert_equal "$(jq '[.figures[] | select(.compared_by == "ratio").pairs[][]] | all(. > 0)' <<<"$output")" true
}

@test "step runs beside stock Slurm" {
  runs_beside step stock
}

@test "empty runs beside plain GRES" {
  runs_beside empty 'plain GRES with Contain'
}

@test "sharing runs beside a board for each job" {
  runs_beside sharing 'a board each'
}

@test "reuse runs beside a cluster that loads each of its ten jobs" {
  runs_beside reuse 'no reuse'
  assert_equal "$(jq -c '[.figures[] | select(.unit == "loads").pairs[0][1]]' <<<"$output")" '[10]'
}

@test "affinity runs beside a cluster without the select plugin" {
  runs_beside affinity 'no select plugin'
}

@test "cycles runs beside plain GRES" {
  runs_beside cycles 'plain GRES'
}

@test "scaling runs beside a smaller cluster" {
  runs_beside scaling 'a tenth of them'
}

@test "memory runs beside plain GRES, and its heap is of the order of what is resident" {
  runs_beside memory 'plain GRES'
  # ASan has a heap of its own.
  [[ -n ${SFPGA_SANITIZE-} ]] || assert_equal "$(jq '[.figures[] | select(.name | test("each of")).pairs[0][0]] |
    length == 2 and 0 < .[0] and .[0] < 2 * .[1]' <<<"$output")" true
}

@test "inspect runs beside openssl" {
  runs_beside inspect openssl
}

@test "with no name all benchmarks run, and they are those above" {
  run -0 --separate-stderr /usr/bin/python3 -B -c '
import main
main.BENCHMARKS = dict.fromkeys(main.BENCHMARKS, lambda is_quick: [])
raise SystemExit(main.main())' --json
  # shellcheck disable=SC2154 # run sets it
  assert_equal "$stderr" "$(sed -n 's/^  runs_beside \([a-z]*\) .*/== \1/p' "$BATS_TEST_FILENAME")"
}

@test "a figure is the median of its pairs' ratios, and a missed target says so" {
  run -0 /usr/bin/python3 -B -c '
from results import *
pairs = [(2, 1), (30, 10), (5, 5)]
print(as_table([Figure("a", "x", "s", pairs, at_most(1.5)), Figure("b", "x", "s", pairs, at_least(2)),
                Figure("c", "x", "s", pairs, is_difference=True)]), percentile(range(1, 101), 95), sep="\n")'
  assert_equal "$(tail -n +2 <<<"$output" | tr -s ' ')" "\
a x 5 s 5 s 2.00x 1.00 to 3.00 3 <= 1.5 MISSED
b x 5 s 5 s 2.00x 1.00 to 3.00 3 >= 2 met
c x 5 s 5 s 1.00 s 0.00 to 20.00 3
95"
}

@test "the spread of many pairs is the 95% interval of their median" {
  run -0 /usr/bin/python3 -B -c '
from results import *
print(*Figure("a", "x", "s", [(n, 1) for n in range(1, 101)]).interval())'
  assert_output '40.0 61.0'
}

@test "a bad argument is refused before anything runs" {
  run -2 bench step steps
  assert_output --partial "there is no benchmark 'steps'"
  run -2 bench --chart /nowhere/chart.svg
  assert_output --partial "there is no folder '/nowhere'"
}
