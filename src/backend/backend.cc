// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/backend.h"

#include "backend/emulator/emulator.h"

namespace sfpga {

Result<std::unique_ptr<Backend>> make_backend(const std::string &node, const Board &board) {
  if (board.model.backend == "emulator") return std::make_unique<Emulator>(node, board);
  return fail("there is no back end {}", quote(board.model.backend));
}

}  // namespace sfpga
