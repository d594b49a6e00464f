// SPDX-License-Identifier: GPL-2.0-or-later
// What a job could get of the whole cluster, when that is idle.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sched/demand.h"

namespace sfpga {

// A node with FPGAs, as one job sees it.
struct Host {
  std::string name;
  const Layout *layout = nullptr;  // Null for a plain node.
  TypeCounts plain_types;
  bool is_allowed = true;  // By the job's partitions, node lists and constraint.
  bool is_required = false;
  std::size_t cpus = 1;

  const TypeCounts &types() const { return layout != nullptr ? layout->types() : plain_types; }
  bool suits(Demand &demand) const;
};

using Hosts = std::vector<Host>;

// Fails if the counts of its types are enough on `node_count` nodes, and yet too few will do. Gives
// a warning, or nothing.
Result<std::string> check_fits(Demand &demand, const Hosts &hosts, std::size_t node_count);

// Whether Slurm, which only counts, can find nothing free that will not do.
bool counts_suffice(Demand &demand, const Hosts &hosts);

// What a job in these partitions gets if it asks for nothing. Nothing where they differ in that, or
// where the job could not run with it.
std::optional<Request> default_request(const DefaultRequests &defaults, const Strings &partitions,
                                       const Hosts &hosts, std::size_t node_count);

}  // namespace sfpga
