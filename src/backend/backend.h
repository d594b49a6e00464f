// SPDX-License-Identifier: GPL-2.0-or-later
// What every kind of hardware does. A back end runs only in a child process of sfpgad, under a
// timeout, so it may block and may call vendor code. It keeps nothing between calls.
#pragma once

#include <memory>
#include <string>

#include "core/board.h"
#include "core/inventory.h"
#include "core/result.h"

namespace sfpga {

class Backend {
 public:
  virtual ~Backend() = default;

  // The board's device nodes as they should be, whether or not they exist.
  virtual Result<BoardDevices> devices() = 0;
  // `label` names the design, for hardware that keeps a log.
  virtual Status load(Part part, int file, const std::string &label) = 0;
  // Removes the design. For the whole board, these three cover its regions too.
  virtual Status blank(Part part) = 0;
  virtual Status reset(Part part) = 0;
  // Overwrites the card memory that the part can reach.
  virtual Status scrub(Part part) = 0;
};

Result<std::unique_ptr<Backend>> make_backend(const std::string &node, const Board &board);

}  // namespace sfpga
