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

bool is_common_device(const DeviceNode &node) {
  return node.major_number == MEM_MAJOR || node.major_number == TTYAUX_MAJOR;
}

Status close_devices(const DeviceNodes &nodes) {
  for (const DeviceNode &node : nodes) {
    const mode_t mode = mode_of_device(node.path).value_or(0);
    if (mode == 0) continue;
    lsetxattr(node.path.c_str(), mode_attribute, &mode, sizeof mode, 0);
    if (chmod(node.path.c_str(), 0) != 0) return fail_errno("cannot close {}", node.path);
  }
  return {};
}

Status reopen_devices(const DeviceNodes &nodes) {
  for (const DeviceNode &node : nodes) {
    if (mode_of_device(node.path) != mode_t{0}) continue;
    mode_t mode = 0;
    if (lgetxattr(node.path.c_str(), mode_attribute, &mode, sizeof mode) != sizeof mode)
      mode = node.mode;
    if (chmod(node.path.c_str(), mode) != 0) return fail_errno("cannot reopen {}", node.path);
    lremovexattr(node.path.c_str(), mode_attribute);
  }
  return {};
}

}  // namespace sfpga
