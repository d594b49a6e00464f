// SPDX-License-Identifier: GPL-2.0-or-later
// AMD Alveo cards under XRT, as whole boards. The address is that of the user function.
#pragma once

#include "backend/discovery.h"

namespace sfpga {

std::unique_ptr<Backend> make_xrt(BoardContext context);
FoundBoards discover_xrt(const HostDirs &host);

}  // namespace sfpga
