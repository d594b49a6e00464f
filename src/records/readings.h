// SPDX-License-Identifier: GPL-2.0-or-later
// What a node's sfpgad has measured and counted. It goes into the node's Extra, so that
// `sfpga metrics` needs neither root nor a login there.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace sfpga {

struct BoardReadings {
  // As of the last probe. Whole numbers of thousandths, since our formats have no fractions.
  std::optional<std::int64_t> temperature_mc = {};
  std::optional<std::int64_t> power_mw = {};
  // Since sfpgad started.
  std::uint64_t loads = 0;
  std::uint64_t skipped_loads = 0;
  std::uint64_t failed_loads = 0;
  std::uint64_t load_ms = 0;  // Of those that failed too.
  std::uint64_t failed_cleanings = 0;
  std::uint64_t faults = 0;

  bool operator==(const BoardReadings &) const = default;
};

using ReadingsByBoard = std::map<std::string, BoardReadings>;

struct Readings {
  std::int64_t time = 0;  // 0 while there are none.
  ReadingsByBoard boards = {};
  ReadingsByBoard pool_boards = {};  // What this node has seen of them, and done to them.

  bool operator==(const Readings &) const = default;
};

}  // namespace sfpga
