// SPDX-License-Identifier: GPL-2.0-or-later
// The list of the back ends' drivers, and finding a node's boards and cables. Finding only reads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "backend_list.h"
#include "model/inventory.h"

namespace sfpga {

struct FoundBoard {
  Board board;  // Its model has a suggested name, and what the hardware tells.
  std::string description;
  Strings functions;  // The card's other PCI functions.
  BoardState state;   // `devices.error` says why the board cannot be used.
};

using FoundBoards = std::vector<FoundBoard>;

// Gives every board in sysfs. One that cannot be read has its own error, and hides no other.
FoundBoards discover_boards(const HostDirs &host);

// Gives the boards of a model whose back end `lists_its_boards`.
Result<FoundBoards> list_boards(const std::string &node, const Model &model);

// Fills in the part of a board on a cable, which sysfs does not show. Unlike all else here this
// drives the cable, so no job may have the board.
Status ask_for_part(FoundBoard &found);

// The half of a back end that drives hardware. Only sfpgad and sfpga are linked with it.
struct Implementation {
  std::unique_ptr<Backend> (*make)(BoardContext context);
  // Either of these is null if the back end cannot find boards in that way.
  FoundBoards (*find_in_sysfs)(const HostDirs &host) = nullptr;
  Result<FoundBoards> (*list_boards)(const std::string &node, const Model &model) = nullptr;
  Status (*ask_for_part)(FoundBoard &found) = nullptr;
  bool has_risky_reads = false;  // Its probe leaves the design to Backend::read_back().
};

template <typename Kind>
std::unique_ptr<Backend> make_as(BoardContext context) {
  return std::make_unique<Kind>(std::move(context));
}

// Gives an entry that a back end goes on to fill in.
FoundBoard found_board(const std::string &backend, const std::string &model_name,
                       const std::string &address, const HostDirs &host);
// Probes the board, and sets its state and its model's shells from the result.
void complete_by_probe(FoundBoard &found, const std::string &node = "");
// Adds a design that the probe has left unread. `work_dir` is sfpgad's for the board, or empty.
void complete_by_read_back(FoundBoard &found, const Path &work_dir);

#define DECLARE_IMPLEMENTATION(backend) \
  namespace backend {                   \
  Implementation implementation();      \
  }
FOR_EACH_BACKEND(DECLARE_IMPLEMENTATION)
#undef DECLARE_IMPLEMENTATION

// Resolves fpga.yaml's `extra_devices`. A missing one is no failure, since cables get unplugged.
ExtraDevices find_extra_devices(const HostDirs &host, const Strings &entries);

// A device by which a board can be loaded behind our back.
struct Cable {
  std::string entry;  // Its name as `extra_devices` would have it.
  std::string description;
};

// Gives this host's cables whose device is not among `known`.
std::vector<Cable> find_other_cables(const HostDirs &host, const DeviceNodes &known);

// A load by JTAG takes a card off its link without warning, and some hosts reboot on the fatal
// error that the port above it then reports. This gives that port's address, or nothing if it is
// silent.
std::optional<std::string> port_reporting_fatal_errors(const HostDirs &host,
                                                       const std::string &address);

}  // namespace sfpga
