// SPDX-License-Identifier: GPL-2.0-or-later
// Requests to the sfpgad of this node, and running sfpga on all nodes of a job.
#pragma once

#include <optional>

#include "protocol/request.h"
#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "util/result.h"

namespace sfpga::cli {

struct LocalNode {
  Config config;
  std::string name;

  const Layout &layout() const { return *config.layout_of(name); }
};

// Fails unless fpga.yaml gives this node boards.
Result<LocalNode> local_node(const Options &options);

// Finds the node for a process of a job. One that Slurm did not start knows only the host's name,
// which may not be the node's, so then this host's agents are asked.
Result<LocalNode> node_of_job(const Options &options);

std::optional<std::string> variable(const char *name);

// Keeps the units that this step can open, which may be only some of its job's. The kernel is
// asked, since a launcher can bring another node's variables along.
std::vector<PreparedUnit> own_units(std::vector<PreparedUnit> units);

// Opens the designs' files with our own rights, sends them along, and waits for the hardware.
Result<AgentReply> ask_local_agent(const LocalNode &node, const AgentRequest &request);

// Runs sfpga on each node of the job, and gives the `units` of all the JSON reports. A node that
// fails says why on standard error. `only` picks one component of a heterogeneous job.
Result<Json> run_on_all_nodes(const std::string &doing, const Strings &arguments,
                              std::optional<std::size_t> only = std::nullopt);

}  // namespace sfpga::cli
