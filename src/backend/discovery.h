// SPDX-License-Identifier: GPL-2.0-or-later
// Finding the boards of a node that fpga.yaml does not describe yet. It only reads.
#pragma once

#include "backend/backend.h"
#include "backend_list.h"

namespace sfpga {

struct FoundBoard {
  Board board;  // Its model has a name to suggest, and what the hardware tells.
  std::string description;
  Strings functions;  // The other PCI functions that belong to it.
  BoardState state;   // `devices.error` says why it cannot be used.
};

using FoundBoards = std::vector<FoundBoard>;

// Every board that sysfs shows. One that cannot be read has its own error, and hides no other.
FoundBoards discover_boards(const HostDirs &host);

// Gives the boards of a model whose back end `lists_its_boards`.
Result<FoundBoards> list_boards(const std::string &node, const Model &model);

// This is the half of a back end that drives hardware. Only sfpgad and sfpga are linked with it.
struct Implementation {
  std::unique_ptr<Backend> (*make)(BoardContext context);
  // Either of these is null if the back end cannot find boards in that way.
  FoundBoards (*find_in_sysfs)(const HostDirs &host) = nullptr;
  Result<FoundBoards> (*list_boards)(const std::string &node, const Model &model) = nullptr;
};

template <typename Kind>
std::unique_ptr<Backend> make_as(BoardContext context) {
  return std::make_unique<Kind>(std::move(context));
}

// An entry that a back end goes on to fill in.
FoundBoard found_board(const std::string &backend, const std::string &model_name,
                       const std::string &address, const HostDirs &host);
// Probes it, and takes its shell from that.
void complete_by_probe(FoundBoard &found, const std::string &node = "");

#define DECLARE_IMPLEMENTATION(backend) \
  namespace backend {                   \
  Implementation implementation();      \
  }
FOR_EACH_BACKEND(DECLARE_IMPLEMENTATION)
#undef DECLARE_IMPLEMENTATION

}  // namespace sfpga
