// SPDX-License-Identifier: GPL-2.0-or-later
// The ioctls of Coyote's reconfiguration device.
#pragma once

#include "backend/backend.h"

namespace sfpga::coyote {

// Loads a vFPGA, or for the whole board the shell. The driver checks nothing, and can hang.
Status reconfigure(const Path &device, Part part, const OpenImage &image, std::size_t huge_page);

}  // namespace sfpga::coyote
