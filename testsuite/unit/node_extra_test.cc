// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/node_extra.h"
#include "sfpgad/extra_writer.h"

#include "fixtures.h"
#include "records/shared_text.h"
#include "sfpgad/board/board_health.h"
#include "util/document.h"

namespace sfpga::test {
namespace {

NodeExtra ordered(NodeExtra extra, const Strings &units, const std::string &reason) {
  extra.order = {units, reason};
  return extra;
}

Board board_of_two_regions() {
  Board board{"b0", "0000:3b:00.0", {}};
  board.model.region_types.resize(2);
  return board;
}

BoardState at(double temperature) {
  BoardState state;
  state.sensors[sensor::temperature] = temperature;
  return state;
}

}  // namespace

TEST(our_key_leaves_what_the_site_has_in_extra) {
  const NodeExtra extra{{{{"b0", as_reason("a \"b\", $(c) | }\n\xff"), 7, 2, true}}, {"b1r0"}},
                        {{"b1", R"("fpga":{"version":1})", 8}},
                        std::nullopt};
  for (const char *site : {"", "rack 4", R"({"rack": 4})", "{ unbalanced"}) {
    const std::string text = with_extra(with_extra(site, {}), extra);
    expect(value_of(parse_extra(text)) == extra);
    expect_eq(without_our_key(text), site);
    expect(!contains(text, '\n') && !contains(text, '|'));
  }
}

TEST(a_writer_with_an_old_copy_undoes_no_drain) {
  NodeExtra drained = take_write({}, ordered({}, {"b0"}, "fan"), 9000);
  expect(drained.drains == Outages{{"b0", "fan", 9}} && !drained.order);
  const NodeExtra faulty{{{{"b1", "hot", 5}}, {}}, {}, std::nullopt};
  const NodeExtra after = take_write(drained, faulty, 10000);
  drained.local = faulty.local;
  expect(after == drained);
}

TEST(a_given_up_jobs_slots_are_freed_only_by_its_nodes_word_or_an_order_for_slots) {
  NodeExtra known;
  known.given_up = {{{7, 100}, {"b0"}, 5}, {{8, 100}, {"b1"}, 5}};
  expect(take_write(known, {}, 9000) == known);
  expect(take_write(known, ordered(known, {"b0"}, ""), 9000).given_up == known.given_up);

  NodeExtra written;
  written.pools.cut_off = {{7, 100}, {8, 99}};
  known = take_write(known, written, 9000);
  expect(flattened(known.given_up, &GivenUpJob::slots) == Strings{"b1"});

  written.order = {.units = {}, .reason = "", .frees_slots = true};
  known = take_write(known, *value_of(parse_extra(with_extra("", written))), 9000);
  expect(flattened(known.given_up, &GivenUpJob::slots).empty() && known.past_orders.empty());
}

TEST(an_order_is_listed_until_its_node_has_written_it_down) {
  NodeExtra known = take_write({}, ordered({}, {"b0"}, "fan"), 9000);
  known = take_write(known, ordered(known, {"b0"}, "fan"), 9000);
  known = take_write(known, ordered(known, {"b0"}, ""), 9000);
  expect(value_of(parse_extra(with_extra("", known))) == known);
  expect(transformed(known.past_orders, &DrainOrder::time_ms) ==
         std::vector<std::int64_t>{9000, 9001});
  NodeExtra written = known;
  apply_update({.noted = 9000}, written);
  expect(take_write(known, written, 9500).past_orders == std::vector{known.past_orders[1]});
}

TEST(a_channel_is_withheld_until_its_node_names_it_as_freed) {
  NodeExtra known;
  known.local.channels = {7, 8};
  NodeExtra stale;
  stale.local.channels = {9};
  stale.freed = {8};
  expect(value_of(parse_extra(with_extra("", stale))) == stale);
  const NodeExtra after = take_write(known, stale, 1);
  expect(after.local.channels == std::set<Channel>{7, 9} && !after.freed);
  expect(take_write(known, ordered({}, {"b0"}, "fan"), 1).local == known.local);
  expect(take_write(known, {}, 1) == NodeExtra{});
}

TEST(resuming_a_board_covers_its_regions_and_no_other_board) {
  const NodeExtra known{{{{"b1r0", "hung", 1}, {"b10", "hung", 1}}, {}},
                        {{"b1r1", "x", 1}, {"b10", "x", 1}},
                        std::nullopt};
  const NodeExtra after = take_write(known, ordered(known, {"b1"}, ""), 2);
  expect(after.drains == Outages{{"b10", "x", 1}});
  expect(after.local.faults[0].is_retry_asked && !after.local.faults[1].is_retry_asked);
}

TEST(a_hot_board_returns_only_once_it_is_well_below_its_limit) {
  const Board board = board_of_two_regions();
  BoardMetrics metrics;
  HistoryWriter history(std::filesystem::absolute("history"));
  BoardHealth extra(board, metrics, history, std::filesystem::absolute("faults"));
  const std::initializer_list<std::pair<double, bool>> readings = {
      {95, false}, {96, true}, {91, true}, {90, false}, {94, false}};
  for (const auto &[temperature, is_out] : readings) {
    extra.note_probe(at(temperature), false);
    expect_eq(!extra.faults().empty(), is_out);
  }
}

TEST(a_cleaning_that_fails_for_a_lost_board_needs_no_help_when_that_is_back) {
  const Board board = board_of_two_regions();
  BoardMetrics metrics;
  HistoryWriter history(std::filesystem::absolute("history"));
  BoardHealth extra(board, metrics, history, std::filesystem::absolute("faults"));
  extra.note_cleaning(0, fail("no such file"), fail("it is gone"));
  expect_eq(extra.faults().at(0).unit, "b0");
  expect(extra.note_probe(at(40), false) && extra.faults().empty());

  extra.note_cleaning(0, fail("its memory does not answer"), at(40));
  extra.note_probe(at(40), false);
  expect_eq(extra.faults().at(0).unit, "b0r0");
  value_of(extra.check(1, {FaultKind::cleaning}));
  expect_error(extra.check(whole_board, {FaultKind::cleaning}), "b0r0 is unhealthy: its memory");
}

TEST(only_nodes_that_are_one_parts_alone_get_their_holders_killed) {
  const auto node = [](std::uint32_t minor) {
    return DeviceNode{std::to_string(minor), 240, minor};
  };
  const Inventory inventory{{"a", {node(0)}, {{node(1), node(3)}, {node(2), node(3)}}, {}, ""},
                            {"b", {node(4)}, {}, {}, "it is gone"}};
  expect_eq(paths_of(exclusive_devices(inventory, 0, 0)), {"1"});
  expect_eq(paths_of(exclusive_devices(inventory, 0, whole_board)), {"0", "1", "3", "2", "3"});
  expect_eq(paths_of(exclusive_devices(inventory, 1, whole_board)), {});
}

TEST(a_document_has_no_fractions_and_no_depth_but_may_be_long) {
  const auto with = [](const std::string &value) {
    return decode_document<unsigned>("it", 1, R"({"version":1,"data":7,"x":)" + value + "}");
  };
  expect(!with("[1e300]"));
  expect(!with(std::string(100000, '[') + std::string(100000, ']')));
  expect_eq(value_of(with("[" + join(Strings(200000, "{}")) + "]")), 7);
}

TEST(an_update_keeps_what_it_leaves_out_and_a_withheld_channel_that_is_in_use) {
  NodeExtra extra{{{{"b0", "sfpgad is not running", 1}}, {}, {7, 8}}, {{"b1", "fan", 2}}, {}};
  extra.pools.stuck = {"ar0"};
  apply_update({LocalStatus{}, {8, 9}, std::nullopt, {}}, extra);
  expect(extra.local == LocalStatus{{}, {}, {8}});
  expect(extra.drains.size() == 1 && extra.pools.stuck == Strings{"ar0"});
}

TEST(a_writer_that_stands_in_for_sfpgad_takes_nothing_back) {
  NodeExtra extra{{{{"b0", "hot", 1}}, {"b1"}, {7}}, {}, {}};
  add_withheld({{{{"b0", "away", 2}, {"b1", "away", 2}}, {}, {8}}, {}, {}}, extra);
  expect(extra.local == LocalStatus{{{"b0", "hot", 1}, {"b1", "away", 2}}, {"b1"}, {7, 8}});
}

TEST(all_sources_share_one_write_and_a_flush_tells_whether_it_was_heard) {
  struct Boards : ExtraSource {
    std::atomic<bool> throws = false;
    void add_to(ExtraUpdate &update) override {
      if (throws) throw std::runtime_error("a source broke off");
      update.local = LocalStatus{{}, {"b0"}};
    }
  } boards;
  ReadingsSource readings(std::chrono::hours(1), [] { return Readings{0, {{"b0", {}}}}; });
  std::atomic<bool> is_away = true;
  std::atomic<bool> has_had_both = false;
  ExtraWriter writer([&](const ExtraUpdate &update) -> Result<NodeRecord> {
    if (is_away) return fail("slurmctld is away");
    has_had_both = update.local && update.readings.time != 0;
    return NodeRecord{};
  });
  const std::jthread thread = writer.start({&boards, &readings});
  expect(!writer.flush());
  is_away = false;
  expect(writer.flush() && has_had_both);
  boards.throws = true;
  expect(!writer.flush());
}

}  // namespace sfpga::test
