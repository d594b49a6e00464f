// SPDX-License-Identifier: GPL-2.0-or-later
// Runs openFPGALoader on one cable, in a mount namespace in which it can find no other.
#pragma once

#include "backend/jtag/cable.h"

namespace sfpga::jtag {

struct Chip {
  std::uint32_t idcode = 0;
  std::string model;  // This is the loader's name for it.
};

Result<Path> find_loader(const Model &model);

// Finds the FPGA behind the cable. It fails for one whose load we could not check.
Result<Chip> detect_chip(const BoardContext &board);

// Has `data` of the loader's `type` written to SRAM, or played if it is SVF. The loader trusts what
// it reads, so it runs as a user who has nothing but the cable.
Status send_to_chip(const BoardContext &board, const std::string &type, std::string_view data);

}  // namespace sfpga::jtag
