// SPDX-License-Identifier: GPL-2.0-or-later
// Hides other jobs' device nodes from a task, since vendor runtimes count every one that exists.
//
// The task gets a mount namespace in which each folder with FPGA devices is a copy in memory,
// without those that are not its own. That only hides them, and the device cgroup denies them.
// The same namespace gets the devices and mounts of the job's slots (slot_view.cc).
#pragma once

#include "model/inventory.h"
#include "model/pool.h"
#include "records/allocation.h"
#include "util/file.h"

namespace sfpga {

struct DeviceView {
  std::string agent_dir;
  JobRun job;
  std::uint32_t uid = 0;
  std::vector<std::pair<std::size_t, Part>> parts;  // These are the step's units, by board index.
};

// Enters a new mount namespace, whose mounts do not reach the node's.
Status enter_own_mounts();

// Makes a device node that belongs to the step's user, whatever mode udev gave the original.
Status make_own_node(const Path &copy, const DeviceNode &device, uid_t owner);

// Makes the empty file with which a view covers the regular files of other boards.
Status make_file_cover(const Path &agent_dir);

// A loader opens the first cable of its kind that sysfs lists. So this takes from that list, in the
// caller's own mount namespace, each USB device that is of the vendor of one of `own` and not among
// them.
Status hide_other_cables(const DeviceNodes &own);

// The task must still be root, and have one thread. Gives the inventory that it went by, which is
// the agent's newest, or else `known`.
Result<Inventory> enter_device_view(const DeviceView &view, const Inventory &known);

// Mends the view of every running task, after devices have come, gone or been renumbered. One
// that cannot be mended does not keep it from the others.
Status refresh_device_views(const Path &agent_dir, const Inventory &before, const Inventory &now);

// Fails unless this node has the slot's devices, and the sources of its mounts, in root's folders.
Status check_is_present(const Slot &slot);

// Gives the slots' devices that this node has. Root closes these and takes them from others, so it
// leaves out any that a user could have chosen, and those that every process needs.
DeviceNodes devices_of(const std::vector<Slot> &slots);

// Gives the task its slots' devices and mounts. It must still be root, and have one thread.
// `scratch` is any folder, which is covered for a moment in the task's own namespace.
Status enter_slot_view(const SlotGrant &grant, uid_t user, const Path &scratch);

}  // namespace sfpga
