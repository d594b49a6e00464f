// SPDX-License-Identifier: GPL-2.0-or-later
// What the plugins do in slurmd: when that starts, for each slurmstepd, and at the end of each job.
#pragma once

#include "slurm/node_setup.h"
#include "slurm/opaque.h"

namespace sfpga::slurm {

// Has sfpgad create the device nodes, and replaces the fpga records in `gres_records` by one for
// each GRES bit.
void report_units(list_t *gres_records, void *node_config);

// Fails in a slurmd whose boards could not be confined. It is called after report_units(), and
// after each plugin's note_loaded().
Status check_node_is_confined();
// The GRES plugin calls this, since without its SwitchType the switch plugin is never asked.
Status check_switch_is_ours();

// Packs the NodeSetup for a slurmstepd, with the rows of hooks/bare_step.h if it can.
void send_node_setup(Buffer *buffer) noexcept;

// Gives back what a job had on this node. See epilog.cc.
Status release_job(std::uint32_t job_id);

}  // namespace sfpga::slurm
