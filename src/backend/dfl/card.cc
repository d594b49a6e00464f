// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/dfl/card.h"

#include "backend/sysfs.h"

namespace sfpga::dfl {
namespace {

// Accelerators that are PCI functions of their own, bound to vfio-pci.
Result<DeviceNodes> vfio_nodes(const HostDirs &host, const Path &function) {
  DeviceNodes nodes;
  if (!sysfs::has_driver(host, function, "vfio-pci")) return nodes;
  const std::string group = sysfs::link_name(function / "iommu_group");
  nodes.push_back(
      TRY(sysfs::device_node(Path(host.sysfs) / "class/vfio" / group, host.dev, "vfio/" + group)));
  for (const Path &device : expand_glob(function, "vfio-dev/vfio*/dev")) {
    const Path dir = device.parent_path();
    nodes.push_back(TRY(sysfs::device_node(dir, host.dev, "vfio/devices" / dir.filename())));
  }
  return nodes;
}

// Flash, the board controller and the user clock hang below the engine and the ports.
Result<DeviceNodes> management_nodes(const Card &card, const HostDirs &host) {
  DeviceNodes nodes{card.fme_node};
  std::vector<Path> owners{card.fme};
  for (const auto &[id, port] : card.ports) owners.push_back(port.dir);
  for (const Path &owner : owners) {
    for (const Path &feature : expand_glob(owner, "dfl*")) {
      append(nodes, TRY(sysfs::device_nodes_under(feature, host.dev)));
    }
  }
  return nodes;
}

Result<BoardDevices> read_devices(const Card &card, const Board &board) {
  const HostDirs &host = board.model.host;
  BoardDevices devices = unprobed(board);
  devices.management = TRY(management_nodes(card, host));
  for (const auto &[id, port] : card.ports) {
    const auto index = static_cast<std::size_t>(id);
    (index < devices.regions.size() ? devices.regions[index] : devices.whole).push_back(port.node);
  }
  // Nothing tells which of several ports a function belongs to.
  const bool is_one_region = card.ports.size() == 1 && devices.regions.size() == 1;
  for (const Path &function : card.other_functions) {
    append(is_one_region ? devices.regions[0] : devices.whole, TRY(vfio_nodes(host, function)));
  }
  return devices;
}

void read_health(const Card &card, BoardState &state) {
  if (const auto errors = sysfs::find_number(card.fme / "errors/catfatal_errors"); errors > 0U) {
    state.faults.push_back(
        {whole_board, fmt::format("it reports the fatal errors {:#x}", *errors)});
  }
  for (const Path &flag : expand_glob(card.fme, "dfl_dev.*/inf*_cal_fail")) {
    if (sysfs::find_number(flag).value_or(0) == 0) continue;
    state.faults.push_back({whole_board, "its memory reports " + flag.filename().native()});
  }
  for (const auto &[id, port] : card.ports) {
    constexpr std::uint64_t fully_throttled = 6;
    if (sysfs::find_number(port.dir / "power_state") != fully_throttled) continue;
    state.faults.push_back({id, fmt::format("port {} is stopped for heat or power", id)});
  }
  // The engine's own sensors, or else the board controller's, which are several levels down.
  for (const char *level : {"", "*/*/", "dfl*/*/spi_master/*/*/*/", "dfl*/spi_master/*/*/*/"}) {
    const auto read = [&](const char *name) {
      return sysfs::find_number(
          sysfs::first_match(card.fme, fmt::format("{}hwmon/*/{}", level, name)));
    };
    if (const auto value = read("temp1_input"); value > 0U) {
      state.sensors.try_emplace(sensor::temperature, static_cast<double>(*value) / 1e3);
    }
    if (const auto value = read("power1_input"); value > 0U) {
      state.sensors.try_emplace(sensor::power, static_cast<double>(*value) / 1e6);
    }
  }
}

Status read_identity(const Card &card, const Board &board, BoardState &state) {
  const Path compat_id =
      sysfs::first_match(card.fme, "dfl-fme-region.*/fpga_region/region*/compat_id");
  if (compat_id.empty()) return fail("its shell has no region that can be loaded");
  state.shell.names = {TRY(sysfs::read_uuid(compat_id))};

  Strings ids;
  for (const auto &[id, port] : card.ports) {
    // Some cards have no such file, and it cannot be read while a port is in reset.
    const auto afu = sysfs::read_uuid(port.dir / "afu_id");
    if (afu && id < region_count(board)) state.loaded[id] = *afu;
    if (afu && !contains(ids, *afu)) ids.push_back(*afu);
  }
  if (!ids.empty()) state.loaded[whole_board] = join(ids);

  const auto ports = static_cast<Part>(TRY(sysfs::read_number(card.fme / "ports_num")) % 256);
  if (region_count(board) != 0 && region_count(board) != ports) {
    return fail("it has {}, and its model has {}", counted(static_cast<unsigned>(ports), "port"),
                counted(board.model.region_types.size(), "region"));
  }
  for (Part id = 0; id < std::max(ports, 1); ++id) {
    if (!card.ports.contains(id)) {
      return fail("port {} has no device; if it is a virtual function, bind that to dfl-pci", id);
    }
  }
  if (board.model.scrub == scrub_by_driver) TRY(memory_clear_files(card));
  return {};
}

}  // namespace

Result<Card> read_card(const HostDirs &host, const std::string &address) {
  const Path function = TRY(sysfs::pci_function(host, address));
  Card card;
  card.fme = sysfs::first_match(function, "fpga_region/region*/dfl-fme.*");
  if (card.fme.empty()) return fail("it has no DFL management engine; is dfl-pci bound to it?");
  card.fme_node = TRY(sysfs::device_node(card.fme, host.dev, card.fme.filename()));
  card.other_functions = sysfs::related_functions(host, function);

  std::vector<Path> functions = card.other_functions;
  functions.push_back(function);
  for (const Path &owner : functions) {
    for (const Path &dir : expand_glob(owner, "fpga_region/region*/dfl-port.*")) {
      const std::uint64_t id = TRY(sysfs::read_number(dir / "id"));
      const Port port{dir, TRY(sysfs::device_node(dir, host.dev, dir.filename())),
                      owner.filename()};
      if (id >= most_regions || !card.ports.emplace(static_cast<Part>(id), port).second) {
        return fail("{} has the id {}, which is taken or too high", dir.native(), id);
      }
    }
  }
  return card;
}

Result<BoardState> read_state(const Card &card, const Board &board) {
  BoardState state;
  state.devices = TRY(read_devices(card, board));
  if (const Status read = read_identity(card, board, state); !read) {
    state.devices.error = read.error().message;
  }
  read_health(card, state);
  return state;
}

Result<std::vector<Path>> memory_clear_files(const Card &card) {
  std::vector<Path> files = expand_glob(card.fme, "dfl_dev.*/inf*_clear");
  if (files.empty() || files.size() < expand_glob(card.fme, "dfl_dev.*/inf*_init_done").size()) {
    return fail(
        "its driver cannot clear its memory; give the model a scrub design, or 'scrub: none'");
  }
  return files;
}

std::string load_status(const Card &card) {
  const Path file = sysfs::first_match(card.fme, "dfl-fme-mgr.*/fpga_manager/fpga*/status");
  return join(split(sysfs::find(file).value_or(""), "\n"), ", ");
}

}  // namespace sfpga::dfl
