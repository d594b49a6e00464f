// SPDX-License-Identifier: GPL-2.0-or-later
// Hides other jobs' device nodes from a task, since vendor runtimes count every node that exists.
//
// The task gets a mount namespace in which each folder with FPGA nodes is a copy in memory, without
// those that are not its own. That only hides: what denies is the device cgroup.
#pragma once

#include "model/inventory.h"
#include "records/allocation.h"

namespace sfpga {

struct DeviceView {
  std::string agent_dir;
  JobRun job;
  std::uint32_t uid = 0;
  std::vector<std::pair<std::size_t, Part>> parts;  // The step's units, by board.
};

// A mount namespace, from which nothing reaches the node's.
Status enter_own_mounts();

// A step's own nodes are its user's, whatever mode udev gave those outside.
Status make_own_node(const Path &copy, const DeviceNode &device, uid_t owner);

// For a task that is still root and has one thread. Returns the inventory that it went by, which is
// the agent's newest, or else `known`.
Result<Inventory> enter_device_view(const DeviceView &view, const Inventory &known);

// After nodes have come, gone or been renumbered: mends the view of every running task.
void refresh_device_views(const Path &agent_dir, const Inventory &before, const Inventory &now);

}  // namespace sfpga
