// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/view/usage.h"

#include <functional>
#include <span>

namespace sfpga {
namespace {

// What one run has used, by design.
class RunUsage {
 public:
  RunUsage(const Config &config, const JobRecord &record, double hours, bool counts_loads)
      : config_(config), record_(record), hours_(hours), counts_loads_(counts_loads) {
    // The nodes for which the record had no room are taken to be like the others.
    const auto listed = static_cast<double>(record.nodes.size());
    for (const RecordedNode &node : record.nodes)
      add_node(node, (listed + static_cast<double>(record.omitted_nodes)) / listed);
    add_slots(record.remote);
  }

  const std::map<std::string, Usage> &by_design() const { return by_design_; }

 private:
  void add_node(const RecordedNode &node, double weight) {
    const auto units = static_cast<double>(node.units.size());
    const double loaded = std::max(1.0, units - static_cast<double>(node.reused.size()));
    for (std::size_t index = 0; index < node.units.size(); ++index) {
      const std::string last = record_.design_of(node, index);
      const std::string named = record_.design_of({}, index);
      Usage &usage = by_design_[named.empty() ? last : named];
      add_hours(usage, regions_of(node, index), weight);
      if (!counts_loads_) continue;
      if (node.load_ms && contains(node.reused, node.units[index])) {
        usage.skipped_loads += weight;
      } else if (node.load_ms) {
        load(usage, weight, weight * static_cast<double>(*node.load_ms) / loaded);
      }
    }
    if (counts_loads_ && node.later.loads > 0) {
      load(by_design_[last_loaded_on(node)], weight * static_cast<double>(node.later.loads),
           weight * static_cast<double>(node.later.ms));
    }
  }

  void add_slots(const RecordedSlots &remote) {
    const auto pool = config_.pools.find(remote.pool);
    const bool are_boards = pool != config_.pools.end() && !pool->second.shares_boards();
    for (std::size_t index = 0; index < remote.slots.size(); ++index) {
      Usage &usage = by_design_[remote.design_of(index)];
      add_hours(usage, are_boards ? std::optional(0U) : std::nullopt, 1);
      if (counts_loads_ && remote.load_ms)
        load(usage, 1,
             static_cast<double>(*remote.load_ms) / static_cast<double>(remote.slots.size()));
    }
  }

  // The record does not say which unit was loaded, but one that has changed is a good guess.
  std::string last_loaded_on(const RecordedNode &node) const {
    for (std::size_t index = 0; index < node.units.size(); ++index) {
      std::string last = record_.design_of(node, index);
      if (!last.empty() && last != record_.design_of({}, index)) return last;
    }
    return record_.design_of(node, 0);
  }

  // Gives a board's number of regions, and nothing for a unit that is a region itself.
  std::optional<unsigned> regions_of(const RecordedNode &node, std::size_t index) const {
    if (is_region_name(node.units[index])) return std::nullopt;
    // The record has a count for each board, and a job can have regions beside those.
    const auto is_board = std::not_fn(is_region_name);
    const auto before = std::ranges::count_if(std::span(node.units).first(index), is_board);
    if (std::ranges::count_if(node.units, is_board) == std::ssize(node.regions))
      return node.regions[static_cast<std::size_t>(before)];
    return regions_of_board(config_, node.name, node.units[index]).value_or(0);
  }

  void add_hours(Usage &usage, std::optional<unsigned> regions_of_board, double weight) const {
    if (regions_of_board) usage.board_hours += weight * hours_;
    usage.region_hours += weight * hours_ * std::max(1U, regions_of_board.value_or(1));
  }

  static void load(Usage &usage, double count, double ms) {
    usage.loads += count;
    usage.load_seconds += ms / 1000;
  }

  const Config &config_;
  const JobRecord &record_;
  const double hours_;
  const bool counts_loads_;
  std::map<std::string, Usage> by_design_;
};

}  // namespace

Usage &Usage::operator+=(const Usage &more) {
  jobs += more.jobs;
  board_hours += more.board_hours;
  region_hours += more.region_hours;
  loads += more.loads;
  skipped_loads += more.skipped_loads;
  load_seconds += more.load_seconds;
  return *this;
}

void UsageTable::add(const AccountedRun &run) {
  const std::int64_t from = std::max(run.job.started, start_);
  const std::int64_t until = run.ended != 0 ? std::min(run.ended, end_) : end_;
  // Loads count only in the period in which the run started, so that no two periods share them.
  const bool started_here = run.job.started >= start_ && run.job.started < end_;
  if (!started_here && until <= from) return;
  const double hours = static_cast<double>(std::max<std::int64_t>(until - from, 0)) / 3600;

  const RunUsage used(config_, run.record, hours, started_here);
  std::map<Strings, Usage> own;
  for (const auto &[design, usage] : used.by_design()) {
    Strings names;
    for (const Grouping grouping : by_) {
      names.push_back(grouping == Grouping::user      ? run.user
                      : grouping == Grouping::account ? run.account
                                                      : design);
    }
    own[names] += usage;
    total_ += usage;
  }
  for (auto &[names, usage] : own) {
    usage.jobs = 1;
    rows_[names] += usage;
  }
  if (!own.empty()) ++total_.jobs;
}

}  // namespace sfpga
