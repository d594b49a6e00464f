// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/node_extra.h"

#include "fixtures.h"
#include "records/shared_text.h"
#include "sfpgad/board/board_health.h"
#include "util/document.h"

namespace sfpga::test {
namespace {

NodeHealth ordered(NodeHealth health, const Strings &units, const std::string &reason) {
  health.order = {units, reason};
  return health;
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

TEST(health_leaves_what_the_site_has_in_extra) {
  const NodeHealth health{{{{"b0", as_reason("a \"b\", $(c) | }\n\xff"), 7, 2, true}}, {"b1r0"}},
                          {{"b1", R"("fpga":{"version":1})", 8}},
                          std::nullopt};
  for (const char *site : {"", "rack 4", R"({"rack": 4})", "{ unbalanced"}) {
    const std::string extra = with_health(with_health(site, {}), health);
    expect(value_of(find_health(extra)) == health);
    expect_eq(without_our_key(extra), site);
    expect(!contains(extra, '\n') && !contains(extra, '|'));
  }
}

TEST(a_writer_with_an_old_copy_undoes_no_drain) {
  const NodeHealth drained = take_write({}, ordered({}, {"b0"}, "fan"), 9);
  expect(drained == NodeHealth{{}, {{"b0", "fan", 9}}, std::nullopt});
  const NodeHealth faulty{{{{"b1", "hot", 5}}, {}}, {}, std::nullopt};
  expect(take_write(drained, faulty, 10) ==
         NodeHealth{faulty.findings, drained.drains, std::nullopt});
}

TEST(a_channel_is_withheld_until_its_node_names_it_as_freed) {
  NodeHealth known;
  known.findings.channels = {7, 8};
  NodeHealth stale;
  stale.findings.channels = {9};
  stale.freed = {8};
  expect(value_of(find_health(with_health("", stale))) == stale);
  const NodeHealth after = take_write(known, stale, 1);
  expect(after.findings.channels == std::set<Channel>{7, 9} && !after.freed);
  expect(take_write(known, ordered({}, {"b0"}, "fan"), 1).findings == known.findings);
  expect(take_write(known, {}, 1) == NodeHealth{});
}

TEST(resuming_a_board_covers_its_regions_and_no_other_board) {
  const NodeHealth known{{{{"b1r0", "hung", 1}, {"b10", "hung", 1}}, {}},
                         {{"b1r1", "x", 1}, {"b10", "x", 1}},
                         std::nullopt};
  const NodeHealth after = take_write(known, ordered(known, {"b1"}, ""), 2);
  expect(after.drains == Outages{{"b10", "x", 1}});
  expect(after.findings.faults[0].is_retry_asked && !after.findings.faults[1].is_retry_asked);
}

TEST(a_hot_board_returns_only_once_it_is_well_below_its_limit) {
  const Board board = board_of_two_regions();
  Meter meter;
  BoardHealth health(board, meter, std::filesystem::absolute("faults"));
  const std::initializer_list<std::pair<double, bool>> readings = {
      {95, false}, {96, true}, {91, true}, {90, false}, {94, false}};
  for (const auto &[temperature, is_out] : readings) {
    health.note_probe(at(temperature), false);
    expect_eq(!health.faults().empty(), is_out);
  }
}

TEST(a_cleaning_that_fails_for_a_lost_board_needs_no_help_when_that_is_back) {
  const Board board = board_of_two_regions();
  Meter meter;
  BoardHealth health(board, meter, std::filesystem::absolute("faults"));
  health.note_cleaning(0, fail("no such file"), fail("it is gone"));
  expect_eq(health.faults().at(0).unit, "b0");
  expect(health.note_probe(at(40), false) && health.faults().empty());

  health.note_cleaning(0, fail("its memory does not answer"), at(40));
  health.note_probe(at(40), false);
  expect_eq(health.faults().at(0).unit, "b0r0");
  value_of(health.check(1, {Ailment::cleaning}));
  expect_error(health.check(whole_board, {Ailment::cleaning}), "b0r0 is unhealthy: its memory");
}

TEST(only_nodes_that_are_one_parts_alone_get_their_holders_killed) {
  const auto node = [](std::uint32_t minor) {
    return DeviceNode{std::to_string(minor), 240, minor};
  };
  const Inventory inventory{{"a", {node(0)}, {{node(1), node(3)}, {node(2), node(3)}}, {}, ""},
                            {"b", {node(4)}, {}, {}, "it is gone"}};
  expect_eq(paths_of(exclusive_nodes(inventory, 0, 0)), {"1"});
  expect_eq(paths_of(exclusive_nodes(inventory, 0, whole_board)), {"0", "1", "3", "2", "3"});
  expect_eq(paths_of(exclusive_nodes(inventory, 1, whole_board)), {});
}

TEST(a_document_has_no_fractions_and_no_depth_but_may_be_long) {
  const auto with = [](const std::string &value) {
    return decode_document<unsigned>("it", 1, R"({"version":1,"data":7,"x":)" + value + "}");
  };
  expect(!with("[1e300]"));
  expect(!with(std::string(100000, '[') + std::string(100000, ']')));
  expect_eq(value_of(with("[" + join(Strings(200000, "{}")) + "]")), 7);
}

}  // namespace sfpga::test
