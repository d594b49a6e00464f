// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm knows nothing of designs and shells. It is told a type and the nodes to avoid, such that
// whatever it then finds free will do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/needs.h"

namespace sfpga {

// A node with FPGAs, as one job sees it.
struct Host {
  std::string name;
  const Layout *layout = nullptr;  // Null for a plain node.
  TypeCounts plain_types;
  bool is_allowed = true;  // By the job's partitions, node lists and constraint.
  bool is_required = false;
  std::size_t cpus = 1;

  std::size_t count(std::string_view type) const {
    return count_of(layout != nullptr ? layout->types() : plain_types, type);
  }
};

using Hosts = std::vector<Host>;

struct Course {
  std::string type;
  Strings excluded;
  std::string warning;
  bool is_certain = true;  // Whatever Slurm finds free will do.
};

// Takes the type that leaves the job most room. Fails if too few nodes can ever suit it.
Result<Course> steer(Needs &needs, const Hosts &hosts, std::size_t node_count);

// What a job in these partitions gets if it asks for nothing. Nothing where they differ in that, or
// where the job could not run with it.
std::optional<Request> default_request(const DefaultRequests &defaults, const Strings &partitions,
                                       const Hosts &hosts, std::size_t node_count);

}  // namespace sfpga
