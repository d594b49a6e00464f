// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/ledger.h"

#include "fixtures.h"

namespace sfpga::test {
namespace {

Owner job(std::uint32_t id) { return {{id, 1000}, {}}; }

// As after a restart of the agent.
Ledger reopened(Part regions = 2) {
  Ledger ledger(std::filesystem::absolute("ledger"), regions);
  value_of(ledger.load());
  return ledger;
}

Ledger all_clean() {
  Ledger ledger = reopened();
  value_of(ledger.mark_clean(whole_board));
  return ledger;
}

}  // namespace

TEST(overlapping_claims_are_refused_across_a_restart) {
  value_of(all_clean().claim(0, job(1)));
  expect_error(reopened().claim(0, job(2)), "job 1 still holds it");
  expect_error(reopened().claim(whole_board, job(2)), "job 1 still holds it");
  value_of(reopened().claim(1, job(2)));
}

TEST(a_board_keeps_out_tenants) {
  value_of(all_clean().claim(whole_board, job(1)));
  expect_error(reopened().claim(1, job(2)), "job 1 still holds it");
}

TEST(a_released_region_is_dirty_for_itself_and_its_board) {
  value_of(all_clean().claim(0, job(1)));
  value_of(reopened().release(1));
  expect_eq(reopened().awaiting_cleaning(), {0});
  expect(reopened().cleaning_before(0) == 0);
  expect(!reopened().cleaning_before(1));
  expect(reopened().cleaning_before(whole_board) == whole_board);
  value_of(reopened().mark_clean(0));
  expect(!reopened().cleaning_before(whole_board));
}

TEST(a_released_board_is_cleaned_whole_before_a_tenant) {
  value_of(all_clean().claim(whole_board, job(1)));
  value_of(reopened().release(1));
  expect(reopened().cleaning_before(1) == whole_board);
}

TEST(a_unit_of_unknown_history_is_cleaned_before_use_and_no_sooner) {
  expect(reopened().cleaning_before(1) == 1);
  expect_eq(reopened().awaiting_cleaning(), {});
}

TEST(another_division_voids_what_was_clean) {
  all_clean();
  expect(reopened(4).cleaning_before(0) == 0);
}

TEST(a_damaged_ledger_is_reported_and_trusts_nothing) {
  Ledger ledger(write_file("ledger", "{\"version\":1,\"da"), 2);
  expect_error(ledger.load(), "damaged");
  expect(ledger.cleaning_before(0) == 0);
}

TEST(a_claim_that_cannot_be_saved_is_no_claim) {
  Ledger ledger(std::filesystem::absolute("missing/ledger"), 2);
  expect_error(ledger.claim(0, job(1)), "No such file");
  expect(!ledger.is_held_by(0, job(1).job));
}

}  // namespace sfpga::test
