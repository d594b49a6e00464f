// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the kernel's filter who may open the devices of a node's boards.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "confine/device_filter.h"

namespace sfpga {

struct BoardAccess {
  DeviceRules closed;
  DeviceRules opened;
  DeviceRules certain;  // A card that answers has named these of `closed` as its own.
};

// A board that is lost keeps its last numbers, and a site can list any device as a cable. Neither
// opens a device that another board has too.
DeviceRules merged_rules(const std::map<std::size_t, BoardAccess> &boards);

class DeviceAccess {
 public:
  DeviceAccess(std::string node, std::size_t board_count)
      : node_(std::move(node)), board_count_(board_count) {}

  // Until every board has been heard, the rules of the last sfpgad stay in force.
  Status set(std::size_t board, BoardAccess access);
  // Call this when slurmd may have installed the filter anew. The next set() then fills it.
  void forget_rules();

 private:
  const std::string node_;
  const std::size_t board_count_;
  std::mutex mutex_;
  std::map<std::size_t, BoardAccess> boards_;
  std::optional<DeviceRules> in_force_;
};

}  // namespace sfpga
