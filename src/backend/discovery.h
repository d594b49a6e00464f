// SPDX-License-Identifier: GPL-2.0-or-later
// Finding the boards of a node that fpga.yaml does not describe yet. It only reads.
#pragma once

#include "backend/backend.h"

namespace sfpga {

struct FoundBoard {
  Board board;  // Its model has a name to suggest, and what the hardware tells.
  std::string description;
  Strings functions;  // The other PCI functions that belong to it.
  BoardState state;   // `devices.error` says why it cannot be used.
};

using FoundBoards = std::vector<FoundBoard>;

// An entry that a back end goes on to fill in.
FoundBoard found_board(const std::string &backend, const std::string &model_name,
                       const std::string &address, const HostDirs &host);
// Probes it, and takes its shell from that.
void complete_by_probe(FoundBoard &found, const std::string &node = "");

// Every board that sysfs shows. One that cannot be read has its own error, and hides no other.
FoundBoards discover_boards(const HostDirs &host);

}  // namespace sfpga
