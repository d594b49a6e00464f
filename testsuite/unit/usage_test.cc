// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/view/usage.h"

#include "fixtures.h"

namespace sfpga::test {
namespace {

constexpr std::int64_t hour = 3600;
constexpr std::int64_t noon = 1798200000;

RecordedNode node_with(const Strings &units, std::optional<std::uint64_t> load_ms = {}) {
  return {"n1", units, load_ms, "", {}};
}

AccountedRun run_of(const RecordedNode &node, const Strings &designs = {}) {
  AccountedRun run{{1, noon}, noon + 2 * hour, "u1", "lab", {}};
  run.record.nodes = {node};
  for (const std::string &design : designs) run.record.designs.push_back({design, "", ""});
  return run;
}

std::string text_of(const Usage &usage) {
  return fmt::format("{} {} {} {} {} {}", usage.jobs, usage.board_hours, usage.region_hours,
                     usage.loads, usage.skipped_loads, usage.load_seconds);
}

// Each row as: names, jobs, board-hours, region-hours, loads, skipped loads and load seconds.
std::string sums(const std::vector<AccountedRun> &runs,
                 const std::vector<Grouping> &by = {Grouping::design}, std::int64_t start = noon,
                 std::int64_t end = noon + 24 * hour, const Config &config = site()) {
  UsageTable table(config, by, start, end);
  for (const AccountedRun &run : runs) table.add(run);
  Strings rows;
  for (const auto &[names, usage] : table.rows())
    rows.push_back(join(names) + ": " + text_of(usage));
  if (rows.size() > 1) rows.push_back("total: " + text_of(table.total()));
  return join(rows, "; ");
}

}  // namespace

TEST(a_board_is_billed_as_its_regions_together) {
  expect_eq(sums({run_of(node_with({"b0r0", "b0r1", "b0r2", "b0r3"}))}), ": 1 0 8 0 0 0");
  RecordedNode board = node_with({"b0"});
  expect_eq(sums({run_of(board)}), ": 1 2 8 0 0 0");
  // As it was then, whatever fpga.yaml says now.
  board.regions = {6};
  expect_eq(sums({run_of(board)}), ": 1 2 12 0 0 0");
  board.regions = {0};
  expect_eq(sums({run_of(board)}), ": 1 2 2 0 0 0");
  board.units = {"b1r0", "b0"};
  board.regions = {6};
  expect_eq(sums({run_of(board)}), ": 1 2 14 0 0 0");
}

TEST(a_job_with_two_designs_counts_under_each_and_once_in_all) {
  RecordedNode node = node_with({"b0r0", "b0r1", "b0r2"}, 3000);
  node.reused = {"b0r2"};
  const AccountedRun run = run_of(node, {"fft", "fir", "fft"});
  expect_eq(sums({run}), "fft: 1 0 4 1 1 1.5; fir: 1 0 2 1 0 1.5; total: 1 0 6 2 1 3");
  expect_eq(sums({run, run}, {Grouping::account, Grouping::user}), "lab,u1: 2 0 12 4 2 6");
}

TEST(each_later_load_counts_under_its_own_design) {
  RecordedNode node = node_with({"b0r0"});
  node.holds = {{"fir", "", ""}};
  for (int round = 0; round < 100; ++round) {
    node.later.add({"b0r0", {"fft", "", ""}, "", noon, 10});
    node.later.add({"b0r0", {"fir", "", ""}, "", noon, 20});
  }
  expect_eq(sums({run_of(node)}), "fft: 1 0 0 100 0 1; fir: 1 0 2 100 0 2; total: 1 0 2 200 0 3");
}

TEST(energy_is_summed_as_far_as_it_is_known_and_lies_in_the_period) {
  const Config config = site();
  UsageTable table(config, {Grouping::unit}, noon, noon + hour);
  RecordedNode node = node_with({"b0r0", "b1r0"});
  node.energy_mj = {{"b0r0", 8000}};
  table.add(run_of(node));
  expect(table.rows().at({"b0r0"}).energy_joules == 4.0);
  expect(!table.rows().at({"b1r0"}).energy_joules);
  expect(table.total().energy_joules == 4.0 && table.total().jobs_without_energy == 1);
}

TEST(later_loads_of_the_last_release_count_under_the_design_that_they_left) {
  RecordedNode node = node_with({"b0r0"}, 1000);
  node.holds = {{"fir", "", ""}};
  node.later = {2, 500};
  expect_eq(sums({run_of(node, {"fft"})}),
            "fft: 1 0 2 1 0 1; fir: 1 0 0 2 0 0.5; total: 1 0 2 3 0 1.5");
  node.load_ms.reset();
  expect_eq(sums({run_of(node)}), "fir: 1 0 2 2 0 0.5");
}

TEST(periods_that_touch_share_a_job_out) {
  AccountedRun run = run_of(node_with({"b0r0"}, 1000), {"fft"});
  const auto between = [&run](std::int64_t start, std::int64_t end) {
    return sums({run}, {Grouping::user}, noon + start, noon + end);
  };
  expect_eq(between(-hour, 0), "");
  expect_eq(between(0, hour / 2), "u1: 1 0 0.5 1 0 1");
  expect_eq(between(hour / 2, 2 * hour), "u1: 1 0 1.5 0 0 0");
  expect_eq(between(2 * hour, 3 * hour), "");
  run.ended = 0;
  expect_eq(between(2 * hour, 3 * hour), "u1: 1 0 1 0 0 0");
}

TEST(nodes_that_a_record_had_no_room_for_count_like_the_others) {
  AccountedRun run = run_of(node_with({"b0r0"}, 1000), {"fft"});
  run.record.omitted_nodes = 9;
  expect_eq(sums({run}), "fft: 1 0 20 10 0 10");
}

TEST(slots_count_as_regions_and_a_job_with_only_a_channel_not_at_all) {
  AccountedRun run = run_of({});
  run.record.nodes.clear();
  expect_eq(sums({run}), "");
  run.record.remote = {"lab", {"ar0", "ar1"}, {{"fft", "", ""}}, "n1", 4000};
  expect_eq(sums({run}, {Grouping::design}, noon, noon + hour, value_of(parse(pool_yaml))),
            "fft: 1 0 2 2 0 4");
}

}  // namespace sfpga::test
