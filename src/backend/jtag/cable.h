// SPDX-License-Identifier: GPL-2.0-or-later
// One board's USB cable as sysfs shows it, and how openFPGALoader is told of it.
#pragma once

#include "backend/backend.h"
#include "backend/jtag/jtag.h"

namespace sfpga::jtag {

struct UsbCable {
  Path dir;  // This is its folder in bus/usb/devices.
  BoardDevices devices;
  Strings options;

  const DeviceNode &node() const { return devices.whole.front(); }
};

Result<UsbCable> find_cable(const BoardContext &board);

// Tells whether JTAG and the console take turns on the cable's only channel.
bool shares_its_console(const Path &device);

// Gives the cable's channels back to their serial driver, from which a loader takes them.
void return_channels(const Path &device);

}  // namespace sfpga::jtag
