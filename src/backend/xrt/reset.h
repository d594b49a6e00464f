// SPDX-License-Identifier: GPL-2.0-or-later
// An Alveo's hot reset. xocl takes the render node and most attributes away for it, and makes them
// anew. A job can ask for one too, and the driver does after a trip of the firewall.
#pragma once

#include "backend/xrt/card.h"

namespace sfpga::xrt {

// Whether the site has switched the user function's reset off.
bool reset_is_masked(const Card &card);

// Waits for a reset that is under way, and runs `work`. It does so again if another broke into it.
Status between_resets(const Card &card, const Model &model, const std::function<Status()> &work);

// Returns once the card is back, and fails unless it is seen to have been reset.
Status hot_reset(const Card &card, const BoardContext &board);

}  // namespace sfpga::xrt
