// SPDX-License-Identifier: GPL-2.0-or-later
// The part of `sfpga check` that looks at this node's agent, devices and programs.
#include <unistd.h>

#include "backend/discovery.h"
#include "config/hidden_devices.h"
#include "confine/address_filter.h"
#include "confine/device_filter.h"
#include "confine/device_view.h"
#include "protocol/client.h"
#include "sfpga/check/check.h"

namespace sfpga::cli {
namespace {

Result<Strings> agent_problems(const Config &config, const std::string &node, Strings &warnings) {
  const Path dir = agent_dir(config, node);
  if (geteuid() == 0) TRY(call_agent(dir, AgentRequest::ping(), {}));
  if (config.layout_of(node) == nullptr) return Strings{};
  const Inventory inventory = TRY(
      read_inventory(inventory_file(dir), unprobed_inventory(config.layout_of(node)->boards())));
  Strings problems;
  for (const BoardDevices &board : inventory) {
    if (!board.error.empty()) problems.push_back(fmt::format("{}: {}", node, board.error));
    for (const std::string &missing : board.extra.missing)
      warnings.push_back(fmt::format("{}: the board at {} lacks its extra device {}", node,
                                     board.address, missing));
  }
  for (const Board &board : config.layout_of(node)->boards()) {
    if (board.extra_devices_on(node).empty()) continue;
    if (const auto port = port_reporting_fatal_errors(config.host.on_node(node), board.address)) {
      warnings.push_back(fmt::format(
          "{}: a load by JTAG into the board at {} can reboot this host; at each boot, run: "
          "setpci -s {} COMMAND=0:100 CAP_EXP+8.w=0:4",
          node, board.address, *port));
    }
  }
  for (const Cable &cable : find_other_cables(config.host.on_node(node), all_devices(inventory))) {
    warnings.push_back(fmt::format("{}: {} is not confined; add {} to its board's extra_devices",
                                   node, cable.description, cable.entry));
  }
  return problems;
}

Strings fabric_problems(const FabricSettings &fabric, const std::string &node) {
  Strings problems;
  if (!fabric.command.program.empty()) {
    const Status trusted = check_trusted(fabric.command.program[0]);
    if (!trusted)
      problems.push_back(
          fmt::format("{}: the fabric's program: {}", node, trusted.error().message));
  }
  for (const std::string &pattern : {fabric.bridge.port_namespace, fabric.bridge.trunk_namespace}) {
    const std::string file = fill_in(pattern, {{"node", node}});
    if (!file.empty() && !path_exists(file))
      problems.push_back(
          fmt::format("{}: the fabric's network namespace {} is missing", node, file));
  }
  return problems;
}

Strings reach_problems(const Config &config, const std::string &node) {
  std::set<std::string> problems;
  const auto note = [&](const Pool &pool, const Status &result) {
    if (!result)
      problems.insert(fmt::format("{}: the pool {}: {}", node, pool.name, result.error().message));
  };
  for (const auto &entry : config.pools) {
    const Pool &pool = entry.second;
    if (!pool.nodes.contains(node)) continue;
    note(pool, check_trusted(pool.model().can.site_program));
    for (const PoolBoard &board : pool.boards) {
      if (!board.probe.empty()) note(pool, check_trusted(board.probe[0]));
    }
    for (const Slot &slot : pool.slots()) note(pool, check_is_present(slot));
  }
  return {problems.begin(), problems.end()};
}

Status try_out_filters(const Config &config, const std::string &node) {
  const ClosedAddresses addresses = TRY(addresses_to_close(config.pools, node));
  if (needs_device_filter(config, node))
    TRY(within("slurmd could not close the devices to logins", try_out_device_filter()));
  if (addresses.empty()) return {};
  return within("slurmd could not close the addresses of pools", try_out_address_filter());
}

}  // namespace

Strings node_problems(const Config &config, const std::string &node, Strings &warnings) {
  const Result<Strings> of_agent = within(node, agent_problems(config, node, warnings));
  Strings problems = of_agent ? *of_agent : Strings{of_agent.error().message};
  if (config.layout_of(node) != nullptr) append(problems, fabric_problems(config.fabric, node));
  append(problems, reach_problems(config, node));
  if (const Status filters = within(node, try_out_filters(config, node)); !filters)
    problems.push_back(filters.error().message);
  return problems;
}

}  // namespace sfpga::cli
