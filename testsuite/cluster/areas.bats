#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# How scripts/check chooses test files. No test here needs a cluster.

# bats file_tags=area:tools

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

setup() { cd "$BATS_TEST_DIRNAME/../.." || return; }

# ask FUNCTION ARGUMENT...: one of those that scripts/check has.
ask() { bash -euo pipefail -c '. scripts/lib/setup.sh; . scripts/lib/tests.sh; "$@"' check "$@"; }

@test "each test file has one area, in a line such as: # bats file_tags=area:tools" {
  run -0 diff <(ask test_files) <(ask files_by_area | cut -d ' ' -f 2)
  run -1 grep '^# bats file_tags=.*area:.*area:' testsuite/{cluster,hardware}/*.bats
}

@test "no area hides a part of a file's name" {
  run -1 grep --fixed-strings --file <(ask areas) <(ask test_files && echo unit)
}

@test "an area, a part of a name and a file can be named together, and no file runs twice" {
  run -0 ask choose_files failover unit tools sandbox testsuite/hardware/udev.bats
  for name in failover sandbox stock udev; do assert_equal "$name $(grep -c "/$name.bats$" <<<"$output")" "$name 1"; done
  refute_output --partial health.bats
}

@test "an unknown name is refused with the list of areas, before anything is built" {
  run -1 scripts/check nonsense tools
  assert_output --regexp "^check: 'nonsense' is not a file, an area .*; the areas are back-ends, [a-z, -]*, tools$"
}
