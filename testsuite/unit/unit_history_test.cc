// SPDX-License-Identifier: GPL-2.0-or-later
// Placement by what earlier jobs have left.
#include "sched/unit_history.h"

#include "fixtures.h"

namespace sfpga::test {
namespace {

Design approved(const std::string &name) { return {.catalog_name = name, .is_reusable = true}; }
Design own(const std::string &path, char digest) {
  return {.path = path, .sha256 = std::string(64, digest), .is_reuse_asked = true};
}

struct Ask {
  Designs designs = {};
  std::size_t count = 1;
  std::uint32_t uid = 1;
  std::string type = tenant_type;
};

// By default two boards of three regions, which keep a design for 100 seconds.
class PlacingNode {
 public:
  explicit PlacingNode(Placement placement, const std::function<void(Board &)> &change = {},
                       const std::vector<unsigned> &regions = {3, 3})
      : placement_(placement) {
    std::vector<Board> boards = plain_layout(regions).boards();
    for (Board &board : boards) {
      board.model.keep_design_s = 100;
      if (change) change(board);
    }
    layout_ = Layout(boards);
  }

  std::string pick(const Ask &ask) const {
    Preference preference(placement_, history_.scores(layout_, ask.designs, ask.uid, now));
    preference.may_spread = may_spread;
    return join(layout_.unit_names(place(layout_, held_, ask.type, ask.count, preference).value()));
  }

  void occupy(const std::string &unit) {
    history_.note_start(layout_, {unit});
    const auto is_it = [&unit](const Offer &offer) { return offer.unit.name == unit; };
    held_.push_back(static_cast<std::size_t>(std::ranges::find_if(layout_.offers(), is_it) -
                                             layout_.offers().begin()));
  }

  void ran_on(const std::string &units, const Ask &ask, RecordedNode node = {.load_ms = 5}) {
    node.units = split(units);
    history_.note_start(layout_, node.units);
    history_.note_end(layout_, {.designs = recorded(ask.designs)}, node, ask.uid, now);
  }

  std::string run(const Ask &ask) {
    std::string units = pick(ask);
    ran_on(units, ask);
    return units;
  }

  std::int64_t now = 1000;
  bool may_spread = true;

