// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/placement.h"

#include "fixtures.h"

namespace sfpga::test {
namespace {

std::string pick(const Layout &layout, const Strings &held_units, std::string_view type,
                 std::size_t count, Placement placement = Placement::pack) {
  Bits held;
  for (const std::string &name : held_units) {
    std::size_t bit = 0;
    while (layout.offers().at(bit).unit.name != name) ++bit;
    held.push_back(bit);
  }
  const auto bits = place(layout, held, type, count, placement);
  return bits ? join(layout.unit_names(*bits)) : "nothing";
}

}  // namespace

TEST(regions_go_to_a_board_that_is_split_already) {
  expect_eq(pick(plain_layout({4, 4}), {"b1r0"}, "tenant", 2), "b1r1,b1r2");
}

TEST(a_jobs_regions_stay_on_one_board_where_possible) {
  expect_eq(pick(plain_layout({4, 4}), {"b0r0", "b0r1", "b0r2"}, "tenant", 2), "b1r0,b1r1");
}

TEST(regions_span_boards_when_they_must) {
  expect_eq(pick(plain_layout({4, 4}), {"b0r0"}, "tenant", 5), "b0r1,b1r0,b1r1,b1r2,b1r3");
}

TEST(a_board_job_spares_the_boards_that_have_regions) {
  expect_eq(pick(plain_layout({4, 0}), {}, "board", 1), "b1");
}

TEST(first_fit_takes_the_lowest_units) {
  expect_eq(pick(plain_layout({4, 4}), {"b0r0", "b0r1", "b0r2"}, "tenant", 2, Placement::first_fit),
            "b0r3,b1r0");
}

TEST(nothing_that_overlaps_a_held_unit_is_picked) {
  const Layout layout = plain_layout({4, 4});
  expect_eq(pick(layout, {"b0r3"}, "board", 1), "b1");
  expect_eq(pick(layout, {"b0r3", "b1r0"}, "board", 1), "nothing");
  expect_eq(pick(layout, {"b0"}, "tenant", 1), "b1r0");
  expect_eq(pick(layout, {"b0"}, "tenant", 5), "nothing");
}

TEST(a_unit_held_under_one_name_is_taken_under_the_other) {
  const Layout layout = *site().layout_of("n3");
  expect_eq(pick(layout, {"b0"}, "u55c", 1), "nothing");
  expect_eq(pick(layout, {"b1r0"}, "small", 1), "b1r1");
}

}  // namespace sfpga::test
