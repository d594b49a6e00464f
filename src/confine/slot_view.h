// SPDX-License-Identifier: GPL-2.0-or-later
// Gives a task the device nodes and the mounts that are declared for its job's slots.
#pragma once

#include "model/inventory.h"
#include "model/pool.h"
#include "util/file.h"

namespace sfpga {

// Fails unless this node has the slot's devices, and the sources of its mounts, in root's folders.
Status check_is_present(const Slot &slot);

// Gives the slots' devices that this node has. Root closes these and takes them from others, so it
// leaves out any that a user could have chosen, and those that every process needs.
DeviceNodes devices_of(const std::vector<Slot> &slots);

// The task must still be root, and have one thread. `scratch` is any folder, which is covered for a
// moment in the task's own namespace.
Status enter_slot_view(const SlotGrant &grant, uid_t user, const Path &scratch);

}  // namespace sfpga
