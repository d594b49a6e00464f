// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/discovery.h"

#include "backend/coyote/coyote.h"
#include "backend/dfl/dfl.h"
#include "backend/fpga_manager/fpga_manager.h"
#include "backend/xrt/xrt.h"

namespace sfpga {

FoundBoard found_board(const std::string &backend, const std::string &model_name,
                       const std::string &address, const HostDirs &host) {
  FoundBoard found;
  found.board.address = address;
  found.board.model.backend = backend;
  found.board.model.name = to_lower(plain_base_name(model_name));
  found.board.model.host = host;
  return found;
}

void complete_by_probe(FoundBoard &found, const std::string &node) {
  const auto state = make_backend({node, found.board, {}})->probe();
  if (state) found.state = *state;
  if (!state) found.state.devices.error = state.error().message;
  found.board.model.shells = found.state.shell.names;
}

FoundBoards discover_boards(const HostDirs &host) {
  FoundBoards boards;
  for (const auto discover : {discover_dfl, discover_xrt, discover_coyote, discover_fpga_manager}) {
    append(boards, discover(host));
  }
  std::ranges::stable_sort(boards, {}, [](const FoundBoard &found) { return found.board.address; });
  return boards;
}

}  // namespace sfpga
