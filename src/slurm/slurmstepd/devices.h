// SPDX-License-Identifier: GPL-2.0-or-later
// The lists from which task/cgroup decides what a step may open. It denies each device that is
// listed, except those under a GRES bit that the step holds. The lists stay ours.
#pragma once

#include "model/layout.h"
#include "model/pool.h"
#include "slurm/opaque.h"

namespace sfpga::slurm {

// On a plain node, these are its plain_devices().
list_t *unit_devices();
// Lets the step open no unit, whatever its bits. It must be called before Slurm asks for the lists.
void withhold_units();

// Gives those of `bits` whose devices Slurm allowed when it last went through the list.
Bits bits_last_allowed(const Bits &bits);

// Lets the step open its job's slots. It must be called before Slurm asks for the lists.
void allow_slots(const SlotGrant &grant);

// Also lists all devices of boards that are not offered, and of others' slots. No node has the
// fpga_mgmt GRES, so no step holds its bit.
list_t *management_devices();

}  // namespace sfpga::slurm
