// SPDX-License-Identifier: GPL-2.0-or-later
// Gives a task the device nodes and the mounts that are declared for its job's slots.
#include "confine/device_view.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "confine/closed_devices.h"

namespace sfpga {
namespace {

// Only root may choose where the path leads, or a user's link could have root mount or open
// anything.
Status check_only_root_chooses(const Path &path) {
  std::error_code unknown;
  for (const Path &spelling : {path, std::filesystem::weakly_canonical(path, unknown)}) {
    for (Path entry = spelling; entry.has_relative_path(); entry = entry.parent_path()) {
      struct stat folder {};
      struct stat own {};
      if (stat(entry.parent_path().c_str(), &folder) != 0) continue;  // Root will make it.
      const bool is_kept =
          (folder.st_mode & S_ISVTX) != 0 && lstat(entry.c_str(), &own) == 0 && own.st_uid == 0;
      if (folder.st_uid == 0 && ((folder.st_mode & (S_IWGRP | S_IWOTH)) == 0 || is_kept)) continue;
      return fail("{} cannot be given to a job, as others than root can change {}", path.native(),
                  entry.parent_path().native());
    }
  }
  return {};
}

Status bind_over(const Path &source, const Path &target) {
  if (mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr) == 0) return {};
  return fail_errno("cannot mount {} on {}", source.native(), target.native());
}

// A remount drops nosuid, nodev and noexec unless it repeats them.
Status make_read_only(const Path &target) {
  struct statvfs mounted {};
  if (statvfs(target.c_str(), &mounted) != 0)
    return fail_errno("cannot examine {}", target.native());
  unsigned long flags = MS_REMOUNT | MS_BIND | MS_RDONLY;
  if ((mounted.f_flag & ST_NOSUID) != 0) flags |= MS_NOSUID;
  if ((mounted.f_flag & ST_NODEV) != 0) flags |= MS_NODEV;
  if ((mounted.f_flag & ST_NOEXEC) != 0) flags |= MS_NOEXEC;
  if (mount(nullptr, target.c_str(), nullptr, flags, nullptr) == 0) return {};
  return fail_errno("cannot make {} read-only", target.native());
}

Status add_mount(const Mount &wanted) {
  const Path target = wanted.target;
  // The paths are checked once more, since an earlier mount may be on the way now.
  TRY(check_only_root_chooses(wanted.source));
  TRY(check_only_root_chooses(target));
  TRY(make_directories(is_folder(wanted.source) ? target : target.parent_path(), 0755));
  if (!path_exists(target)) TRY(open_file(target, O_WRONLY | O_CREAT | O_NOFOLLOW, 0644));
  TRY(bind_over(wanted.source, target));
  return wanted.is_read_only ? make_read_only(target) : Status{};
}

// The original device node can stay root's. The task finds one of its user's in its place.
Status add_devices(const std::set<std::string> &paths, uid_t user, const Path &scratch) {
  if (mount("slurm-fpga", scratch.c_str(), "tmpfs", MS_NOSUID | MS_NOEXEC, "mode=700,size=4k") != 0)
    return fail_errno("cannot mount on {}", scratch.native());
  std::size_t count = 0;
  for (const std::string &path : paths) {
    TRY(check_only_root_chooses(path));
    const DeviceNode device = TRY(existing_device_node(path));
    const Path own = scratch / std::to_string(count++);
    TRY(within(path, make_own_node(own, device, user)));
    TRY(bind_over(own, path));
  }
  if (umount2(scratch.c_str(), MNT_DETACH) == 0) return {};
  return fail_errno("cannot unmount {}", scratch.native());
}

}  // namespace

Status check_is_present(const Slot &slot) {
  for (const std::string &path : slot.devices) {
    TRY(existing_device_node(path));
    TRY(check_only_root_chooses(path));
  }
  for (const Mount &mount : slot.mounts) {
    TRY(check_only_root_chooses(mount.source));
    TRY(check_only_root_chooses(mount.target));
    if (!path_exists(mount.source))
      return fail("{}, which is to be mounted, is missing", mount.source);
  }
  return {};
}

DeviceNodes devices_of(const std::vector<Slot> &slots) {
  DeviceNodes devices;
  for (const Slot &slot : slots) {
    for (const std::string &path : slot.devices) {
      if (!check_only_root_chooses(path)) continue;
      const auto device = existing_device_node(path);
      if (device && !is_common_device(*device)) devices.push_back(*device);
    }
  }
  return devices;
}

Status enter_slot_view(const SlotGrant &grant, uid_t user, const Path &scratch) {
  std::set<std::string> devices;
  std::map<std::string, Mount> mounts;  // The key is the target, so a folder precedes its contents.
  for (const Slot &slot : grant.slots) {
    devices.insert(slot.devices.begin(), slot.devices.end());
    for (const Mount &one : slot.mounts) mounts.try_emplace(one.target, one);
  }
  if (devices.empty() && mounts.empty()) return {};
  TRY(enter_own_mounts());
  for (const auto &entry : mounts) TRY(add_mount(entry.second));
  return devices.empty() ? Status{} : add_devices(devices, user, scratch);
}

}  // namespace sfpga
