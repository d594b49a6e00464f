// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/emulator/emulator.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "backend/discovery.h"
#include "backend/sysfs.h"

namespace sfpga {
namespace {

// A file with this mark stands for a corrupt one that no check can tell from a good one.
bool is_corrupt(const OpenImage &image) {
  constexpr std::string_view mark = "A corrupt bitstream";
  std::string start(mark.size(), '\0');
  return pread(image.file.get(), start.data(), start.size(), 0) > 0 && start == mark;
}

class Emulator : public Backend {
 public:
  using Backend::Backend;

  Result<BoardState> probe() override {
    hang_while(whole_board, "probe-hang");
    TRY(check_answers(whole_board));
    BoardState state;
    state.devices = TRY(find_devices());
    for (const Part part : covered_parts(whole_board, region_count(board()))) {
      state.loaded[part] = sysfs::find(part_dir(part) / "design").value_or("");
      if (part == whole_board) continue;
      if (const Status there = check_answers(part); !there)
        state.faults.push_back({part, there.error().message});
    }
    if (const auto shell = sysfs::find(shell_file())) state.shell.names = {*shell};
    state.sensors[sensor::temperature] = fault(whole_board) == "overheat" ? 110 : 45;
    const auto is_loaded = [](const auto &entry) { return !entry.second.empty(); };
    state.sensors[sensor::power] = std::ranges::any_of(state.loaded, is_loaded) ? 37.5 : 20;
    return state;
  }

  DeviceNodes devices_unprobed(const Strings & /*former*/) const override {
    return find_devices().value_or(BoardDevices{}).all();
  }

  Status load(Part part, const OpenImage &image) override {
    // Like real hardware, the part changes as soon as a load begins, however the load ends.
    TRY(erase(part));
    TRY(replace_file(part_dir(part) / "design", image.label + "\n", 0644,
                     Durability::until_reboot));
    std::this_thread::sleep_for(std::chrono::milliseconds(settings_.load_ms));
    hang_while(part, "hang");
    if (fault(part) == "load-error" || is_corrupt(image))
      return fail("the emulated board reported a CRC error");
    return log_event(part, "load " + image.label);
  }

  // A switch that does not end leaves the board without any shell.
  Status load_shell(const ShellChoice &shell) override {
    TRY(erase(whole_board));
    TRY(replace_file(shell_file(), "none\n", 0644, Durability::until_reboot));
    std::this_thread::sleep_for(std::chrono::milliseconds(settings_.load_ms));
    hang_while(whole_board, "hang");
    if (fault(whole_board) == "load-error") return fail("the emulated board reported a CRC error");
    TRY(replace_file(shell_file(), shell.name + "\n", 0644, Durability::until_reboot));
    return log_event(whole_board, "shell " + shell.name);
  }

  Status blank(Part part) override {
    TRY(erase(part));
    return log_event(part, "blank");
  }

  // There is no logic to reset. The design and the card memory survive a reset.
  Status reset(Part part) override {
    TRY(check_answers(part));
    return log_event(part, "reset");
  }

  Status scrub(Part part) override {
    hang_while(part, "wipe-hang");
    if (fault(part) == "wipe-error") return fail("the emulated board's memory does not answer");
    for (const Part covered : covered_parts(part, region_count(board()))) {
      constexpr off_t memory_size = off_t{1} << 20;
      const Path file = part_dir(covered) / "memory";
      const FileDescriptor memory = TRY(open_file(file, O_WRONLY | O_TRUNC | O_NOFOLLOW));
      if (ftruncate(memory.get(), memory_size) != 0)
        return fail_errno("cannot scrub {}", file.native());
    }
    return log_event(part, "scrub");
  }

 private:
  Path function_dir(const std::string &function) const {
    return Path(settings_.hardware_dir) / context().node / board().address / function;
  }

  Path part_dir(Part part) const {
    return function_dir(part == whole_board ? "board" : fmt::format("region{}", part));
  }

  Path shell_file() const { return part_dir(whole_board) / "shell"; }

  Result<BoardDevices> find_devices() const {
    BoardDevices devices;
    devices.whole = {TRY(device(part_dir(whole_board), board().name))};
    devices.management = {TRY(device(function_dir("mgmt"), board().name + "mgmt"))};
    for (const Part part : covered_parts(whole_board, region_count(board()))) {
      TRY(find_ports(part, devices));
      if (part != whole_board)
        devices.regions.push_back({TRY(device(part_dir(part), unit_name(board(), part)))});
    }
    return devices;
  }

  // A unit's own device is its port 0.
  Status find_ports(Part part, BoardDevices &devices) const {
    const std::string &folder = settings_.port_dir;
    for (const Path &dir :
         folder.empty() ? std::vector<Path>{} : expand_glob(part_dir(part), "p[0-9]*"))
      devices.ports[part].push_back(
          TRY(device_in(folder, dir, unit_name(board(), part) + dir.filename().native())));
    return {};
  }

  Result<DeviceNode> device(const Path &dir, const std::string &name) const {
    return device_in(settings_.device_dir, dir, name);
  }

  Result<DeviceNode> device_in(const Path &folder, const Path &dir, const std::string &name) const {
    DeviceNode node = TRY(sysfs::device_node(dir, folder / context().node, name));
    // Every device is open to all, as some vendors' drivers leave theirs, even those for
    // management. Only the device cgroup keeps jobs out.
    node.mode = 0666;
    return node;
  }

  Status check_answers(Part part) const {
    if (fault(part) != "vanish") return {};
    return fail("the emulated {} is gone", part == whole_board ? "board" : "region");
  }

  void hang_while(Part part, std::string_view kind) const {
    while (fault(part) == kind) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }

  Status erase(Part part) const {
    TRY(check_answers(part));
    for (const Part covered : covered_parts(part, region_count(board()))) {
      TRY(remove_tree(part_dir(covered) / "design"));
    }
    return {};
  }

  // A fault of the board is a fault of each of its regions.
  std::string fault(Part part) const {
    return sysfs::find(part_dir(part) / "fault")
        .value_or(sysfs::find(part_dir(whole_board) / "fault").value_or(""));
  }

  Status log_event(Part part, const std::string &event) const {
    const Path path = Path(settings_.hardware_dir) / "events.log";
    const FileDescriptor log = TRY(open_file(path, O_WRONLY | O_APPEND | O_CREAT, 0644));
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    return write_all(log.get(), fmt::format("{:.6f} {} {} {}\n", now.count(), context().node,
                                            unit_name(board(), part), event));
  }

  const emulator::Settings settings_ = backend_settings<emulator::Settings>(model());
};

}  // namespace

Implementation emulator::implementation() { return {make_as<Emulator>}; }

}  // namespace sfpga
