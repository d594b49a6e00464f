// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel's filter on FPGA devices. It closes them to all users on the node but root, and opens
// a unit's or a slot's again for the user whose job has it, once it is clean.
//
// A step's cgroup cannot do that for a login. Nor can a device node's mode for another device node
// with the same numbers, such as an earlier job's private one. slurmd installs the filter.
#pragma once

#include <set>

#include "model/inventory.h"

namespace sfpga {

struct DeviceRule {
  std::uint32_t major_number = 0;
  std::uint32_t minor_number = 0;
  std::uint32_t uid = 0;  // 0 closes the device, and any other opens it again for that user.

  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 that the compiler compares with is no pointer.
  auto operator<=>(const DeviceRule &) const = default;
};

using DeviceRules = std::set<DeviceRule>;

// Leaves out the devices that every process needs.
DeviceRules rules_for(const DeviceNodes &devices, std::uint32_t uid = 0);

// Each of these has its own rules for each node, and the filter applies them all.
enum class RuleSource { boards, declared_slots, slot_users };

// Fails if this host could not have the filter.
Status try_out_device_filter();
// Installs the filter, or renews it with nothing let through meanwhile.
Status install_device_filter(const std::string &node);
// Drops the node's rules, and the filter too unless another node on this host has it.
Status remove_device_filter(const std::string &node);

// Replaces that source's rules. It does nothing for a node without the filter.
Status set_device_rules(const std::string &node, RuleSource source, const DeviceRules &rules);

}  // namespace sfpga
