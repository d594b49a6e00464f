// SPDX-License-Identifier: GPL-2.0-or-later
#include "fixtures.h"

namespace sfpga::test {
namespace {

Strings describe(const Layout &layout, const Bits &bits) {
  Strings offers;
  for (const std::size_t bit : bits) {
    offers.push_back(layout.offers()[bit].unit.name + ":" + layout.offers()[bit].type);
  }
  return offers;
}

}  // namespace

// Running jobs hold these positions in Slurm's state files, so they may never move.
TEST(bits_are_regions_then_boards_then_second_names) {
  expect_eq(describe(*site().layout_of("n3"), {0, 1, 2, 3, 4, 5, 6, 7, 8}),
            {"b1r0:tenant", "b1r1:tenant", "b1r2:tenant", "b0:board", "b1:board", "b0:u55c",
             "b1r0:small", "b1r1:small", "b1r2:large"});
  expect_eq(describe(plain_layout({1, 0}), {0, 1, 2}), {"b0r0:tenant", "b1:board", "b0:board"});
}

TEST(a_region_overlaps_its_board_and_its_second_name_only) {
  const Layout layout = *site().layout_of("n3");
  expect_eq(describe(layout, layout.overlapping(1)), {"b1r1:tenant", "b1:board", "b1r1:small"});
  expect_eq(describe(layout, layout.overlapping(5)), {"b0:board", "b0:u55c"});
}

TEST(a_board_overlaps_all_its_regions) {
  const Layout layout = plain_layout({2, 2});
  expect_eq(describe(layout, layout.overlapping(5)), {"b1r0:tenant", "b1r1:tenant", "b1:board"});
}

// Running jobs keep it, so another value here would drain their nodes at an upgrade.
TEST(a_fingerprint_never_changes_and_tells_layouts_of_one_size_apart) {
  expect_eq(site().layout_of("n3")->fingerprint(), "f754c8de8d900736");
  expect(plain_layout({2, 6}).fingerprint() != plain_layout({6, 2}).fingerprint());
}

TEST(units_are_named_in_board_and_region_order) {
  expect_eq(plain_layout({12, 1}).unit_names({12, 10, 2}), {"b0r2", "b0r10", "b1r0"});
}

}  // namespace sfpga::test
