// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the cables and consoles that go with a board, whatever its back end. It only reads.
#include "backend/discovery.h"
#include "backend/usb.h"

#include <linux/pci_regs.h>

#include "backend/sysfs.h"

namespace sfpga {
namespace {

Result<DeviceNodes> device_nodes_named(const HostDirs &host, const std::string &entry) {
  if (entry.starts_with('/')) {
    DeviceNodes nodes;
    for (const Path &path : expand_glob("/", entry))
      nodes.push_back(TRY(existing_device_node(path)));
    if (nodes.empty()) return fail("it is not there");
    return nodes;
  }
  // The cable's own device node comes with those of its serial ports.
  return sysfs::device_nodes_under(TRY(usb::device_named(host, entry)), host.dev);
}

// Only root can read as far as the capabilities.
bool reports_fatal_errors(const std::string &config) {
  const auto byte = [&config](std::size_t at) -> unsigned {
    return at < config.size() ? static_cast<unsigned char>(config[at]) : 0;
  };
  if ((byte(PCI_COMMAND + 1) << 8U & PCI_COMMAND_SERR) != 0) return true;
  constexpr int most_capabilities = 48;
  unsigned at = byte(PCI_CAPABILITY_LIST);
  for (int count = 0; at != 0 && count < most_capabilities; ++count) {
    if (byte(at) == PCI_CAP_ID_EXP) return (byte(at + PCI_EXP_DEVCTL) & PCI_EXP_DEVCTL_FERE) != 0;
    at = byte(at + PCI_CAP_LIST_NEXT);
  }
  return false;
}

}  // namespace

ExtraDevices find_extra_devices(const HostDirs &host, const Strings &entries) {
  ExtraDevices extra;
  for (const std::string &entry : entries) {
    const Result<DeviceNodes> nodes = within(quote(entry), device_nodes_named(host, entry));
    if (!nodes) extra.missing.push_back(nodes.error().message);
    for (const DeviceNode &node : nodes.value_or(DeviceNodes{})) {
      if (!contains(paths_of(extra.nodes), node.path)) extra.nodes.push_back(node);
    }
  }
  return extra;
}

std::vector<Cable> find_other_cables(const HostDirs &host, const DeviceNodes &known) {
  const Strings known_paths = paths_of(known);
  const auto is_known = [&known_paths](const DeviceNode &node) {
    return contains(known_paths, node.path);
  };
  std::vector<Cable> cables;
  for (const Path &device : usb::devices(host)) {
    if (!usb::is_jtag_cable(device)) continue;
    const DeviceNodes nodes = sysfs::device_nodes_under(device, host.dev).value_or(DeviceNodes{});
    // JTAG goes through the cable's first device. Listing only its console leaves that one open.
    if (!nodes.empty() && !is_known(nodes.front()))
      cables.push_back(
          {usb::name_of(host, device), "the USB cable " + quote(usb::product_of(device))});
  }
  for (const char *pattern : {"*xvc*", "*/*xvc*", "xil_xvc/*"}) {
    for (const Path &path : expand_glob(host.dev, pattern)) {
      const auto node = existing_device_node(path);
      if (node && !is_known(*node)) cables.push_back({printable(path.native()), "a virtual cable"});
    }
  }
  return cables;
}

std::optional<std::string> port_reporting_fatal_errors(const HostDirs &host,
                                                       const std::string &address) {
  const auto function = sysfs::pci_function(host, address);
  if (!function) return std::nullopt;
  std::error_code gone;
  const Path port = std::filesystem::canonical(*function, gone).parent_path();
  if (!reports_fatal_errors(read_regular_file(port / "config").value_or(""))) return std::nullopt;
  return port.filename();
}

}  // namespace sfpga