 private:
  Placement placement_;
  Layout layout_;
  UnitHistory::Clock clock_;
  UnitHistory history_{clock_};
  Bits held_;
};

const Ask fft{{approved("fft")}};
const Ask fir{{approved("fir")}};

}  // namespace

TEST(round_robin_goes_through_the_boards_and_their_regions) {
  PlacingNode node(Placement::round_robin);
  Strings order;
  while (order.size() < 7) order.push_back(node.run(fft));
  expect_eq(join(order), "b0r0,b1r0,b0r1,b1r1,b0r2,b1r2,b0r0");
}

TEST(pack_and_first_fit_do_not_look_for_the_design) {
  for (const Placement placement : {Placement::pack, Placement::first_fit}) {
    PlacingNode node(placement);
    node.ran_on("b1r2", fft);
    expect_eq(node.pick(fft), "b0r0");
  }
}

TEST(only_delay_breaks_up_the_last_free_board_for_the_design) {
  for (const Placement placement : {Placement::hybrid, Placement::delay}) {
    PlacingNode node(placement);
    node.ran_on("b1r2", fft);
    expect_eq(node.pick(fft), "b1r2");
    node.occupy("b0r0");
    expect_eq(node.pick(fft), placement == Placement::delay ? "b1r2" : "b0r1");
  }
}

TEST(hybrid_breaks_up_a_spare_board_for_the_design_unless_a_job_waits_for_one) {
  PlacingNode node(Placement::hybrid, {}, {3, 3, 3});
  node.ran_on("b1r2", fft);
  node.ran_on("b2r1", fir);
  node.occupy("b0r0");
  expect_eq(node.pick(fft), "b1r2");
  node.may_spread = false;
  expect_eq(node.pick(fft), "b0r1");
  node.may_spread = true;
  node.occupy("b1r2");
  expect_eq(node.pick(fir), "b0r1");
}

TEST(hybrid_breaks_up_a_spare_board_to_keep_a_design_but_not_beside_an_empty_unit) {
  PlacingNode node(Placement::hybrid, {}, {2, 2, 2});
  node.occupy("b1r0");
  expect_eq(node.run(fft), "b1r1");
  expect_eq(node.pick(fir), "b0r0");
}

TEST(only_delay_spreads_a_job_over_boards_for_the_design) {
  for (const Placement placement : {Placement::hybrid, Placement::delay}) {
    PlacingNode node(placement);
    node.ran_on("b0r2,b1r1", fft);
    expect_eq(node.pick({fft.designs, 2}),
              placement == Placement::delay ? "b0r2,b1r1" : "b0r0,b0r2");
  }
}

TEST(hybrid_fills_empty_units_and_then_replaces_the_least_recently_used) {
  PlacingNode node(Placement::hybrid);
  node.occupy("b0r0");
  expect_eq(node.run(fft), "b0r1");
  expect_eq(node.run(fir), "b0r2");
  expect_eq(node.run(fft), "b0r1");
  expect_eq(node.run({{approved("aes")}}), "b0r2");
  expect_eq(node.run(fir), "b0r1");
}

TEST(a_design_that_was_reused_outlasts_one_that_was_only_loaded_but_not_for_ever) {
  PlacingNode node(Placement::hybrid);
  node.occupy("b0r0");
  node.ran_on("b0r1", fft);
  node.ran_on("b0r1", fft, {.load_ms = 0, .reused = {"b0r1"}});
  std::string units;
  for (char name = 'a'; name < 'k'; ++name) units += node.run({{approved({name})}}).back();
  expect_eq(units, "2222222212");
}

TEST(hybrid_lets_a_design_in_demand_spread) {
  PlacingNode node(Placement::hybrid);
  node.ran_on("b0r1", fir);
  node.occupy(node.run(fft));
  expect_eq(node.run(fft), "b0r2");
  expect_eq(node.pick(fft), "b0r2");
}

TEST(a_board_job_spares_the_designs_in_regions_or_else_voids_them) {
  PlacingNode node(Placement::hybrid);
  node.ran_on("b0r2", fft);
  expect_eq(node.pick({.type = board_type}), "b1");
  node.ran_on("b0", {});
  expect_eq(node.pick(fft), "b0r0");
}

TEST(a_users_own_design_draws_only_that_user_and_under_any_name) {
  PlacingNode node(Placement::hybrid);
  node.ran_on("b1r1", {{own("/a.rbf", 'a')}});
  expect_eq(node.pick({{own("/b.rbf", 'a')}}), "b1r1");
  expect_eq(node.pick({{own("/a.rbf", 'b')}}), "b0r0");
  expect_eq(node.pick({{own("/a.rbf", 'a')}, 1, 2}), "b0r0");
}

TEST(the_catalogue_draws_other_users_unless_the_site_forbids_it) {
  for (const bool shares : {true, false}) {
    PlacingNode node(Placement::hybrid,
                     [shares](Board &board) { board.model.shares_kept_designs = shares; });
    node.ran_on("b1r1", fft);
    expect_eq(node.pick({fft.designs, 1, 2}), shares ? "b1r1" : "b0r0");
  }
}

TEST(a_design_draws_only_a_job_that_can_do_without_its_load) {
  PlacingNode node(Placement::delay, [](Board &board) { board.model.shares_kept_designs = true; });
  node.ran_on("b1r1", fft);
  expect_eq(node.pick({{{.catalog_name = "fft"}}}), "b0r0");
  const Designs on_own_word{{.catalog_name = "fft", .is_reuse_asked = true}};
  expect_eq(node.pick({on_own_word}), "b1r1");
  expect_eq(node.pick({on_own_word, 1, 2}), "b0r0");
}

TEST(a_design_that_is_loaded_for_each_job_does_not_spread_over_the_empty_units) {
  PlacingNode node(Placement::hybrid);
  const Ask plain{{{.catalog_name = "fft"}}};
  expect_eq(node.run(plain), "b0r0");
  expect_eq(node.run(plain), "b0r0");
  expect(node.pick({plain.designs, 1, 2}) != "b0r0");
}

TEST(a_design_that_has_expired_been_replaced_or_never_been_loaded_draws_nobody) {
  PlacingNode node(Placement::hybrid);
  node.ran_on("b1r0", fft);
  node.now += 99;
  expect_eq(node.pick(fft), "b1r0");
  node.now += 1;
  node.ran_on("b1r1", fft, {.load_ms = 5, .holds = {{"fir"}}});
  node.ran_on("b1r2", fft, {});
  expect_eq(node.pick(fft), "b0r0");
}

TEST(a_board_that_is_cleaned_between_users_draws_its_last_user) {
  PlacingNode node(Placement::hybrid,
                   [](Board &board) { board.model.cleaning = Cleaning::between_users; });
  expect_eq(node.run({.uid = 1, .type = board_type}), "b0");
  expect_eq(node.run({.uid = 2, .type = board_type}), "b1");
  expect_eq(node.run({.uid = 2, .type = board_type}), "b1");
  expect_eq(node.run({.uid = 1, .type = board_type}), "b0");
  node.now += 100;
  expect_eq(node.pick({.uid = 2, .type = board_type}), "b0");
}

TEST(a_design_draws_no_other_user_to_a_unit_that_is_yet_to_be_cleaned_for_them) {
  PlacingNode node(Placement::delay, [](Board &board) {
    board.model.cleaning = Cleaning::between_users;
    board.model.shares_kept_designs = true;
  });
  node.ran_on("b1r1", fft);
  expect_eq(node.pick(fft), "b1r1");
  expect_eq(node.pick({fft.designs, 1, 2}), "b0r0");
}

TEST(a_board_job_replaces_a_design_sooner_than_take_a_board_that_has_regions) {
  PlacingNode node(Placement::hybrid, [](Board &board) {
    if (board.name == "b1") board.model.region_types.clear();
  });
  node.ran_on("b1", fft);
  expect_eq(node.pick({.designs = fir.designs, .type = board_type}), "b1");
}

}  // namespace sfpga::test
