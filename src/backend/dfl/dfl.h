// SPDX-License-Identifier: GPL-2.0-or-later
// Intel and Altera cards under the kernel's DFL drivers. A port is a region.
#pragma once

#include "backend/discovery.h"

namespace sfpga {

std::unique_ptr<Backend> make_dfl(BoardContext context);
FoundBoards discover_dfl(const HostDirs &host);

}  // namespace sfpga
