// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/process_list.h"

#include <dirent.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <set>
#include <thread>

namespace sfpga {
namespace {

std::vector<pid_t> all_pids() {
  std::vector<pid_t> pids;
  const std::unique_ptr<DIR, int (*)(DIR *)> folder(opendir("/proc"), closedir);
  while (const dirent *entry = folder ? readdir(folder.get()) : nullptr) {
    if (const auto pid = parse_unsigned(static_cast<const char *>(entry->d_name)))
      pids.push_back(static_cast<pid_t>(*pid));
  }
  return pids;
}

// Gives the folders that may be `cgroup`, or nothing if its hierarchy is not mounted here.
std::optional<std::vector<Path>> folders_of_cgroup(const std::string &cgroup) {
  const bool is_v1 = contains(split(read_file("/proc/self/cgroup").value_or(""), ":,"), "devices");
  const auto mounts = mounts_of_type(is_v1 ? "cgroup" : "cgroup2");
  for (const auto &[root, mount_point, options] : mounts.value_or(std::vector<MountedTree>{})) {
    if ((is_v1 && !contains(options, "devices")) || !is_folder(mount_point)) continue;
    // A mount that is older than our cgroup namespace has a root of "/..", and no name for ours.
    Path pattern;
    bool is_within = true;
    for (const Path &part : root.relative_path()) {
      pattern /= "*";
      is_within = is_within && part == "..";
    }
    if (!is_within) continue;
    const std::vector<Path> tops =
        pattern.empty() ? std::vector<Path>{mount_point} : expand_glob(mount_point, pattern / "");
    return transformed(tops, [&](const Path &top) { return top / Path(cgroup).relative_path(); });
  }
  return std::nullopt;
}

void add_members(const Path &folder, std::set<pid_t> &pids) {
  const auto listed = read_file(folder / "cgroup.procs");
  for (const std::string &line : split(listed.value_or(""), "\n")) {
    if (const auto pid = parse_unsigned(line).value_or(0)) pids.insert(static_cast<pid_t>(pid));
  }
  std::error_code code;
  for (std::filesystem::directory_iterator entry(folder, code), end; !code && entry != end;
       entry.increment(code)) {
    if (std::error_code gone; entry->is_directory(gone)) add_members(entry->path(), pids);
  }
}

// The kernel refuses to remove a cgroup that has a process or a child.
void remove_if_empty(const Path &cgroup) {
  for (const Path &child : filtered(list_folder(cgroup), is_folder)) remove_if_empty(child);
  rmdir(cgroup.c_str());
}

// Drops the processes all of whose user and group ids are ours. Only of those does the kernel tell
// the limits, once this thread has no capability, and no user namespace has it for an owner. The
// raw calls change the ids of this thread alone, which must end afterwards.
void drop_own_kind(std::vector<pid_t> &pids) {
  constexpr auto unused_id = static_cast<uid_t>(-2);
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (syscall(SYS_setresuid, -1, unused_id, -1) != 0 ||
      syscall(SYS_capset, &header, none.data()) != 0)
    return;
  std::erase_if(pids, [](pid_t pid) {
    rlimit limit{};
    return prlimit(pid, RLIMIT_CORE, nullptr, &limit) == 0;
  });
}

}  // namespace

std::vector<Thread> processes_near(const std::string &cgroup) {
  const auto folders = folders_of_cgroup(cgroup);
  if (!folders) return transformed(all_pids(), Thread::main_of);
  std::set<pid_t> pids;
  for (const Path &folder : *folders) add_members(folder, pids);
  return transformed(pids, Thread::main_of);
}

void remove_empty_cgroups(const std::string &job_cgroup) {
  if (job_cgroup.empty()) return;
  for (const Path &folder : folders_of_cgroup(job_cgroup).value_or(std::vector<Path>{})) {
    std::vector<Path> others = expand_glob(folder, "step_*");
    std::erase_if(others, [](const Path &step) { return step.filename() == "step_extern"; });
    // The same name in another cgroup namespace is another job's.
    std::set<pid_t> members;
    if (!others.empty()) add_members(folder, members);
    if (members.contains(getpid())) std::ranges::for_each(others, remove_if_empty);
  }
}

// Most processes of a node are the kernel's threads, and reading each one's status would be slow.
std::vector<Thread> users_processes() {
  std::vector<pid_t> pids = all_pids();
  if (getuid() == 0) std::thread(drop_own_kind, std::ref(pids)).join();
  return filtered(transformed(pids, Thread::main_of), &Thread::is_users);
}

// Each line is ID PARENT DEVICE ROOT MOUNT-POINT ... - TYPE SOURCE OPTIONS.
Result<std::vector<MountedTree>> mounts_of_type(std::string_view type) {
  const std::string mark = fmt::format(" - {} ", type);
  std::vector<MountedTree> mounts;
  for (const std::string &line : split(TRY(read_file("/proc/self/mountinfo")), "\n")) {
    if (line.find(mark) == std::string::npos) continue;
    const Strings fields = split(line, " ");
    mounts.push_back({fields.at(3), fields.at(4), split(fields.back())});
  }
  return mounts;
}

}  // namespace sfpga
