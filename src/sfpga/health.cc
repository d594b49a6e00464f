// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga health: has this node's sfpgad probe its boards and recover what it can.
#include <unistd.h>

#include "protocol/client.h"
#include "sfpga/job/local_agent.h"
#include "sfpga/output.h"
#include "slurm/api/cluster.h"
#include "slurm/api/node_rpc.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

using namespace std::chrono_literals;

// Finding no node is no mistake, since every node runs the same HealthCheckProgram.
Result<Strings> nodes_here(const Options &options, const Config &config) {
  if (config.layout_of(options.node_name()) != nullptr) return Strings{options.node_name()};
  if (config.reaches_a_pool(options.node_name())) return Strings{};  // Pools recover by themselves.
  if (!options.node.empty()) return no_boards_on(config, options.node);
  Strings nodes;
  if (variable("SLURMD_NODENAME")) return nodes;
  // Slurm may know this host by other names than its own.
  for (const Path &dir : list_folder(config.run_dir)) {
    if (config.layout_of(dir.filename()) != nullptr) nodes.push_back(dir.filename());
  }
  return nodes;
}

Result<AgentReply> check_node(const Config &config, const std::string &node, bool is_routine) {
  const Progress progress("probing the boards of " + node);
  // The timeouts of both calls add up to less than the minute that slurmd gives.
  Result<AgentReply> reply =
      call_agent(agent_dir(config, node), AgentRequest::ping(), {5s, 10s, {}});
  if (reply)
    reply = call_agent(agent_dir(config, node), AgentRequest::health(is_routine), {0s, 40s, {}});
  if (reply || reply.error().cause != Cause::no_agent) return reply;
  // A name that was given by hand may be another host's.
  if (!is_folder(agent_dir(config, node))) return reply;
  const Strings boards = transformed(config.layout_of(node)->boards(), &Board::name);
  slurm::initialise();
  TRY(within(reply.error().message,
             slurm::publish_agent_is_away(node, agent_dir(config, node), boards)));
  return fail("{}; its boards are out of service until it is back", reply.error().message);
}

}  // namespace

Result<int> health(const Options &options, bool is_routine) {
  if (geteuid() != 0) return fail("only root can check the boards' health");
  const Config config = TRY(slurm::load_config(options.config_file));
  Json units = Json::array();
  bool is_recovering = false;
  const Strings nodes = TRY(nodes_here(options, config));
  for (const std::string &node : nodes) {
    const AgentReply reply = TRY(within(node, check_node(config, node, is_routine)));
    is_recovering = is_recovering || reply.busy;
    for (const Outage &fault : reply.faults) {
      units.push_back(
          {{"node", node}, {"unit", fault.unit}, {"reason", fault.reason}, {"since", fault.since}});
      if (!options.json)
        fmt::print("{} {} is unhealthy since {}: {}\n", node, fault.unit, time_text(fault.since),
                   fault.reason);
    }
  }
  if (options.json) {
    print_json({{"ok", units.empty()}, {"recovering", is_recovering}, {"units", units}});
  } else if (is_recovering) {
    fmt::print("sfpgad is still trying\n");
  } else if (units.empty()) {
    fmt::print("{}\n",
               nodes.empty() ? "this node has no boards in fpga.yaml" : "all units are healthy");
  }
  return units.empty() ? 0 : 1;
}

}  // namespace sfpga::cli
