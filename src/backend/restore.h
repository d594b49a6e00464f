// SPDX-License-Identifier: GPL-2.0-or-later
// Brings back a board whose owner has replaced more than a design: by JTAG, or by a site's action.
#pragma once

#include "backend/backend.h"

namespace sfpga {

// Whether its owner has such means, or the site has said how to undo them.
bool may_need_restoring(const BoardContext &board);

// Whether it answers, with the shell that fpga.yaml declares, and `expected` unless that is empty.
Status check_is_itself(const Result<BoardState> &state, const Model &model,
                       const Strings &expected);

// Takes it off the PCI bus, and runs the model's `restore`.
Status begin_restoring(const BoardContext &board);

// Scans its bus until it is itself again.
Status end_restoring(const BoardContext &board, const Strings &expected);

}  // namespace sfpga
