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
  const Layout *layout = nullptr;  // This is null for a plain node.
  TypeCounts plain_types;
  bool is_allowed = true;  // The job's partitions, node lists and constraint allow it.
  bool is_required = false;
  std::size_t cpus = 1;

  const TypeCounts &types() const { return layout != nullptr ? layout->types() : plain_types; }
  bool suits(Demand &demand) const;
};

using Hosts = std::vector<Host>;

// Fails if the counts of the job's types are enough on `node_count` nodes, and yet too few of those
// will do. Otherwise gives a warning, or "".
Result<std::string> check_fits(Demand &demand, const Hosts &hosts, std::size_t node_count);

// Tells whether any free units that Slurm finds, by counting alone, will do for the job.
bool counts_suffice(Demand &demand, const Hosts &hosts);

// Gives what a job in these partitions gets if it asks for nothing. Gives nothing if the partitions
// differ in that, or if the job could not run with it.
std::optional<Request> default_request(const DefaultRequests &defaults, const Strings &partitions,
                                       const Hosts &hosts, std::size_t node_count);

}  // namespace sfpga
