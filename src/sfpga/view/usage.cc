// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/view/usage.h"

#include <functional>
#include <span>

namespace sfpga {
namespace {

// What one run has used, by unit and design.
class RunUsage {
 public:
  // `share` says how much of the run lies in the period.
  RunUsage(const Config &config, const AccountedRun &run, double hours, double share,
           bool counts_loads)
      : config_(config),
        record_(run.record),
        hours_(hours),
        share_(share),
        counts_loads_(counts_loads) {
    // The nodes for which the record had no room are taken to be like the others.
    const auto listed = static_cast<double>(record_.nodes.size());
    for (const RecordedNode &node : record_.nodes)
      add_node(node, (listed + static_cast<double>(record_.omitted_nodes)) / listed);
    add_slots(record_.remote);
    for (const std::string &node : run.plain_nodes) {
      Usage &usage = by_place_[{"", node, "", ""}];
      add_hours(usage, 0U,
                static_cast<double>(run.plain_fpgas) / static_cast<double>(run.plain_nodes.size()));
      usage.jobs_without_energy = 1;
    }
  }

  const std::map<UsageKey, Usage> &by_place() const { return by_place_; }

 private:
  Usage &usage_of(const std::string &design, const std::string &node, const std::string &unit) {
    const Layout *layout = config_.layout_of(node);
    const Unit *found = layout != nullptr ? layout->find_unit(unit) : nullptr;
    return by_place_[{design, node, unit, found != nullptr ? layout->model_of(*found).name : ""}];
  }

  void add_node(const RecordedNode &node, double weight) {
    const auto spared = static_cast<double>(node.reused.size() + node.unloaded.size());
    const double loaded = std::max(1.0, static_cast<double>(node.units.size()) - spared);
    for (std::size_t index = 0; index < node.units.size(); ++index) {
      const std::string &unit = node.units[index];
      const std::string named = record_.design_of({}, index);
      Usage &usage =
          usage_of(named.empty() ? record_.design_of(node, index) : named, node.name, unit);
      add_hours(usage, regions_of(node, index), weight);
      const auto energy = node.energy_mj.find(unit);
      if (energy != node.energy_mj.end())
        usage.energy_joules = share_ * static_cast<double>(energy->second) / 1000;
      usage.jobs_without_energy = !usage.energy_joules || record_.omitted_nodes > 0 ? 1 : 0;
      if (!counts_loads_ || !node.load_ms) continue;
      if (contains(node.reused, unit)) {
        usage.skipped_loads += weight;
      } else if (!contains(node.unloaded, unit)) {
        load(usage, weight, weight * static_cast<double>(*node.load_ms) / loaded);
      }
    }
    if (counts_loads_) add_later_loads(node, weight);
  }

  void add_later_loads(const RecordedNode &node, double weight) {
    auto count = static_cast<double>(node.later.loads);
    auto ms = static_cast<double>(node.later.ms);
    for (const LaterLoad &one : node.later.list) {
      load(usage_of(one.design.label(), node.name, one.unit),
           weight * static_cast<double>(one.count), weight * static_cast<double>(one.ms));
      count -= static_cast<double>(one.count);
      ms -= static_cast<double>(one.ms);
    }
    if (count <= 0 || node.units.empty()) return;
    // Without any list, as in a record of release 0.1, the last design is the best guess.
    const std::size_t index = last_loaded_on(node);
    load(usage_of(node.later.list.empty() ? record_.design_of(node, index) : "", node.name,
                  node.units[index]),
         weight * count, weight * std::max(ms, 0.0));
  }

  void add_slots(const RecordedSlots &remote) {
    const auto pool = config_.pools.find(remote.pool);
    const bool is_known = pool != config_.pools.end();
    const bool are_boards = is_known && !pool->second.shares_boards();
    for (std::size_t index = 0; index < remote.slots.size(); ++index) {
      Usage &usage = by_place_[{remote.design_of(index), remote.pool, remote.slots[index],
                                is_known ? pool->second.model().name : ""}];
      add_hours(usage, are_boards ? std::optional(0U) : std::nullopt, 1);
      usage.jobs_without_energy = 1;
      if (counts_loads_ && remote.load_ms)
        load(usage, 1,
             static_cast<double>(*remote.load_ms) / static_cast<double>(remote.slots.size()));
    }
  }

  // Gives the index of a unit whose design has changed.
  std::size_t last_loaded_on(const RecordedNode &node) const {
    for (std::size_t index = 0; index < node.units.size(); ++index) {
      const std::string last = record_.design_of(node, index);
      if (!last.empty() && last != record_.design_of({}, index)) return index;
    }
    return 0;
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
  const double share_;
  const bool counts_loads_;
  std::map<UsageKey, Usage> by_place_;
};

Usage as_one_job(Usage usage) {
  usage.jobs = 1;
  usage.jobs_without_energy = std::min<std::uint64_t>(usage.jobs_without_energy, 1);
  return usage;
}

}  // namespace

Usage &Usage::operator+=(const Usage &more) {
  jobs += more.jobs;
  board_hours += more.board_hours;
  region_hours += more.region_hours;
  loads += more.loads;
  skipped_loads += more.skipped_loads;
  load_seconds += more.load_seconds;
  if (more.energy_joules) energy_joules = energy_joules.value_or(0) + *more.energy_joules;
  jobs_without_energy += more.jobs_without_energy;
  return *this;
}

Strings UsageKey::names(const std::vector<Grouping> &by) const {
  const std::array all{&user, &account, &design, &node, &unit, &model};
  return transformed(by, [&all](Grouping one) { return *all.at(static_cast<std::size_t>(one)); });
}

void UsageTable::add(const AccountedRun &run) {
  const std::int64_t from = std::max(run.job.started, start_);
  const std::int64_t until = run.ended != 0 ? std::min(run.ended, end_) : end_;
  // Loads count only in the period in which the run started, so that no two periods share them.
  const bool started_here = run.job.started >= start_ && run.job.started < end_;
  if (!started_here && until <= from) return;
  const auto seconds = static_cast<double>(std::max<std::int64_t>(until - from, 0));
  const double share =
      run.ended > run.job.started ? seconds / static_cast<double>(run.ended - run.job.started) : 1;
  const RunUsage used(config_, run, seconds / 3600, share, started_here);
  std::map<Strings, Usage> own;
  Usage all;
  for (const auto &[where, usage] : used.by_place()) {
    UsageKey place = where;
    place.user = run.user;
    place.account = run.account;
    own[place.names(by_)] += usage;
    all += usage;
  }
  for (const auto &[names, usage] : own) rows_[names] += as_one_job(usage);
  if (!own.empty()) total_ += as_one_job(all);
}

}  // namespace sfpga
