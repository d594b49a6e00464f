// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the text of --fpga-bitstream into designs. Runs in the client, as the user.
#pragma once

#include <optional>
#include <string_view>

#include "core/config.h"
#include "core/design.h"

namespace sfpga {

// A word without a slash is a catalogue name if the catalogue has it, and otherwise a file.
Result<Designs> resolve_designs(std::string_view option, const Config &config);

}  // namespace sfpga
