// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/dfl/card.h"

#include <array>

#include "backend/sysfs.h"

namespace sfpga::dfl {
namespace {

// Gives the devices of an accelerator that is a PCI function of its own, bound to vfio-pci.
Result<DeviceNodes> vfio_devices(const HostDirs &host, const Path &function) {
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

Result<DeviceNodes> feature_devices(const Path &owner, const HostDirs &host) {
  DeviceNodes nodes;
  for (const Path &feature : expand_glob(owner, "dfl*"))
    append(nodes, TRY(sysfs::device_nodes_under(feature, host.dev)));
  return nodes;
}

Failure lacks_module(std::string_view name) { return fail("the module {} is not loaded", name); }

// Each of these devices exists without its module too, so this looks for what the module adds.
Status check_modules(const Card &card) {
  const std::initializer_list<std::array<const char *, 3>> devices = {
      {"dfl-fme-mgr.*", "fpga_manager", "dfl-fme-mgr"},
      {"dfl-fme-bridge.*", "fpga_bridge", "dfl-fme-br"},
      {"dfl-fme-region.*", "fpga_region", "dfl-fme-region"}};
  if (!path_exists(card.fme / "ports_num")) return lacks_module("dfl-fme");
  for (const auto &[pattern, added, module] : devices) {
    for (const Path &device : expand_glob(card.fme, pattern)) {
      if (!path_exists(device / added)) return lacks_module(module);
    }
  }
  return {};
}

// Fails if the card's registers cannot be read, so that not even its ports have ids.
Status check_answers(const Card &card, const std::vector<Path> &functions) {
  if (sysfs::find_number(card.fme / "bitstream_id") == UINT64_MAX)
    return fail("it reads as all ones, so it has lost its link or its configuration");
  for (const Path &function : functions) {
    for (const Path &dir : port_folders(function)) {
      if (!path_exists(dir / "id")) return lacks_module("dfl-afu");
    }
  }
  return {};
}

}  // namespace

Path engine_folder(const Path &function) {
  return sysfs::first_match(function, "fpga_region/region*/dfl-fme.*");
}

std::vector<Path> port_folders(const Path &function) {
  return expand_glob(function, "fpga_region/region*/dfl-port.*");
}

Result<Card> read_card(const HostDirs &host, const std::string &address) {
  const Path function = TRY(sysfs::pci_function(host, address));
  Card card;
  card.fme = engine_folder(function);
  if (card.fme.empty()) {
    if (!is_folder(Path(host.sysfs) / "bus/pci/drivers/dfl-pci")) return lacks_module("dfl-pci");
    if (!sysfs::has_driver(host, function, "dfl-pci")) return fail("dfl-pci is not bound to it");
    return fail("it has no DFL management engine");
  }
  card.fme_device = TRY(sysfs::device_node(card.fme, host.dev, card.fme.filename()));
  card.other_functions = sysfs::related_functions(host, function);

  std::vector<Path> functions = card.other_functions;
  functions.push_back(function);
  card.error = error_of(check_answers(card, functions));
  for (const Path &owner : functions) {
    for (const Path &dir : port_folders(owner)) {
      // A card that does not answer must still have its devices known, so that they stay denied.
      const std::uint64_t id =
          card.error.empty() ? TRY(sysfs::read_number(dir / "id")) : card.ports.size();
      const DeviceNode node = TRY(sysfs::device_node(dir, host.dev, dir.filename()));
      const Port port{dir, node, owner.filename()};
      if (id >= most_regions || !card.ports.emplace(static_cast<Part>(id), port).second) {
        return fail("{} has the id {}, which is taken or too high", dir.native(), id);
      }
    }
  }
  return card;
}

Result<BoardDevices> read_devices(const Card &card, const Board &board) {
  const HostDirs &host = board.model.host;
  BoardDevices devices = unprobed(board);
  // oneAPI's runtime loads the card through the engine, and sets the user clock, which hangs below
  // a port. Flash and the board controller hang below the engine.
  DeviceNodes &for_loading =
      board.model.can.owners_can_load ? devices.for_runtime : devices.management;
  for_loading.push_back(card.fme_device);
  append(devices.management, TRY(feature_devices(card.fme, host)));
  for (const auto &[id, port] : card.ports) {
    append(for_loading, TRY(feature_devices(port.dir, host)));
    const auto index = static_cast<std::size_t>(id);
    (index < devices.regions.size() ? devices.regions[index] : devices.whole).push_back(port.node);
  }
  // Nothing tells which of several ports a function belongs to.
  const bool is_one_region = card.ports.size() == 1 && devices.regions.size() == 1;
  for (const Path &function : card.other_functions) {
    append(is_one_region ? devices.regions[0] : devices.whole, TRY(vfio_devices(host, function)));
  }
  return devices;
}

Status read_shell(const Card &card, ShellFacts &shell) {
  if (!card.error.empty()) return fail("{}", card.error);
  TRY(check_modules(card));
  const Path compat_id =
      sysfs::first_match(card.fme, "dfl-fme-region.*/fpga_region/region*/compat_id");
  if (compat_id.empty()) return fail("its shell has no region that can be loaded");
  shell.names = {TRY(sysfs::read_uuid(compat_id))};
  return {};
}

Status check_suits(const Card &card, const Model &model) {
  const auto ports = static_cast<Part>(TRY(sysfs::read_number(card.fme / "ports_num")) % 256);
  if (region_count(model) != 0 && region_count(model) != ports) {
    return fail("it has {}, and its model has {}", counted(static_cast<unsigned>(ports), "port"),
                counted(model.region_types.size(), "region"));
  }
  for (Part id = 0; id < std::max(ports, 1); ++id) {
    if (!card.ports.contains(id)) {
      return fail("port {} has no device; if it is a virtual function, bind that to dfl-pci", id);
    }
  }
  if (model.scrub == scrub_by_driver) TRY(memory_clear_files(card));
  return {};
}

// A site releases a port for a virtual function, which must then be bound. No OFS card needs that.
bool has_lost_a_port(const Card &card, const Model &model) {
  const auto may_get_a_port = [](const Path &function) {
    return sysfs::pci_id(function) != "8086:bccf" && sysfs::pci_id(function) != "8086:bcce" &&
           port_folders(function).empty();
  };
  return model.can.owners_can_load && card.error.empty() &&
         card.ports.size() < sysfs::find_number(card.fme / "ports_num").value_or(0) % 256 &&
         std::ranges::none_of(card.other_functions, may_get_a_port);
}

bool has_memory_without_driver(const Card &card) {
  constexpr std::uint64_t memory_feature = 9;
  return std::ranges::any_of(expand_glob(card.fme, "dfl_dev.*"), [&](const Path &feature) {
    return sysfs::find_number(feature / "feature_id") == memory_feature &&
           !path_exists(feature / "driver") && expand_glob(feature, "inf*").empty();
  });
}

Result<std::vector<Path>> memory_clear_files(const Card &card) {
  if (has_memory_without_driver(card)) return lacks_module("dfl-emif");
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
