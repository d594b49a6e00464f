// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a DFL card's loaded designs, faults and sensors.
#pragma once

#include "backend/dfl/card.h"
#include "backend/dfl/record.h"

namespace sfpga::dfl {

Result<BoardState> read_state(const BoardContext &board);

// Gives the reason why the port is in reset for good, or "".
std::string why_held_in_reset(const BoardContext &board, Part id, const Port &port, Record &record);
// Gives the reason why the port's clock is stopped, or "".
std::string why_stopped(Part id, const Port &port);

// Marks the missed resets in the kernel's log as old. Call it once the driver has let the ports go.
Status forget_missed_resets(const BoardContext &board);

}  // namespace sfpga::dfl
