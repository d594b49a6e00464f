// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/device_access.h"

#include "harness.h"

namespace sfpga::test {

TEST(a_board_opens_no_device_that_is_certainly_another_boards) {
  const BoardAccess lost{{{226, 128}, {189, 1}}, {{226, 128, 1000}, {189, 1, 1000}}, {}};
  const BoardAccess heir{{{226, 128}}, {{226, 128, 2000}}, {{226, 128}}};
  expect(merged_rules({{0, lost}, {1, heir}}) ==
         DeviceRules{{189, 1}, {189, 1, 1000}, {226, 128}, {226, 128, 2000}});
}

TEST(a_cable_that_two_boards_list_opens_for_neither) {
  const BoardAccess one{{{189, 1}}, {{189, 1, 1000}}, {}};
  const BoardAccess other{{{189, 1}}, {}, {}};
  expect(merged_rules({{0, one}, {1, other}}) == DeviceRules{{189, 1}});
}

TEST(no_rule_closes_a_device_that_every_process_needs) {
  const DeviceNodes nodes{{"/dev/null", 1, 3}, {"/dev/tty", 5, 0}, {"/dev/ttyUSB0", 188, 0}};
  expect(rules_for(nodes) == DeviceRules{{188, 0}});
}

}  // namespace sfpga::test
