// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <map>

#include "core/inventory.h"

namespace sfpga {

// Creates a missing node, and replaces one that has other numbers. A node that is right keeps its
// owner and mode, which are udev's and the site's to choose.
Status ensure_device_node(const DeviceNode &node);

// Leaves it to root alone.
Status seal_device_node(const DeviceNode &node);

// Nodes whose mode is 0 for a while. A job's cgroup admits its units from the start, and an ssh
// session can join the job before they are clean.
class ClosedNodes {
 public:
  Status close(const DeviceNodes &nodes);
  // Gives each its mode back; or the back end's, if an earlier agent closed it.
  Status reopen(const DeviceNodes &nodes);

 private:
  std::map<std::string, mode_t> modes_;  // By path.
};

}  // namespace sfpga
