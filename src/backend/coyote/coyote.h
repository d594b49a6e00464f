// SPDX-License-Identifier: GPL-2.0-or-later
// Cards that run the Coyote shell. A vFPGA is a region.
#pragma once

#include "backend/discovery.h"

namespace sfpga {

std::unique_ptr<Backend> make_coyote(BoardContext context);
FoundBoards discover_coyote(const HostDirs &host);

}  // namespace sfpga
