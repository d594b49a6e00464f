// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the cables and consoles that go with a board, whatever its back end. It only reads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/inventory.h"

namespace sfpga {

// Resolves fpga.yaml's `extra_devices`. A missing one is no failure, since cables get unplugged.
ExtraDevices find_extra_devices(const HostDirs &host, const Strings &entries);

// A device by which a board can be loaded behind our back.
struct Cable {
  std::string entry;  // Its name as `extra_devices` would have it.
  std::string description;
};

// Gives this host's cables whose device is not among `known`.
std::vector<Cable> find_other_cables(const HostDirs &host, const DeviceNodes &known);

// A load by JTAG takes a card off its link without warning, and some hosts reboot on the fatal
// error that the port above it then reports. This gives that port's address, or nothing if it is
// silent.
std::optional<std::string> port_reporting_fatal_errors(const HostDirs &host,
                                                       const std::string &address);

}  // namespace sfpga
