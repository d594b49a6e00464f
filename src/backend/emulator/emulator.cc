// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/emulator/emulator.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace sfpga {
namespace {

std::string first_line(const std::string &text) { return text.substr(0, text.find('\n')); }

}  // namespace

Result<BoardDevices> Emulator::devices() {
  BoardDevices found;
  found.whole = {TRY(device(part_dir(whole_board), board_.name))};
  found.management = {TRY(device(function_dir("mgmt"), board_.name + "mgmt"))};
  for (Part region = 0; region < region_count(board_); ++region) {
    found.regions.push_back({TRY(device(part_dir(region), unit_name(board_, region)))});
  }
  return found;
}

Status Emulator::load(Part part, int file, const std::string &label) {
  char first_byte = 0;
  if (pread(file, &first_byte, 1, 0) != 1) return fail("the emulated board got no data");
  // Like real hardware, it is changed as soon as a load begins, whether or not that ends well.
  TRY(replace_file(part_dir(part) / "design", label + "\n", 0644, Durability::until_reboot));
  std::this_thread::sleep_for(std::chrono::milliseconds(board_.model.emulator.load_ms));
  while (fault(part) == "hang") std::this_thread::sleep_for(std::chrono::milliseconds(50));
  if (fault(part) == "load-error") return fail("the emulated board reported a CRC error");
  return log_event(part, "load " + label);
}

Status Emulator::blank(Part part) {
  for (const Path &dir : covered_dirs(part)) {
    if (unlink((dir / "design").c_str()) != 0 && errno != ENOENT) {
      return fail_errno("cannot blank {}", dir.native());
    }
  }
  return log_event(part, "blank");
}

// There is no logic to reset, and card memory survives it.
Status Emulator::reset(Part part) { return log_event(part, "reset"); }

Status Emulator::scrub(Part part) {
  if (fault(part) == "wipe-error") return fail("the emulated board's memory does not answer");
  for (const Path &dir : covered_dirs(part)) {
    constexpr off_t memory_size = off_t{1} << 20;
    const FileDescriptor memory = TRY(open_file(dir / "memory", O_WRONLY | O_TRUNC | O_NOFOLLOW));
    if (ftruncate(memory.get(), memory_size) != 0)
      return fail_errno("cannot scrub {}", dir.native());
  }
  return log_event(part, "scrub");
}

Path Emulator::function_dir(const std::string &function) const {
  return Path(board_.model.emulator.hardware_dir) / node_ / board_.address / function;
}

Path Emulator::part_dir(Part part) const {
  return function_dir(part == whole_board ? "board" : fmt::format("region{}", part));
}

Result<DeviceNode> Emulator::device(const Path &dir, const std::string &name) const {
  const std::string text = first_line(TRY(read_file(dir / "dev")));
  const Strings fields = split(text, ":");
  const auto major_number = fields.size() == 2 ? parse_unsigned(fields[0]) : std::nullopt;
  const auto minor_number = fields.size() == 2 ? parse_unsigned(fields[1]) : std::nullopt;
  if (!major_number || !minor_number) {
    return fail("{} holds {}, not MAJOR:MINOR", (dir / "dev").native(), quote(text));
  }
  // Open to all, management included, as some vendors' drivers leave theirs: only the device
  // cgroup keeps jobs out.
  return DeviceNode{Path(board_.model.emulator.device_dir) / node_ / name,
                    static_cast<std::uint32_t>(*major_number),
                    static_cast<std::uint32_t>(*minor_number), 0666};
}

std::vector<Path> Emulator::covered_dirs(Part part) const {
  std::vector<Path> dirs{part_dir(part)};
  for (Part region = 0; part == whole_board && region < region_count(board_); ++region) {
    dirs.push_back(part_dir(region));
  }
  return dirs;
}

// A fault of the board is a fault of each of its regions.
std::string Emulator::fault(Part part) const {
  const auto own = read_file(part_dir(part) / "fault");
  return first_line(own ? *own : read_file(part_dir(whole_board) / "fault").value_or(""));
}

Status Emulator::log_event(Part part, const std::string &event) const {
  const Path path = Path(board_.model.emulator.hardware_dir) / "events.log";
  const FileDescriptor log = TRY(open_file(path, O_WRONLY | O_APPEND | O_CREAT, 0644));
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return write_all(log.get(), fmt::format("{:.6f} {} {} {}\n", now.count(), node_,
                                          unit_name(board_, part), event));
}

}  // namespace sfpga
