// SPDX-License-Identifier: GPL-2.0-or-later
// USB devices in sysfs, and which of them are JTAG cables.
#pragma once

#include "model/inventory.h"

namespace sfpga::usb {

// These give folders in bus/usb/devices. A name is usb:SERIAL or usb-port:PORT.
std::vector<Path> devices(const HostDirs &host);
std::vector<Path> devices_named(const HostDirs &host, const std::string &name);
Result<Path> device_named(const HostDirs &host, const std::string &name);

// Gives the name that will last: by its serial if that is its own, or else by its port.
std::string name_of(const HostDirs &host, const Path &device);
// Gives the vendor and product as lsusb writes them: 0403:6010.
std::string id_of(const Path &device);
std::string product_of(const Path &device);
bool is_hub(const Path &device);

// Gives openFPGALoader's name for such a cable, or "".
std::string usual_cable_name(const Path &device);
// Knows the makers of FPGA cables, and the FTDI chips that can speak JTAG, which most boards have.
bool is_jtag_cable(const Path &device);

}  // namespace sfpga::usb
