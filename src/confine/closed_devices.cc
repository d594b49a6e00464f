// SPDX-License-Identifier: GPL-2.0-or-later
#include "confine/closed_devices.h"

#include <linux/major.h>
#include <sys/stat.h>
#include <sys/xattr.h>

namespace sfpga {
namespace {

constexpr const char *mode_attribute = "trusted.slurm-fpga.mode";

}  // namespace

std::optional<mode_t> mode_of_device(const std::string &path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISCHR(status.st_mode)) return std::nullopt;
  return status.st_mode & ACCESSPERMS;
}

bool is_common_device(const DeviceNode &device) {
  return device.inode == 0 &&
         (device.major_number == MEM_MAJOR || device.major_number == TTYAUX_MAJOR);
}

Status close_devices(const DeviceNodes &devices) {
  for (const DeviceNode &device : devices) {
    const mode_t mode = mode_of_device(device.path).value_or(0);
    if (mode == 0) continue;
    lsetxattr(device.path.c_str(), mode_attribute, &mode, sizeof mode, 0);
    if (chmod(device.path.c_str(), 0) != 0) return fail_errno("cannot close {}", device.path);
  }
  return {};
}

Status reopen_devices(const DeviceNodes &devices) {
  for (const DeviceNode &device : devices) {
    if (mode_of_device(device.path) != mode_t{0}) continue;
    mode_t mode = 0;
    if (lgetxattr(device.path.c_str(), mode_attribute, &mode, sizeof mode) != sizeof mode)
      mode = device.mode;
    if (chmod(device.path.c_str(), mode) != 0) return fail_errno("cannot reopen {}", device.path);
    lremovexattr(device.path.c_str(), mode_attribute);
  }
  return {};
}

}  // namespace sfpga
