// SPDX-License-Identifier: GPL-2.0-or-later
// Loading, cleaning and restoring a board, in the steps that every back end shares.
#pragma once

#include "backend/backend.h"

namespace sfpga {

// Checks all of `loads` with the back end, and touches nothing.
Status check_loads(Backend &backend, const Loads &loads, const std::string &label);
// Loads each image in turn, and compares its id with what the board reads back.
Status run_loads(Backend &backend, const Loads &loads, const std::string &label);
// Blanks, resets and scrubs, as far as the model has each.
Status clean_part(Backend &backend, Part part);
// Resets and scrubs a part whose design is kept. The model must have no keeping_problem().
Status clean_around_design(Backend &backend, Part part);
// Returns once the board shows that shell. The model must be with_shell() it.
Status switch_shell(Backend &backend, const ShellChoice &shell);

// Binds the driver again, and blanks a part that only its design keeps stuck.
Status rebind_board(Backend &backend, InUse in_use);

// Fails if a design that the model names for blanking or scrubbing is unfit for that.
Status check_cleaning_designs(const Model &model);

// Tells whether the board has extra devices, such as a JTAG cable, or its model has a `restore`.
bool may_need_restoring(const BoardContext &board);

// Fails unless the board answers with fpga.yaml's shell, and with `expected` if that is not empty.
Status check_is_itself(const Result<BoardState> &state, const Model &model,
                       const Strings &expected);

// Takes the board off the PCI bus, and runs the model's `restore`.
Status begin_restoring(const BoardContext &board);

// Rescans the board's bus until check_is_itself() passes, or the time is up.
Status end_restoring(const BoardContext &board, const Strings &expected);

}  // namespace sfpga
