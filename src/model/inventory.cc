// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/inventory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <functional>

#include "model/json.h"

namespace sfpga {
namespace {

constexpr unsigned inventory_version = 1;

std::string first_value_in(const std::string &attribute) {
  const std::string text = read_file(attribute).value_or("");
  return trimmed(text.substr(0, text.find('\0')));
}

}  // namespace

DeviceNodes BoardDevices::of_part(Part part) const {
  DeviceNodes devices = on_card(part);
  if (part == whole_board) append(devices, extra.nodes);
  if (part == whole_board) append(devices, for_runtime);
  for (const auto &[owner, of_ports] : ports) {
    if (part == whole_board || part == owner) append(devices, of_ports);
  }
  return devices;
}

DeviceNodes BoardDevices::on_card(Part part) const {
  DeviceNodes devices = part == whole_board ? whole : DeviceNodes{};
  for (std::size_t region = 0; region < regions.size(); ++region) {
    if (parts_overlap(part, static_cast<Part>(region))) append(devices, regions[region]);
  }
  return devices;
}

DeviceNodes BoardDevices::all() const {
  DeviceNodes devices = of_part(whole_board);
  append(devices, management);
  return devices;
}

DeviceNodes BoardDevices::still_of_part(Part part) const {
  DeviceNodes devices = of_part(part);
  if (is_offline) std::erase_if(devices, std::not_fn(has_its_numbers));
  return devices;
}

bool has_its_numbers(const DeviceNode &device) {
  if (device.inode != 0) return existing_file(device.path) == device;
  if (device.source.empty()) {
    const auto now = existing_device_node(device.path);
    return now && has_same_numbers(*now, device);
  }
  return first_value_in(device.source) ==
         fmt::format("{}:{}", device.major_number, device.minor_number);
}

bool leads_to_any(const Path &link, const DeviceNodes &devices) {
  struct statx status {};
  if (statx(AT_FDCWD, link.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) != 0)
    return false;
  const bool is_device = S_ISCHR(status.stx_mode);
  return std::ranges::any_of(devices, [&](const DeviceNode &device) {
    const std::pair numbers(device.major_number, device.minor_number);
    if (device.inode == 0)
      return is_device && numbers == std::pair(status.stx_rdev_major, status.stx_rdev_minor);
    return device.inode == status.stx_ino &&
           numbers == std::pair(status.stx_dev_major, status.stx_dev_minor);
  });
}

Strings paths_of(const DeviceNodes &devices) { return transformed(devices, &DeviceNode::path); }

Result<DeviceNode> existing_device_node(const Path &path) {
  std::error_code missing;
  const Path real = std::filesystem::canonical(path, missing);
  struct stat status {};
  if (stat(real.c_str(), &status) != 0 || !S_ISCHR(status.st_mode)) {
    return fail("{} is not a character device", quote(path.native()));
  }
  return DeviceNode{real, major(status.st_rdev), minor(status.st_rdev), 0600, ""};
}

Result<DeviceNode> existing_file(const Path &path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return fail("{} is not a regular file", quote(path.native()));
  return DeviceNode{path, major(status.st_dev), minor(status.st_dev), 0600, "", status.st_ino};
}

bool has_same_numbers(const DeviceNode &left, const DeviceNode &right) {
  return left.major_number == right.major_number && left.minor_number == right.minor_number;
}

DeviceNodes without_numbers_of(const DeviceNodes &devices, const DeviceNodes &others) {
  return filtered(devices, [&others](const DeviceNode &device) {
    return std::ranges::none_of(others, std::bind_front(has_same_numbers, device));
  });
}

DeviceNodes all_devices(const Inventory &inventory) {
  return flattened(inventory, &BoardDevices::all);
}

DeviceNodes exclusive_devices(const Inventory &inventory, std::size_t board, Part part) {
  const BoardDevices &own = inventory.at(board);
  if (!own.error.empty() && !own.is_offline)
    return part == whole_board ? own.extra.nodes : DeviceNodes{};
  DeviceNodes others;
  for (const BoardDevices &other : inventory) {
    if (&other != &own) append(others, other.all());
  }
  for (Part region = 0; region < static_cast<Part>(own.regions.size()); ++region) {
    if (!parts_overlap(region, part)) append(others, own.on_card(region));
  }
  DeviceNodes devices = without_numbers_of(own.still_of_part(part), others);
  if (part == whole_board) append(devices, own.files);
  return devices;
}

bool is_current(const Inventory &inventory) {
  return std::ranges::all_of(inventory, [&](const BoardDevices &board) {
    if (board.is_offline) return first_value_in(board.offline_source) != "0";
    if (!board.error.empty()) return true;
    return (board.offline_source.empty() || first_value_in(board.offline_source) == "0") &&
           std::ranges::all_of(board.all(), has_its_numbers) &&
           std::ranges::all_of(board.files, has_its_numbers);
  });
}

BoardDevices with_last_known(const BoardDevices &found, const BoardDevices &known) {
  if (found.error.empty() || found.is_unplugged || known.on_card(whole_board).empty()) return found;
  BoardDevices devices = known;
  for (const DeviceNode &device : found.all()) {
    if (!contains(devices.all(), device)) devices.management.push_back(device);
  }
  devices.error = found.error;
  devices.offline_source = found.offline_source;
  devices.is_offline = found.is_offline;
  return devices;
}

std::string encode_inventory(const Inventory &inventory) {
  return encode_document(inventory_version, inventory);
}

BoardDevices unprobed(const Board &board) {
  BoardDevices devices;
  devices.address = board.address;
  devices.regions.resize(board.model.region_types.size());
  return devices;
}

Inventory unprobed_inventory(const std::vector<Board> &boards) {
  return transformed(boards, unprobed);
}

Result<Inventory> read_inventory(const Path &file, const Inventory &expected) {
  const std::string text = TRY(read_file(file));
  // A starting step reads the file several times, and it seldom changes.
  thread_local std::pair<std::string, Inventory> last;
  if (text.empty() || text != last.first) {
    last.second = TRY(decode_document<Inventory>(file.native(), inventory_version, text));
    last.first = text;
  }
  Inventory inventory = last.second;
  const auto same_board = [](const BoardDevices &left, const BoardDevices &right) {
    return left.address == right.address && left.regions.size() == right.regions.size();
  };
  if (!std::ranges::equal(inventory, expected, same_board)) {
    return fail("sfpgad has other boards than fpga.yaml has now; restart it");
  }
  return inventory;
}

}  // namespace sfpga
