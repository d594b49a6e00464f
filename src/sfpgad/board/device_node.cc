// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/device_node.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>

#include "confine/closed_devices.h"
#include "sfpgad/hardware/acl.h"
#include "sfpgad/log.h"
#include "util/file.h"

namespace sfpga {
namespace {

// The value is "LENDER UID". Only root can set it, and it goes with the device node.
constexpr const char *loan_attribute = "trusted.slurm-fpga.lent";

std::string loan_of(const DeviceNode &node) {
  std::array<char, 512> text{};
  const ssize_t size = lgetxattr(node.path.c_str(), loan_attribute, text.data(), text.size());
  return {text.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

bool is_roots_alone(const DeviceNode &node) {
  struct stat status {};
  return lstat(node.path.c_str(), &status) == 0 && status.st_mode == (S_IFCHR | 0600) &&
         status.st_uid == 0 && status.st_rdev == makedev(node.major_number, node.minor_number);
}

}  // namespace

Status ensure_device_node(const DeviceNode &node) {
  const dev_t number = makedev(node.major_number, node.minor_number);
  struct stat status {};
  if (stat(node.path.c_str(), &status) == 0 && S_ISCHR(status.st_mode) &&
      status.st_rdev == number) {
    return {};
  }
  TRY(make_directories(Path(node.path).parent_path(), 0755));
  const std::string draft = node.path + ".new";
  unlink(draft.c_str());
  if (mknod(draft.c_str(), S_IFCHR, number) != 0 || chmod(draft.c_str(), node.mode) != 0 ||
      rename(draft.c_str(), node.path.c_str()) != 0) {
    return fail_errno("cannot create the device node {}", node.path);
  }
  log_line("created {} ({}:{})", node.path, node.major_number, node.minor_number);
  return {};
}

Status seal_device_node(const DeviceNode &node) {
  const mode_t mode = mode_of_device(node.path).value_or(0);
  if (mode == 0 || mode == 0600 || !loan_of(node).empty()) return {};
  if (chmod(node.path.c_str(), 0600) != 0 || chown(node.path.c_str(), 0, 0) != 0) {
    return fail_errno("cannot close {}", node.path);
  }
  return {};
}

Status lend_device_node(const DeviceNode &node, const std::string &lender,
                        std::optional<uid_t> user, const std::function<Status()> &may_lend) {
  const std::string wanted = user ? fmt::format("{} {}", lender, *user) : "";
  const std::string loan = loan_of(node);
  const mode_t mode = mode_of_device(node.path).value_or(0);
  if (mode == 0) return {};  // A change of the ACL would open a closed device.
  // udev may have set another mode since, which changes what the ACL allows.
  if (loan == wanted && (!user || mode == 0660)) return {};
  if (loan.starts_with(lender + " ")) {
    TRY(set_acl(node.path, "u::rw-,g::---,o::---"));
    lremovexattr(node.path.c_str(), loan_attribute);
  }
  if (!user || !is_roots_alone(node) || !has_its_numbers(node)) return {};
  TRY(may_lend());
  if (lsetxattr(node.path.c_str(), loan_attribute, wanted.data(), wanted.size(), 0) != 0)
    return fail_errno("cannot mark {} as lent", node.path);
  return set_acl(node.path, fmt::format("u::rw-,u:{}:rw-,g::---,m::rw-,o::---", *user));
}

Status keep_folder_of(const DeviceNode &node) {
  return make_directories(Path(node.path).parent_path() / ".slurm-fpga", 0755);
}

Status give_file(const DeviceNode &file, uid_t user) {
  const char *path = file.path.c_str();
  struct stat status {};
  if (lstat(path, &status) != 0 || status.st_ino != file.inode ||
      (status.st_uid == user && status.st_mode == (S_IFREG | 0600)))
    return {};
  // Its last user can change its mode for as long as it is theirs.
  if (lchown(path, 0, 0) == 0 && chmod(path, 0600) == 0 && lchown(path, user, 0) == 0) return {};
  return fail_errno("cannot give {} to uid {}", file.path, user);
}

}  // namespace sfpga
