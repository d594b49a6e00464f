// SPDX-License-Identifier: GPL-2.0-or-later
// How long units were busy, idle and out of service in a period.
//
// Time counts for each region, and for each board that has none. A job that has a whole board keeps
// all its regions busy, and a unit that is drained under a job is busy until that job ends.
#pragma once

#include "records/history.h"
#include "sfpga/view/usage.h"

namespace sfpga::cli {

struct TimeShares {
  double busy_hours = 0;
  double idle_hours = 0;
  double out_of_service_hours = 0;
  bool are_outages_known = true;  // Otherwise the last two are not to be trusted.

  TimeShares &operator+=(const TimeShares &more);
};

class UnitTimes {
 public:
  // `config` must outlive this.
  UnitTimes(const Config &config, std::int64_t start, std::int64_t end)
      : config_(config), start_(start), end_(end) {}

  void add_run(const AccountedRun &run);
  // An empty `unit` stands for all of the node's, and an `until` of 0 for the period's end.
  void add_outage(const std::string &node, const std::string &unit, std::int64_t from,
                  std::int64_t until);
  // Takes the faults, drains and returns to service of one board, the oldest first.
  void add_events(const std::string &node, const UnitEvents &events);
  void note_missing_history(const std::string &node) { without_history_.insert(node); }

  // `by` has only groupings of hardware. With none, the one row is the total.
  std::map<Strings, TimeShares> rows(const std::vector<Grouping> &by) const;

 private:
  using Spans = std::vector<std::pair<std::int64_t, std::int64_t>>;
  using SpansByCell = std::map<std::pair<std::string, std::string>, Spans>;

  void add(SpansByCell &spans, const std::string &node, const std::string &unit, std::int64_t from,
           std::int64_t until) const;
  TimeShares shares_of(const std::string &node, const std::string &cell) const;

  const Config &config_;
  const std::int64_t start_;
  const std::int64_t end_;
  SpansByCell busy_;
  SpansByCell out_;
  std::set<std::string> without_history_;
};

}  // namespace sfpga::cli
