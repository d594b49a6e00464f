// SPDX-License-Identifier: GPL-2.0-or-later
// What the plugins do when slurmd starts, and what it hands on to each slurmstepd.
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

// Gives our folder in this node's SlurmdSpoolDir. slurmstepd may call it too.
Path spool_dir();

// Each of these plugins says that it was loaded, since Slurm ignores a GRES plugin that is missing.
enum class Sibling { gres_fpga, gres_fpga_mgmt, spank };
void note_loaded(Sibling sibling);
bool is_loaded(Sibling sibling);

// Has sfpgad create the device nodes, and replaces the fpga records in `gres_records` by one for
// each GRES bit. Does nothing in other daemons.
void report_units(list_t *gres_records, void *node_config);

// Fails in a slurmd whose boards could not be confined. It is called after report_units(), and
// after each plugin's note_loaded().
Status check_node_is_confined();
// The GRES plugin calls this, since without its SwitchType the switch plugin is never asked.
Status check_switch_is_ours();

// These carry the NodeSetup from slurmd to a new slurmstepd.
void send_node_setup(Buffer *buffer);
Status receive_node_setup(Buffer *buffer);

}  // namespace sfpga::slurm
