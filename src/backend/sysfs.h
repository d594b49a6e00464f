// SPDX-License-Identifier: GPL-2.0-or-later
// Reading and writing the kernel's attributes, and finding devices and sensors through them.
#pragma once

#include <optional>

#include "model/inventory.h"
#include "util/file.h"
#include "util/text.h"

namespace sfpga::sysfs {

// Gives an attribute's trimmed text, or nothing if it is absent or cannot be read.
std::optional<std::string> find(const Path &attribute);
// Reads a decimal number, or a hex one after 0x.
std::optional<std::uint64_t> find_number(const Path &attribute);
// The errors of these two name the file and its contents.
Result<std::uint64_t> read_number(const Path &attribute);
Result<std::string> read_uuid(const Path &attribute);
// Tells whether a read fails with EBUSY.
bool is_busy(const Path &attribute);
// Fails with Cause::timeout if the driver gives up waiting.
Status write(const Path &attribute, std::string_view value);

// Gives the first match of `pattern` in `folder`, or an empty path.
Path first_match(const Path &folder, const std::string &pattern);
// Gives the last name in a link's target, or "".
std::string link_name(const Path &link);

// Gives the device node `name` in `dev_dir`, with the numbers that `device_dir` shows.
Result<DeviceNode> device_node(const Path &device_dir, const Path &dev_dir,
                               const std::string &name);
// Gives every character device at or below `folder`.
Result<DeviceNodes> device_nodes_under(const Path &folder, const Path &dev_dir);

// These two give the sysfs folders of PCI functions.
std::vector<Path> pci_functions(const HostDirs &host);
Result<Path> pci_function(const HostDirs &host, const std::string &address);
bool has_driver(const HostDirs &host, const Path &function, const std::string &driver);
// Gives the other functions of the same PCI device, and their virtual functions.
std::vector<Path> related_functions(const HostDirs &host, const Path &function);
// Gives the vendor and device as lspci writes them: 8086:0b2b.
std::string pci_id(const Path &function);

}  // namespace sfpga::sysfs

namespace sfpga::hwmon {

// Gives the highest `kind` ("temp" or "power") in the folder `device` whose label starts with one
// of `labels`, in degrees Celsius or watts. A sensor that reads 0 is not connected.
std::optional<double> highest(const Path &device, const std::string &kind, const Strings &labels);

// Gives the first sensor of that kind, for a device that has no other.
std::optional<double> first(const Path &device, const std::string &kind);

}  // namespace sfpga::hwmon
