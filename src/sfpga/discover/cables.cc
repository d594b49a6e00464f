// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which of the cables that were found are boards of their own, and asks those for their
// part.
#include "sfpga/discover/discover.h"

namespace sfpga::cli {
namespace {

bool is_on_cable(const FoundBoard &found) {
  return found.board.model.can.address == AddressKind::usb;
}

// Most chips that can speak JTAG are also sold as plain serial adapters, which a question disturbs.
Status check_is_idle(const FoundBoard &found) {
  const Strings devices = paths_of(found.state.devices.all());
  for (const Path &link : expand_glob("/proc", "[0-9]*/fd/*")) {
    std::error_code gone;
    const std::string target = std::filesystem::read_symlink(link, gone);
    if (contains(devices, target)) return fail("a program has {} open", target);
  }
  return {};
}

}  // namespace

Strings settle_cables(const std::string &node, const HostDirs &host,
                      const std::vector<Board> &listed, FoundBoards &boards) {
  FoundBoards cables = filtered(boards, is_on_cable);
  std::erase_if(boards, is_on_cable);
  // On a host with cards, a cable that no board has is most likely a card's.
  const bool has_cards = !boards.empty();
  Strings spoken_for;
  for (const Board &board : listed) {
    append(spoken_for, paths_of(find_extra_devices(host, board.extra_devices_on(node)).nodes));
    FoundBoard found{board, "", {}, {}};
    found.board.model.host = host;
    if (!is_on_cable(found)) continue;
    complete_by_probe(found, node);
    if (found.state.devices.is_unplugged) continue;
    const std::string &cable = found.state.devices.jtag.cable;
    spoken_for.push_back(cable);
    for (const FoundBoard &same : cables) {
      if (same.state.devices.jtag.cable == cable) found.description = same.description;
    }
    boards.push_back(found);
  }

  Strings notes;
  for (FoundBoard &found : cables) {
    if (contains(spoken_for, found.state.devices.jtag.cable)) continue;
    if (has_cards) {
      notes.push_back(fmt::format("if {} is a board of its own, list it with 'backend: jtag'",
                                  found.board.address));
      continue;
    }
    if (found.state.devices.error.empty()) {
      const Status asked = check_is_idle(found).and_then([&found] { return ask_for_part(found); });
      if (!asked)
        notes.push_back(fmt::format("the part of {} is not known: {}", found.board.address,
                                    asked.error().message));
    }
    boards.push_back(found);
  }
  return notes;
}

}  // namespace sfpga::cli
