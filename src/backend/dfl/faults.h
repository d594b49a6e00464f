// SPDX-License-Identifier: GPL-2.0-or-later
// What a DFL card's ports hold, what is wrong with it, and its sensors.
#pragma once

#include "backend/dfl/card.h"
#include "backend/dfl/record.h"

namespace sfpga::dfl {

Result<BoardState> read_state(const BoardContext &board);

// Why the port is in reset for good, or empty.
std::string why_held_in_reset(const BoardContext &board, Part id, const Port &port, Record &record);
// Likewise, why its clock is stopped.
std::string why_stopped(Part id, const Port &port);

// For when the driver has let go of the card's ports.
Status forget_missed_resets(const BoardContext &board);

}  // namespace sfpga::dfl
