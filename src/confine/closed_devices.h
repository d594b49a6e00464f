// SPDX-License-Identifier: GPL-2.0-or-later
// Device nodes whose mode is 0 for a while. A job's cgroup admits its units from the start, and its
// user can run code there before they are clean: by ssh, or as a task's epilog.
#pragma once

#include <sys/types.h>

#include <optional>

#include "model/inventory.h"

namespace sfpga {

// Gives nothing unless `path` itself is a device node: what a link leads to is not ours to change.
std::optional<mode_t> mode_of_device(const std::string &path);

// Nearly every process has /dev/null or /dev/tty open, which a site might list.
bool is_common_device(const DeviceNode &device);

// Saves each device's mode in an attribute, so that any process of root's can reopen it.
Status close_devices(const DeviceNodes &devices);
// Where the file system has no attributes, a device gets the back end's mode.
Status reopen_devices(const DeviceNodes &devices);

}  // namespace sfpga
