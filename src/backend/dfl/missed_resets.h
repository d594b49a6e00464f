// SPDX-License-Identifier: GPL-2.0-or-later
// The driver resets a port at its last close and when it is bound, and tells nobody but the
// kernel's log if the port does not answer. On a card without afu_id that is the only sign of it.
#pragma once

#include "backend/dfl/card.h"

namespace sfpga::dfl {

// Whether the log tells of one for this port since the last forget_missed_resets().
bool has_missed_reset(const BoardContext &board, const Port &port);
// For when the driver has let go of the card's ports.
Status forget_missed_resets(const BoardContext &board);

}  // namespace sfpga::dfl
