// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/history.h"
#include "fixtures.h"
#include "sfpga/view/unit_times.h"

namespace sfpga::test {
namespace {

constexpr std::int64_t hour_s = 3600;

UnitEvent at_hour(std::int64_t hours, const std::string &unit, const std::string &event) {
  return {hours * hour_s * 1000, unit, event};
}

// Gives the hours that were busy, idle and out of service.
std::string text_of(const cli::TimeShares &shares) {
  return fmt::format("{} {} {}", shares.busy_hours, shares.idle_hours, shares.out_of_service_hours);
}

}  // namespace

TEST(a_history_is_bounded_and_no_number_of_jobs_pushes_a_fault_out) {
  const Path folder = std::filesystem::absolute("history");
  expect(add_to_history(folder, {1, "b0r1", unit_event::fault, "hot\n"}).has_value());
  for (std::uint32_t job = 1; job <= 2000; ++job)
    expect(add_to_history(folder, {job, "b0r0", unit_event::load, std::string(2000, 'x'), job})
               .has_value());
  std::uintmax_t bytes = 0;
  for (const Path &file : list_folder(folder)) bytes += std::filesystem::file_size(file);
  expect(bytes < 2200000);
  const UnitEvents jobs = value_of(read_history(folder, "b0", Topic::jobs));
  expect(jobs.size() > 400 && jobs.back().job == 2000 && jobs.front().job == 2001 - jobs.size());
  expect(value_of(read_history(folder, "b0", Topic::service)) ==
         UnitEvents{{1, "b0r1", unit_event::fault, "hot\n"}});
}

TEST(a_line_that_a_crash_cut_short_costs_no_other_event) {
  const Path file = write_file("history/b0.service",
                               R"({"version":1,"data":{"time_ms":1,"unit":"b0","event":"fault"}}
{"version":1,"data":{"time_ms":2,"un)");
  expect(add_to_history(file.parent_path(), {3, "b0", unit_event::recover}).has_value());
  expect(value_of(read_history(file.parent_path(), "b0", Topic::service)) ==
         UnitEvents{{1, "b0", unit_event::fault}, {3, "b0", unit_event::recover}});
}

TEST(a_units_time_is_busy_or_else_out_of_service_or_else_idle) {
  const Config config = site();
  cli::UnitTimes times(config, 10 * hour_s, 20 * hour_s);
  AccountedRun run{{1, 9 * hour_s}, 12 * hour_s, "u", "", {}};
  run.record.nodes = {{"n1", {"b0"}, {}, "", {}}};
  times.add_run(run);
  times.add_events("n1",
                   {at_hour(11, "b0r0", unit_event::drain), at_hour(13, "b0r0", unit_event::fault),
                    at_hour(14, "b0", unit_event::resume), at_hour(15, "b0r0", unit_event::recover),
                    at_hour(19, "b0r1", unit_event::fault)});
  times.add_outage("n2", "", 5 * hour_s, 11 * hour_s);
  const auto units = times.rows({Grouping::node, Grouping::unit});
  expect_eq(text_of(units.at({"n1", "b0r0"})), "2 5 3");
  expect_eq(text_of(units.at({"n1", "b0r1"})), "2 7 1");
  expect_eq(text_of(units.at({"n1", "b0"})), "8 28 4");
  expect_eq(text_of(times.rows({Grouping::node}).at({"n2"})), "0 72 8");
}

}  // namespace sfpga::test
