// SPDX-License-Identifier: GPL-2.0-or-later
#include "fixtures.h"
#include "sfpgad/hardware/energy_meter.h"
#include "sfpgad/job/ended_jobs.h"

namespace sfpga::test {
namespace {

using namespace std::chrono_literals;

constexpr Clock::time_point zero = Clock::time_point() + 1h;

void read_each_second(EnergyMeter &meter, std::int64_t milliwatts, int from, int until) {
  for (int second = from; second <= until; ++second)
    meter.note_power(milliwatts, zero + std::chrono::seconds(second));
}

}  // namespace

TEST(twenty_seconds_at_37_and_a_half_watts_are_750_joules) {
  EnergyMeter meter(30s);
  meter.note_power(37500, zero);
  meter.begin(1, "b0", false, zero);
  read_each_second(meter, 37500, 1, 19);
  expect(meter.end(1, zero + 20s) == Energies{{"b0", 750000}});
  expect_eq(meter.total_joules(), 750);
}

TEST(the_shares_of_tenants_add_up_to_their_boards_energy) {
  EnergyMeter meter(30s);
  meter.note_power(30000, zero);
  meter.begin(1, "b0r0", false, zero);
  read_each_second(meter, 30000, 1, 10);
  meter.begin(2, "b0r1", false, zero + 10s);
  meter.begin(2, "b0r2", false, zero + 10s);
  read_each_second(meter, 30000, 11, 20);
  expect(meter.end(1, zero + 20s) == Energies{{"b0r0", 400000}});
  expect(meter.end(2, zero + 22s) == Energies{{"b0r1", 130000}, {"b0r2", 130000}});
  expect_eq(meter.total_joules(), 660);
}

TEST(energy_is_unknown_without_a_sensor_after_a_gap_and_after_a_restart) {
  EnergyMeter meter(30s);
  meter.begin(1, "b0", false, zero);
  expect(meter.end(1, zero + 5s).empty());

  meter.begin(2, "b0", false, zero + 5s);
  read_each_second(meter, 30000, 5, 10);
  read_each_second(meter, 30000, 41, 50);
  expect(meter.end(2, zero + 50s).empty());

  meter.begin(3, "b0", true, zero + 50s);
  read_each_second(meter, 30000, 51, 60);
  expect(meter.end(3, zero + 60s).empty());
}

TEST(a_record_has_a_total_only_once_all_its_nodes_have_told_their_energy) {
  JobRecord record;
  record.nodes = {{"n1", {"b0"}, {}, "", {}}, {"n2", {"b0"}, {}, "", {}}};
  apply_end("n1", {{1, 1}, {{"b0", 1500}}}, record);
  expect(!contains(split(with_record("", record), "\""), "energy_joules"));
  apply_end("n2", {{1, 1}, {{"b0", 1}}}, record);
  expect_text(with_record("", record), R"("energy_joules":2)");
  expect(value_of(find_record(with_record("", record))) == record);
}

TEST(a_jobs_end_is_told_until_slurmctld_has_taken_it) {
  EndedJobs ended(true);
  ended.note_loads({.job = {1, 1}, .loaded = {"b0"}, .load_ms = 5}, false);
  expect(!ended.has_news());
  ended.note_end({1, 1}, {{"b0", 7}});
  const auto told = [&ended](std::int64_t time) {
    ExtraUpdate update{.readings = {time}};
    ended.add_to(update);
    return update.readings;
  };
  NodeRecord record;
  ended.take(record);
  expect_eq(told(1).ended.size(), 1);
  record.extra.readings = told(2);
  expect(record.extra.readings.ended.at(0) == EndedJob{{1, 1}, {{"b0", 7}}, {"b0"}, 5});
  ended.take(record);
  expect(told(3).ended.empty());
}

}  // namespace sfpga::test
