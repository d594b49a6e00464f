// SPDX-License-Identifier: GPL-2.0-or-later
// Runs sfpga on each node of a job, as a step of it. So Slurm decides who may.
#pragma once

#include <optional>

#include "sfpga/output.h"
#include "util/result.h"

namespace sfpga::cli {

// Gives the `units` of all their JSON reports. A node that fails says why on standard error.
// `only` is a component of a heterogeneous job.
Result<Json> run_on_all_nodes(const std::string &doing, const Strings &arguments,
                              std::optional<std::size_t> only = std::nullopt);

}  // namespace sfpga::cli
