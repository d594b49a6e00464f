// SPDX-License-Identifier: GPL-2.0-or-later
// Hides cables from libusb, which finds devices by their links in sysfs.
#include <sys/mount.h>
#include <unistd.h>

#include <map>
#include <set>

#include "confine/device_view.h"

namespace sfpga {

Status hide_other_cables(const DeviceNodes &own) {
  const auto vendor_of = [](const Path &device) {
    return read_file(device / "idVendor").value_or("");
  };
  std::set<Path> kept;
  std::set<std::string> vendors;
  for (const DeviceNode &node : own) {
    const Path device = Path(node.source).parent_path();
    if (!device.parent_path().native().ends_with("/bus/usb/devices")) continue;
    kept.insert(device);
    vendors.insert(vendor_of(device));
  }
  if (kept.empty()) return {};

  const Path folder = kept.begin()->parent_path();
  std::map<Path, Path> links;
  for (const Path &entry : list_folder(folder)) {
    const std::string vendor = vendor_of(entry);
    if (!kept.contains(entry) && !vendor.empty() && vendors.contains(vendor)) continue;
    std::error_code gone;
    if (Path target = std::filesystem::read_symlink(entry, gone); !gone) links[entry] = target;
  }
  if (mount("slurm-fpga", folder.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, "mode=755,size=1m") != 0)
    return fail_errno("cannot mount a copy of {}", folder.native());
  for (const auto &[entry, target] : links) {
    if (symlink(target.c_str(), entry.c_str()) != 0)
      return fail_errno("cannot create {}", entry.native());
  }
  return {};
}

}  // namespace sfpga
