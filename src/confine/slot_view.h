// SPDX-License-Identifier: GPL-2.0-or-later
// Gives a task the device nodes and the mounts that are declared for its job's slots.
#pragma once

#include "model/inventory.h"
#include "model/pool.h"
#include "util/file.h"

namespace sfpga {

// Fails unless this node has its devices, and the sources of its mounts, in folders of root's.
Status check_is_present(const Slot &slot);

// Those that this node has, for root to close and to take from others. So it leaves out any that a
// user could have chosen, and those that every process needs.
DeviceNodes devices_of(const std::vector<Slot> &slots);

// For a task that is still root and has one thread. `scratch` is any folder, which is covered for a
// moment in the task's own namespace.
Status enter_slot_view(const SlotGrant &grant, uid_t user, const Path &scratch);

}  // namespace sfpga
