// SPDX-License-Identifier: GPL-2.0-or-later
// Everything that touches hardware or a user's file. Each call runs in a fresh process
// (`sfpgad --worker`) under a timeout, so a hang or a crash there costs one operation.
#pragma once

#include <string>

#include "core/board.h"
#include "core/file.h"
#include "core/inventory.h"

namespace sfpga::worker {

inline constexpr std::string_view option = "--worker";

Result<BoardDevices> probe(const std::string &node, const Board &board);
Status load(const std::string &node, const Board &board, Part part, const Path &file,
            const std::string &label);
// Blanks, resets and scrubs.
Status clean(const std::string &node, const Board &board, Part part);
// Both return the SHA-256 of what they copied.
Result<std::string> copy_open_file(int source, int destination);
Result<std::string> copy_named_file(const Path &source, int destination);

// The child's side: serves the one request on standard input.
int serve();

}  // namespace sfpga::worker
