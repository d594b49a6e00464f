// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/view/unit_times.h"

#include <algorithm>

namespace sfpga::cli {
namespace {

bool is_cell(const Layout &layout, const Unit &unit) {
  return unit.part != whole_board || region_count(layout.boards()[unit.board]) == 0;
}

// The spans may overlap.
double hours_in(std::vector<std::pair<std::int64_t, std::int64_t>> spans) {
  std::ranges::sort(spans);
  std::int64_t seconds = 0;
  std::int64_t reached = 0;
  for (const auto &[from, until] : spans) {
    seconds += std::max<std::int64_t>(until - std::max(from, reached), 0);
    reached = std::max(reached, until);
  }
  return static_cast<double>(seconds) / 3600;
}

}  // namespace

TimeShares &TimeShares::operator+=(const TimeShares &more) {
  busy_hours += more.busy_hours;
  idle_hours += more.idle_hours;
  out_of_service_hours += more.out_of_service_hours;
  are_outages_known = are_outages_known && more.are_outages_known;
  return *this;
}

void UnitTimes::add_run(const AccountedRun &run) {
  for (const RecordedNode &node : run.record.nodes) {
    for (const std::string &unit : node.units)
      add(busy_, node.name, unit, run.job.started, run.ended);
  }
}

void UnitTimes::add_outage(const std::string &node, const std::string &unit, std::int64_t from,
                           std::int64_t until) {
  add(out_, node, unit, from, until);
}

void UnitTimes::add_events(const std::string &node, const UnitEvents &events) {
  std::map<std::pair<std::string, bool>, std::int64_t> begun;  // By unit, and for a drain.
  for (const UnitEvent &event : events) {
    const std::int64_t time = event.time_ms / 1000;
    if (event.event == unit_event::fault || event.event == unit_event::drain)
      begun.try_emplace({event.unit, event.event == unit_event::drain}, time);
    std::erase_if(begun, [&](const auto &entry) {
      const auto &[unit, is_drain] = entry.first;
      const bool is_over =
          is_drain ? event.event == unit_event::resume && unit_is_within(unit, event.unit)
                   : event.event == unit_event::recover && unit == event.unit;
      if (is_over) add_outage(node, unit, entry.second, time);
      return is_over;
    });
  }
  for (const auto &[key, from] : begun) add_outage(node, key.first, from, 0);
}

std::map<Strings, TimeShares> UnitTimes::rows(const std::vector<Grouping> &by) const {
  // A board and its regions each have a row of their own. Any other row counts a cell once.
  const bool is_by_unit = contains(by, Grouping::unit);
  std::map<Strings, TimeShares> rows;
  for (const NodeGroup &group : config_.groups) {
    const Layout &layout = group.layout;
    for (const std::string &node : group.nodes) {
      for (const Unit &cell : layout.units()) {
        if (!is_cell(layout, cell)) continue;
        const TimeShares shares = shares_of(node, cell.name);
        const std::string &model = layout.model_of(cell).name;
        rows[UsageKey{"", node, cell.name, model}.names(by)] += shares;
        if (is_by_unit && cell.part != whole_board)
          rows[UsageKey{"", node, board_name_of(cell.name), model}.names(by)] += shares;
      }
    }
  }
  return rows;
}

void UnitTimes::add(SpansByCell &spans, const std::string &node, const std::string &unit,
                    std::int64_t from, std::int64_t until) const {
  const Layout *layout = config_.layout_of(node);
  const std::pair span(std::max(from, start_), until != 0 ? std::min(until, end_) : end_);
  if (layout == nullptr || span.first >= span.second) return;
  for (const Unit &cell : layout->units()) {
    if (is_cell(*layout, cell) && (unit.empty() || unit_is_within(cell.name, unit)))
      spans[{node, cell.name}].push_back(span);
  }
}

TimeShares UnitTimes::shares_of(const std::string &node, const std::string &cell) const {
  const auto own = [&](const SpansByCell &all) {
    return all.contains({node, cell}) ? all.at({node, cell}) : Spans{};
  };
  Spans taken = own(busy_);
  const double busy = hours_in(taken);
  append(taken, own(out_));
  const double not_idle = hours_in(taken);
  return {busy, static_cast<double>(end_ - start_) / 3600 - not_idle, not_idle - busy,
          !without_history_.contains(node)};
}

}  // namespace sfpga::cli
