// SPDX-License-Identifier: GPL-2.0-or-later
// Reading and writing the kernel's attributes, and finding device nodes through them.
#pragma once

#include <optional>

#include "model/inventory.h"
#include "util/file.h"
#include "util/text.h"

namespace sfpga::sysfs {

// Without the white space around it. Nothing if it is absent or cannot be read.
std::optional<std::string> find(const Path &attribute);
// Decimal, or hex after 0x.
std::optional<std::uint64_t> find_number(const Path &attribute);
// These name the file, and what it held.
Result<std::uint64_t> read_number(const Path &attribute);
Result<std::string> read_uuid(const Path &attribute);
// Whether a read fails with EBUSY.
bool is_busy(const Path &attribute);
// A driver that gives up waiting is a Cause::timeout.
Status write(const Path &attribute, std::string_view value);

// The first match of `pattern` in `folder`, or an empty path.
Path first_match(const Path &folder, const std::string &pattern);
// The last name in what a link leads to, or empty.
std::string link_name(const Path &link);

// The node `name` in `dev_dir`, with the numbers that `device_dir` gives.
Result<DeviceNode> device_node(const Path &device_dir, const Path &dev_dir,
                               const std::string &name);
// Every character device at or below `folder`.
Result<DeviceNodes> device_nodes_under(const Path &folder, const Path &dev_dir);

// Every PCI function's folder, and one by its address.
std::vector<Path> pci_functions(const HostDirs &host);
Result<Path> pci_function(const HostDirs &host, const std::string &address);
bool has_driver(const HostDirs &host, const Path &function, const std::string &driver);
// The other functions of its slot, and their virtual functions.
std::vector<Path> related_functions(const HostDirs &host, const Path &function);
// As lspci writes it: 8086:0b2b.
std::string pci_id(const Path &function);

}  // namespace sfpga::sysfs

namespace sfpga::hwmon {

// The highest `kind` ("temp" or "power") in the folder `device` whose label starts with one of
// `labels`, in degrees Celsius or watts. A sensor that reads 0 is not connected.
std::optional<double> highest(const Path &device, const std::string &kind, const Strings &labels);

// The same for the first of that kind, on a device that has no other.
std::optional<double> first(const Path &device, const std::string &kind);

}  // namespace sfpga::hwmon
