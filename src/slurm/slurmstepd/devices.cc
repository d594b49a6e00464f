// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmstepd/devices.h"

#include "slurm/guard.h"
#include "slurm/hooks/bare_step.h"
#include "slurm/node_setup.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {
namespace {

void append_devices(list_t *list, std::size_t bit, const DeviceNodes &files) {
  for (const DeviceNode &file : files)
    append_device(list, bit, file.path.c_str(), file.major_number, file.minor_number);
}

bool are_units_withheld = false;

// Each step reads plugstack.conf anew. Without the SPANK plugin nothing has cleaned or claimed its
// units, so it gets none.
bool lacks_spank() { return !is_loaded(Sibling::spank); }
bool may_have_units() { return !are_units_withheld && !lacks_spank(); }

DeviceNodes &own_slot_devices() {
  static auto *const devices = new DeviceNodes;  // They outlive the daemon's threads.
  return *devices;
}

DeviceNodes others_slot_devices() {
  DeviceNodes devices;
  for (const std::string &path : node_setup().slot_devices) {
    if (const auto device = existing_device_node(path)) devices.push_back(*device);
  }
  return without_numbers_of(devices, own_slot_devices());
}

}  // namespace

void withhold_units() { are_units_withheld = true; }

void allow_slots(const SlotGrant &grant) {
  for (const Slot &slot : grant.slots) {
    for (const std::string &path : slot.devices) {
      if (const auto device = existing_device_node(path)) own_slot_devices().push_back(*device);
    }
  }
}

list_t *unit_devices() {
  if (node_setup().is_plain) return plain_devices();
  static list_t *const devices = [] {
    list_t *list = new_device_list();
    const NodeSetup &setup = node_setup();
    if (!may_have_units()) {
      if (lacks_spank() && !setup.unit_of_bit.empty())
        log_error("spank_fpga.so is gone from plugstack.conf, so this step can open no FPGA");
      return list;
    }
    for (std::size_t bit = 0; bit < setup.unit_of_bit.size(); ++bit) {
      const Unit &unit = setup.unit_of_bit[bit];
      append_devices(list, bit, setup.inventory.at(unit.board).of_part(unit.part));
    }
    return list;
  }();
  return devices;
}

Bits bits_last_allowed(const Bits &bits) {
  Bits allowed = bits;
  for (const gres_device_t *device : items_of<gres_device_t>(unit_devices())) {
    if (device->alloc == 0) std::erase(allowed, static_cast<std::size_t>(device->index));
  }
  return allowed;
}

list_t *management_devices() {
  static list_t *const devices = [] {
    list_t *list = new_device_list();
    const NodeSetup &setup = node_setup();
    for (std::size_t board = 0; board < setup.inventory.size(); ++board) {
      const bool is_offered = may_have_units() && contains(setup.unit_of_bit, board, &Unit::board);
      append_devices(list, 0,
                     is_offered ? setup.inventory[board].management : setup.inventory[board].all());
    }
    append_devices(list, 0, others_slot_devices());
    return list;
  }();
  return devices;
}

}  // namespace sfpga::slurm
