// SPDX-License-Identifier: GPL-2.0-or-later
// Adds up what jobs have used, from their records.
#pragma once

#include <map>

#include "config/config.h"
#include "records/job_record.h"

namespace sfpga {

// One run of a job: a requeued job has several.
struct AccountedRun {
  JobRun job;
  std::int64_t ended = 0;  // It is 0 while the job runs.
  std::string user;
  std::string account;
  JobRecord record;
  Strings plain_nodes = {};  // The job had `plain_fpgas` on these together, as plain GRES.
  std::uint64_t plain_fpgas = 0;
};

struct Usage {
  std::uint64_t jobs = 0;
  double board_hours = 0;
  double region_hours = 0;  // A board counts as all its regions, and as one if it has none.
  double loads = 0;  // These three have fractions only where a record had no room for all nodes.
  double skipped_loads = 0;
  double load_seconds = 0;
  std::optional<double> energy_joules;    // This is the sum of what is known.
  std::uint64_t jobs_without_energy = 0;  // Some or all of their energy is missing from it.

  Usage &operator+=(const Usage &more);
};

enum class Grouping { user, account, design, node, unit, model };

// These are the Groupings' names, in their order.
inline const Strings grouping_names{"user", "account", "design", "node", "unit", "model"};

inline bool is_of_hardware(Grouping grouping) { return grouping >= Grouping::node; }

// Whose some usage is, and where. For a slot, the pool stands as the node. What is unknown is
// empty.
struct UsageKey {
  std::string design;
  std::string node;
  std::string unit;
  std::string model;
  std::string user = {};
  std::string account = {};

  Strings names(const std::vector<Grouping> &by) const;
  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 that the compiler compares with is no pointer.
  auto operator<=>(const UsageKey &) const = default;
};

class UsageTable {
 public:
  // Counts from `start` until `end`. `config` must outlive this.
  UsageTable(const Config &config, std::vector<Grouping> by, std::int64_t start, std::int64_t end)
      : config_(config), by_(std::move(by)), start_(start), end_(end) {}

  // The run's hours and energy count as far as it lies in the period, and its loads if it started
  // in it.
  void add(const AccountedRun &run);

  // A row's key is its names in the order of `by`. An unknown design has an empty name.
  const std::map<Strings, Usage> &rows() const { return rows_; }
  const Usage &total() const { return total_; }

 private:
  const Config &config_;
  const std::vector<Grouping> by_;
  const std::int64_t start_;
  const std::int64_t end_;
  std::map<Strings, Usage> rows_;
  Usage total_;
};

}  // namespace sfpga
