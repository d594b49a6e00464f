// SPDX-License-Identifier: GPL-2.0-or-later
// Loading and cleaning, in the steps that every back end shares.
#pragma once

#include "backend/backend.h"

namespace sfpga {

// Checks all of `loads` with the back end, and touches nothing.
Status check_loads(Backend &backend, const Loads &loads, const std::string &label);
// Loads each in turn, and compares what can be read back.
Status run_loads(Backend &backend, const Loads &loads, const std::string &label);
// Blanks, resets and scrubs, as far as the model has each.
Status clean_part(Backend &backend, Part part);
// The same around a design that stays. Only for a model that has no keeping_problem().
Status clean_around_design(Backend &backend, Part part);
// Binds the driver again, and blanks a part that only its design keeps stuck.
Status rebind_board(Backend &backend, InUse in_use);

// What is wrong with the designs that the model names for blanking and scrubbing.
Status check_cleaning_designs(const Model &model);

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
