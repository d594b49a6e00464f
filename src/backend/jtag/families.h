// SPDX-License-Identifier: GPL-2.0-or-later
// What each maker's FPGAs are asked through JTAG, in SVF. openFPGALoader's exit code does not show
// that a load has worked, and it can erase only by loading. It plays SVF to the chosen FPGA alone,
// and fails if an answer differs.
#pragma once

#include "backend/jtag/jtag.h"

namespace sfpga::jtag {

// Gives the length of the instructions that we send.
unsigned instruction_length(Maker maker);

// Passes only if the FPGA runs a design. It is empty if we do not know how to ask.
std::string svf_to_check_done(const Model &model);
// Ends any SVF. The loader sends what is left in its buffer only when it has to read.
std::string svf_to_flush(const Model &model);
// Erases the configuration in SRAM, and passes only if no design runs then.
std::string svf_to_erase(const Model &model);

}  // namespace sfpga::jtag
