// SPDX-License-Identifier: GPL-2.0-or-later
#include "confine/device_view.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <set>

#include "process/program.h"
#include "protocol/request.h"
#include "records/job_state.h"
#include "records/json.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(DeviceView, agent_dir, job, uid, parts)

namespace {

// This marks each copy's root. Only the real root can set it, so no user can fake a copy.
constexpr const char *view_attribute = "trusted.slurm-fpga.view";
constexpr unsigned view_version = 1;

DeviceNodes own_devices(const DeviceView &view, const Inventory &inventory) {
  DeviceNodes devices;
  for (const auto &[board, part] : view.parts) {
    if (board >= inventory.size()) continue;
    const BoardDevices &of_board = inventory[board];
    // The job's cgroup goes on admitting these numbers, which another board may be about to get.
    if (!of_board.is_offline) {
      append(devices, of_board.of_part(part));
    } else if (part == whole_board) {
      append(devices, of_board.extra.nodes);
    }
  }
  return devices;
}

// A folder comes before those inside it.
std::set<Path> folders_of(const DeviceNodes &devices) {
  std::set<Path> folders;
  for (const DeviceNode &device : devices) folders.insert(Path(device.path).parent_path());
  return folders;
}

Path path_through(const FileDescriptor &folder) {
  return fmt::format("/proc/self/fd/{}", folder.get());
}

Status bind_entry(const Path &source, const Path &copy, bool is_folder) {
  if ((is_folder ? mkdir(copy.c_str(), 0755) : mknod(copy.c_str(), S_IFREG, 0)) != 0 ||
      mount(source.c_str(), copy.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0) {
    return fail_errno("cannot bind {}", copy.native());
  }
  return {};
}

Status make_device(const Path &path, mode_t mode, dev_t number, uid_t owner, gid_t group) {
  if (mknod(path.c_str(), mode & S_IFMT, number) != 0 || chown(path.c_str(), owner, group) != 0 ||
      chmod(path.c_str(), mode & ACCESSPERMS) != 0) {
    return fail_errno("cannot create {}{}", path.native(),
                      errno == EPERM ? ", as with CLONE_NEWUSER in namespace.yaml" : "");
  }
  return {};
}

Status copy_entry(const Path &source, const Path &copy) {
  struct stat status {};
  if (lstat(source.c_str(), &status) != 0) return {};  // The entry has just gone.
  if (S_ISLNK(status.st_mode)) {
    std::error_code gone;
    std::filesystem::copy_symlink(source, copy, gone);
    return {};
  }
  // A mount for each device would be slow. But the cgroup forbids making a device node that it
  // denies, and a new one would lack the ACL or the security label, so those are mounted.
  const bool is_device = S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode);
  if (is_device && listxattr(source.c_str(), nullptr, 0) <= 0 &&
      make_device(copy, status.st_mode, status.st_rdev, status.st_uid, status.st_gid)) {
    return {};
  }
  return bind_entry(source, copy, S_ISDIR(status.st_mode));
}

Status replace_folder(const Path &folder, const DeviceView &view, const Inventory &inventory) {
  const FileDescriptor original = TRY(open_file(folder, O_RDONLY | O_DIRECTORY));
  struct stat status {};
  const std::string tag = encode_document(view_version, view);
  struct statvfs mounted {};
  if (fstat(original.get(), &status) != 0 || fstatvfs(original.get(), &mounted) != 0 ||
      mount("slurm-fpga", folder.c_str(), "tmpfs",
            MS_NOSUID | ((mounted.f_flag & ST_NOEXEC) != 0 ? MS_NOEXEC : 0),
            fmt::format("mode={:o},uid=0,size=1m", status.st_mode & 0755U).c_str()) != 0) {
    return fail_errno("cannot mount a copy of {}", folder.native());
  }
  // In a job's user namespace root can neither set this nor make device nodes. The copy then has
  // the original ones bound into it, and is never refreshed.
  if (setxattr(folder.c_str(), view_attribute, tag.data(), tag.size(), 0) != 0 && errno != EPERM)
    return fail_errno("cannot mark the copy of {}", folder.native());
  const DeviceNodes listed = all_devices(inventory);
  for (const Path &source : list_folder(path_through(original))) {
    const Path copy = folder / source.filename();
    if (contains(listed, copy.native(), &DeviceNode::path)) continue;
    TRY(copy_entry(source, copy));
  }
  for (const DeviceNode &device : own_devices(view, inventory)) {
    const Path copy = device.path;
    if (copy.parent_path() != folder || path_exists(copy)) continue;
    if (make_own_node(copy, device, view.uid)) continue;
    TRY(bind_entry(path_through(original) / copy.filename(), copy, false));
  }
  return {};
}

// The user may have kept a descriptor of the path, through which the device could be opened again.
// An entry that is a bind mount of the original cannot be unlinked, and is left as it is.
void withdraw_device(const Path &entry) {
  const auto device = open_file(entry, O_PATH | O_NOFOLLOW);
  struct stat status {};
  if (!device || unlink(entry.c_str()) != 0 || fstat(device->get(), &status) != 0) return;
  if (S_ISCHR(status.st_mode) && fchownat(device->get(), "", 0, 0, AT_EMPTY_PATH) == 0)
    chmod(path_through(*device).c_str(), 0);
}

// `copy` leads to a task's copy of `folder`.
void update_copy(const Path &copy, const Path &folder, const DeviceNodes &ever_listed,
                 const DeviceNodes &own, uid_t owner) {
  for (const DeviceNode &device : ever_listed) {
    if (Path(device.path).parent_path() != folder) continue;
    const Path entry = copy / Path(device.path).filename();
    const auto wanted = std::ranges::find(own, device.path, &DeviceNode::path);
    struct stat status {};
    if (wanted != own.end() && lstat(entry.c_str(), &status) == 0 &&
        status.st_rdev == makedev(wanted->major_number, wanted->minor_number)) {
      continue;
    }
    withdraw_device(entry);
    if (wanted != own.end()) static_cast<void>(make_own_node(entry, *wanted, owner));
  }
}

Result<DeviceView> view_of(const FileDescriptor &copy) {
  std::string tag(65536, '\0');
  const ssize_t size = fgetxattr(copy.get(), view_attribute, tag.data(), tag.size());
  if (size < 0) return fail("it is no view");
  tag.resize(static_cast<std::size_t>(size));
  return decode_document<DeviceView>("a view", view_version, tag);
}

// A view has a copy of this folder too, which marks it even if the boards have no devices.
Path cover_folder(const Path &agent_dir) { return agent_dir / "cover"; }
constexpr const char *cover_name = "closed";

// The files belong to a user and not to a job, so those of the user's other jobs must be covered.
Status cover_others_files(const Path &cover, const DeviceView &view, const Inventory &inventory) {
  Status all;
  for (std::size_t board = 0; board < inventory.size(); ++board) {
    if (contains(view.parts, std::pair(board, whole_board))) continue;
    for (const DeviceNode &file : filtered(inventory[board].files, has_its_numbers)) {
      if (mount(cover.c_str(), file.path.c_str(), nullptr, MS_BIND, nullptr) != 0 && all)
        all = fail_errno("cannot cover {}", file.path);
    }
  }
  return all;
}

bool has_files(const Inventory &inventory) {
  return std::ranges::any_of(inventory, [](auto &board) { return !board.files.empty(); });
}

// A cover goes with its file, as when a load has the PCI bus scanned again.
Status cover_new_files(const Path &process, const Path &agent_dir, const Inventory &now) {
  const auto copy =
      open_file(process / "root" / cover_folder(agent_dir).relative_path(), O_RDONLY | O_DIRECTORY);
  const auto view = copy.and_then(view_of);
  const auto mounts = open_file(process / "ns/mnt", O_RDONLY);
  if (!view || !mounts) return {};
  return run_in_child([&]() -> Status {
    if (setns(mounts->get(), CLONE_NEWNS) != 0 || fchdir(copy->get()) != 0)
      return fail_errno("cannot enter a view");
    return cover_others_files(cover_name, *view, now);
  });
}

Status refresh_process(const Path &process, const Path &agent_dir, const Inventory &before,
                       const Inventory &now) {
  DeviceNodes ever_listed = all_devices(before);
  append(ever_listed, all_devices(now));
  for (const Path &folder : folders_of(ever_listed)) {
    const auto copy = open_file(process / "root" / folder.relative_path(), O_RDONLY | O_DIRECTORY);
    const auto view = copy.and_then(view_of);
    if (!view || view->agent_dir != agent_dir) continue;
    // A process that has outlived its job gets nothing.
    const auto state = read_job_state(agent_dir, view->job.id);
    const bool is_running = state && state->job == view->job;
    update_copy(path_through(*copy), folder, ever_listed,
                is_running ? own_devices(*view, now) : DeviceNodes{}, view->uid);
  }
  return has_files(now) ? cover_new_files(process, agent_dir, now) : Status{};
}

}  // namespace

