// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/hidden_devices.h"

namespace sfpga {

std::vector<Slot> slots_with_devices(const Config &config, const std::string &node) {
  std::vector<Slot> slots;
  for (const auto &entry : config.pools) {
    for (const PoolBoard &board : entry.second.boards) {
      if (contains(board.nodes, node)) append(slots, board.slots);
    }
  }
  return filtered(slots, [](const Slot &slot) { return !slot.devices.empty(); });
}

bool needs_device_filter(const Config &config, const std::string &node) {
  return config.hide_devices &&
         (config.layout_of(node) != nullptr || !slots_with_devices(config, node).empty());
}

}  // namespace sfpga
