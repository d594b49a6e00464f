// SPDX-License-Identifier: GPL-2.0-or-later
// Zynq, Zynq MPSoC, Kria and Versal, through the FPGA manager of AMD's kernel. The address is the
// manager's path in the device tree.
#pragma once

#include "backend/discovery.h"

namespace sfpga {

std::unique_ptr<Backend> make_fpga_manager(BoardContext context);
FoundBoards discover_fpga_manager(const HostDirs &host);

}  // namespace sfpga