Status make_own_node(const Path &copy, const DeviceNode &device, uid_t owner) {
  return make_device(copy, S_IFCHR | 0600, makedev(device.major_number, device.minor_number), owner,
                     0);
}

Status make_file_cover(const Path &agent_dir) {
  TRY(make_directories(cover_folder(agent_dir), 0755));
  TRY(open_file(cover_folder(agent_dir) / cover_name, O_RDONLY | O_CREAT, 0));
  return {};
}

Status enter_own_mounts() {
  // As a slave it still gets what the automounter mounts later.
  if (unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0)
    return {};
  return fail_errno("cannot make a mount namespace");
}

Result<Inventory> enter_device_view(const DeviceView &view, const Inventory &known) {
  const Inventory inventory = published_inventory(view.agent_dir, known);
  if (all_devices(inventory).empty() && !has_files(inventory)) return inventory;
  TRY(enter_own_mounts());
  for (const Path &folder : folders_of(all_devices(inventory))) {
    if (is_folder(folder)) TRY(replace_folder(folder, view, inventory));
  }
  TRY(hide_other_cables(own_devices(view, inventory)));
  if (has_files(inventory)) {
    TRY(replace_folder(cover_folder(view.agent_dir), view, inventory));
    TRY(cover_others_files(cover_folder(view.agent_dir) / cover_name, view, inventory));
  }
  // The agent may have refreshed the views just now, when this task had no copy yet.
  Inventory after = published_inventory(view.agent_dir, known);
  if (after != inventory) TRY(refresh_process("/proc/self", view.agent_dir, inventory, after));
  return after;
}

Status refresh_device_views(const Path &agent_dir, const Inventory &before, const Inventory &now) {
  Status all;
  std::set<Path> seen;
  for (const Path &process : expand_glob("/proc", "[0-9]*")) {
    std::error_code ended;
    if (!seen.insert(std::filesystem::read_symlink(process / "ns/mnt", ended)).second) continue;
    const Status one = refresh_process(process, agent_dir, before, now);
    if (all) all = one;
  }
  return all;
}

}  // namespace sfpga
