// SPDX-License-Identifier: GPL-2.0-or-later
// The device nodes of a node's boards, as sfpgad found them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/board.h"
#include "util/file.h"

namespace sfpga {

// A character device.
struct DeviceNode {
  std::string path;
  std::uint32_t major_number = 0;
  std::uint32_t minor_number = 0;
  std::uint32_t mode = 0666;  // This is used if we have to create the device node.
  std::string source;  // This file in sysfs gave the numbers. If it is empty, `path` itself did.
  // If this is not 0, `path` is a regular file, and the numbers are those of its file system.
  std::uint64_t inode = 0;

  bool operator==(const DeviceNode &) const = default;
};

using DeviceNodes = std::vector<DeviceNode>;

bool has_same_numbers(const DeviceNode &left, const DeviceNode &right);
// Gives those of `devices` whose numbers none of `others` has.
DeviceNodes without_numbers_of(const DeviceNodes &devices, const DeviceNodes &others);
// Checks a link in /proc. It asks no file system, which may be a dead server or a user's own.
bool leads_to_any(const Path &link, const DeviceNodes &devices);
// Tells whether the device's source still gives these numbers.
bool has_its_numbers(const DeviceNode &device);
Strings paths_of(const DeviceNodes &devices);
inline bool is_terminal(const DeviceNode &device) {
  return Path(device.path).filename().native().starts_with("tty");
}
// Describes the device node at `path`, or the one that a link there leads to.
Result<DeviceNode> existing_device_node(const Path &path);

// Describes the regular file at `path`.
Result<DeviceNode> existing_file(const Path &path);

// What a job is told of a board on a JTAG cable.
struct JtagAccess {
  std::string cable;
  std::string console;
  std::string options;  // With these, openFPGALoader finds this board.

  bool operator==(const JtagAccess &) const = default;
};

// Cables and consoles, for the owner of the whole board alone.
struct ExtraDevices {
  DeviceNodes nodes;
  Strings missing;  // Each says why an entry of fpga.yaml has no devices.

  bool operator==(const ExtraDevices &) const = default;
};

struct BoardDevices {
  std::string address;
  DeviceNodes whole;                 // Only the owner of the whole board gets these.
  std::vector<DeviceNodes> regions;  // A region's owner gets its own, and the board's owner all.
  DeviceNodes management;            // No job gets these.
  std::string error;                 // If this is set, the board cannot be used.
  ExtraDevices extra;
  std::map<Part, DeviceNodes> ports;  // Only an emulated board has these: it has no logic.
  // A driver that resets a board can take its devices away, and give their numbers to another. It
  // says so beforehand in this file, which reads 0 otherwise. `error` is set too meanwhile.
  std::string offline_source;
  bool is_offline = false;
  bool is_unplugged = false;  // The kernel has taken its devices back. `error` is set too.
  // A vendor's runtime needs these management devices, so the owner of the whole board gets them.
  DeviceNodes for_runtime = {};
  // No cgroup covers these regular files, such as a PCI function's resource0. They belong to the
  // user who has the whole board, and otherwise to root.
  DeviceNodes files = {};
  JtagAccess jtag = {};

  // Gives what the owner of `part` may open.
  DeviceNodes of_part(Part part) const;
  // Gives of_part() without the extra devices, the runtime's and the ports.
  DeviceNodes on_card(Part part) const;
  DeviceNodes all() const;
  // Gives of_part() without the devices that an offline board has lost already.
  DeviceNodes still_of_part(Part part) const;

  bool operator==(const BoardDevices &) const = default;
};

// An inventory has one entry for each board, in the order of fpga.yaml.
using Inventory = std::vector<BoardDevices>;

// Merges what a probe has found with what was known. A board that cannot be used keeps the devices
// that it had, so that they stay denied to other jobs, and any new ones are for no job.
BoardDevices with_last_known(const BoardDevices &found, const BoardDevices &known);

// Gives an entry for `board` that has no devices yet.
BoardDevices unprobed(const Board &board);
Inventory unprobed_inventory(const std::vector<Board> &boards);
DeviceNodes all_devices(const Inventory &inventory);
// Gives the devices of a part that belong to no other part. Of a board that is lost it gives only
// the extra devices, since the others' numbers may be anyone's by now.
DeviceNodes exclusive_devices(const Inventory &inventory, std::size_t board, Part part);
// Fails if the file was published for other boards than those of `expected`.
Result<Inventory> read_inventory(const Path &file, const Inventory &expected);

// Tells whether each device of each working board still has its numbers, and no board has gone
// offline or come back. It touches no hardware.
bool is_current(const Inventory &inventory);

std::string encode_inventory(const Inventory &inventory);

}  // namespace sfpga
