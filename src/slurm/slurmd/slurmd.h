// SPDX-License-Identifier: GPL-2.0-or-later
// What the plugins do when slurmd starts.
#pragma once

#include "slurm/opaque.h"
#include "util/file.h"

namespace sfpga::slurm {

// Gives our folder in this node's SlurmdSpoolDir. slurmstepd may call it too.
Path spool_dir();

// Each of these plugins says that it was loaded, since Slurm ignores a GRES plugin that is missing.
enum class Sibling { gres_fpga, gres_fpga_mgmt, spank };
void note_loaded(Sibling sibling);
bool is_loaded(Sibling sibling);

// Has sfpgad create the device nodes, and replaces the fpga records in `gres_records` by one for
// each GRES bit. Does nothing in other daemons.
void report_units(list_t *gres_records, void *node_config);

// Fails in a slurmd whose boards could not be confined. It is called after the two above.
Status check_node_is_confined();
// The GRES plugin calls this, since without its SwitchType the switch plugin is never asked.
Status check_switch_is_ours();

// These carry the NodeSetup from slurmd to a new slurmstepd.
void send_node_setup(Buffer *buffer);
Status receive_node_setup(Buffer *buffer);

}  // namespace sfpga::slurm
