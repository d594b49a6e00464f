// SPDX-License-Identifier: GPL-2.0-or-later
// What slurmd and each slurmstepd know of their node.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/inventory.h"
#include "model/layout.h"
#include "slurm/opaque.h"
#include "util/file.h"

namespace sfpga::slurm {

// What slurmd knows of its node's FPGAs, and sends to each slurmstepd.
struct NodeSetup {
  std::vector<Unit> unit_of_bit;  // It is empty on a node that offers no units.
  Inventory inventory;
  std::string agent_dir;
  unsigned prepare_timeout_s = 0;
  bool hides_devices = false;
  bool is_plain = false;       // If so, the above are empty, and gres.conf has the node's FPGAs.
  std::string pool_agent_dir;  // It is empty on a node that reaches no pool.
  std::set<std::string> slot_devices;  // It has those of every slot that the node reaches.
};

// Gives this process's copy.
NodeSetup &node_setup();

// Gives our folder in this node's SlurmdSpoolDir.
Path spool_dir();

// On a plain node, this is Slurm's own list of the devices in gres.conf.
list_t *&plain_devices();

std::string encode_node_setup();
// Runs in slurmstepd. `rest` has what slurmd has packed after the text.
Status take_node_setup(std::string_view text, Buffer *rest);

}  // namespace sfpga::slurm
