// SPDX-License-Identifier: GPL-2.0-or-later
// AMD Alveo cards under XRT, as whole boards. The address is that of the user function.
#pragma once

#include "backend/discovery.h"

namespace sfpga {

std::unique_ptr<Backend> make_xrt(BoardContext context);
FoundBoards discover_xrt(const HostDirs &host);

// An xclbin lists all its platform's banks, and only those that it uses can be written.
Status check_uses_every_bank(const Identity &xclbin, const XrtSettings &settings);

}  // namespace sfpga
