#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each name that sfpgad takes from libxrt with dlsym, against the library of each Debian suite.

bats_load_library bats-support
bats_load_library bats-assert

@test "every XRT library that Debian has exports each name that we look up" {
  mapfile -t names < <(strings "$(dirname "$(command -v sfpga)")/../sbin/sfpgad" |
    grep -xE '(xrt|xcl)[A-Z][A-Za-z]+|_ZN?[0-9]+(xrt|xcl|xocl).*' | sort -u)
  assert_regex "${names[*]}" xrtDeviceLoadXclbin
  libraries=("$SFPGA_TEST_XRT"/*/usr/lib/*/libxrt_coreutil.so.2.*)
  assert [ "$(basename --multiple "${libraries[@]}" | sort -u | wc -l)" -ge 2 ]
  for library in "${libraries[@]}"; do
    missing=$(printf '%s\n' "${names[@]}" | grep -vxFf <(nm --dynamic --defined-only --just-symbols "$library") | xargs)
    assert_equal "$library lacks: $missing" "$library lacks: "
  done
}
