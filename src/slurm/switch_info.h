// SPDX-License-Identifier: GPL-2.0-or-later
// What both libraries do with the switch plugin's job info and step info.
#pragma once

#include <string>

#include "slurm/hooks/libraries.h"

namespace sfpga::slurm {

extern const InfoHooks info_hooks;

// Packs a text with its length in front.
void pack_text(const std::string &text, Buffer *buffer);

}  // namespace sfpga::slurm
