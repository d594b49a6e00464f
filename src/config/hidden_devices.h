// SPDX-License-Identifier: GPL-2.0-or-later
// What a node has to close to logins. slurmd acts on this, and `sfpga check` foresees it.
#pragma once

#include "config/config.h"

namespace sfpga {

std::vector<Slot> slots_with_devices(const Config &config, const std::string &node);
bool needs_device_filter(const Config &config, const std::string &node);

}  // namespace sfpga
