// SPDX-License-Identifier: GPL-2.0-or-later
// The device nodes of a node's boards, as sfpgad found them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/board.h"
#include "util/file.h"

namespace sfpga {

// A character device.
struct DeviceNode {
  std::string path;
  std::uint32_t major_number = 0;
  std::uint32_t minor_number = 0;
  std::uint32_t mode = 0666;  // For when we have to create it.
  std::string source;  // The file in sysfs that gave its numbers, or empty for the node itself.

  bool operator==(const DeviceNode &) const = default;
};

using DeviceNodes = std::vector<DeviceNode>;

bool has_same_numbers(const DeviceNode &left, const DeviceNode &right);
// For a link in /proc. It asks no file system, which may be a server that is down, or a user's own.
bool leads_to_any(const Path &link, const DeviceNodes &devices);
// Whether its source still gives these numbers.
bool has_its_numbers(const DeviceNode &device);
Strings paths_of(const DeviceNodes &devices);
// The node at `path`, or that a link there leads to.
Result<DeviceNode> existing_device_node(const Path &path);

// Cables and consoles, for the owner of the whole board alone.
struct ExtraDevices {
  DeviceNodes nodes;
  Strings missing;  // Why an entry of fpga.yaml has no nodes.

  bool operator==(const ExtraDevices &) const = default;
};

struct BoardDevices {
  std::string address;
  DeviceNodes whole;                 // For the owner of the whole board alone.
  std::vector<DeviceNodes> regions;  // For each region's owner, and for the board's.
  DeviceNodes management;            // For no job.
  std::string error;                 // Why the board cannot be used.
  ExtraDevices extra;
  std::map<Part, DeviceNodes> ports;  // Of an emulated board, which has no logic to use them.
  // A driver that resets a board can take its nodes away, and give their numbers to another. It
  // says so beforehand in this file, which reads 0 otherwise. `error` is set too meanwhile.
  std::string offline_source;
  bool is_offline = false;

  // What the owner of `part` may open.
  DeviceNodes of_part(Part part) const;
  // The same without the extra ones and the ports.
  DeviceNodes on_card(Part part) const;
  DeviceNodes all() const;
  // Like of_part(), but without those that an offline board has lost already.
  DeviceNodes still_of_part(Part part) const;

  bool operator==(const BoardDevices &) const = default;
};

// One entry for each board, in the order of fpga.yaml.
using Inventory = std::vector<BoardDevices>;

// What a probe has found, after what was known. A board that cannot be used keeps the nodes that it
// had, so that they stay denied to other jobs, and any new ones are for no job.
BoardDevices with_last_known(const BoardDevices &found, const BoardDevices &known);

// An entry for `board` with no devices yet.
BoardDevices unprobed(const Board &board);
Inventory unprobed_inventory(const std::vector<Board> &boards);
DeviceNodes all_devices(const Inventory &inventory);
// Those of a part that belong to no other part. None on a board that is lost: its numbers may be
// anyone's by now.
DeviceNodes exclusive_devices(const Inventory &inventory, std::size_t board, Part part);
// Fails if the file was published for other boards than those of `expected`.
Result<Inventory> read_inventory(const Path &file, const Inventory &expected);

// Whether each node of each board that works still has its numbers, and no board has gone offline
// or come back. It touches no hardware.
bool is_current(const Inventory &inventory);

std::string encode_inventory(const Inventory &inventory);

}  // namespace sfpga
