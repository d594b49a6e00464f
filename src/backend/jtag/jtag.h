// SPDX-License-Identifier: GPL-2.0-or-later
// Boards on USB-JTAG cables, which openFPGALoader drives. Only their SRAM is ever written.
#pragma once

#include "backend/description.h"
#include "model/parts.h"

namespace sfpga::jtag {

// Each of these is empty, or 0, unless the site gives it.
struct Settings {
  std::string board;  // These two are names of openFPGALoader's.
  std::string cable;
  std::string loader;
  std::string firmware;
  unsigned frequency = 0;
  unsigned index = 0;  // This counts from 1 here, so that 0 can stand for the chain's only FPGA.
  unsigned done_bit = 0;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, board, cable, loader, firmware, frequency, index,
                                   done_bit)

// Gives where an Altera model shows CONF_DONE.
std::optional<unsigned> done_bit_of(const Model &model);

}  // namespace sfpga::jtag
