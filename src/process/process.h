// SPDX-License-Identifier: GPL-2.0-or-later
// What the kernel says of a process: whether it is still the one that it was, and whose job it is
// in.
#pragma once

#include <grp.h>
#include <sys/types.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "util/file.h"
#include "util/text.h"

namespace sfpga {

// A process id alone is reused, within a boot and by the next.
struct ProcessIdentity {
  pid_t pid = 0;
  std::string start_time;
  std::string boot_id;

  bool operator==(const ProcessIdentity &) const = default;
};

// Fails for a process that has ended, even if nobody has reaped it yet.
Result<ProcessIdentity> identify_process(pid_t pid);
bool is_alive(const ProcessIdentity &process);
Result<std::string> current_boot();

// Since the boot, in the unit of a process's start time.
using Ticks = std::uint64_t;
Ticks ticks_now();

// The other end of a socket.
struct Caller {
  pid_t pid = 0;
  uid_t uid = 0;
};

// A process, or one of its threads, by its folder in /proc.
struct Thread {
  pid_t pid = 0;
  Path dir;

  static Thread main_of(pid_t pid) { return {pid, fmt::format("/proc/{}", pid)}; }

  // In the hierarchy that confines devices: its own under cgroup v1, and the only one under v2.
  std::string cgroup() const;
  std::string unified_cgroup() const;
  // These are 0, false or empty once it is gone.
  pid_t parent() const;
  bool is_running() const;
  uid_t real_user() const;
  Ticks start_time() const;
  bool is_users() const { return real_user() != 0; }
  bool is_step_daemon() const;
  std::string name() const;
};

// By their main threads.
std::vector<Thread> all_processes();

// The cgroup of the job whose extern step that is, with a slash at its end; or empty.
std::string job_cgroup_of(const ProcessIdentity &extern_step);

// Whether a job beside that of `extern_step` began by then, and may be `user`'s. Under cgroup v2
// only a job's processes tell whose it is, so one that has none counts.
bool has_job_older_than(Ticks moment, uid_t user, const ProcessIdentity &extern_step);

// Whether `pid` is in the cgroup of the job whose extern step that is. Only root can move it.
bool is_in_job_of(pid_t pid, const ProcessIdentity &extern_step);

// Whose rights a process has.
struct Credentials {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

inline constexpr uid_t nobody = 65534;

// For good. It allocates nothing, so a forked child may call it. Sets errno on failure.
inline bool become(const Credentials &user) noexcept {
  return setgroups(user.groups.size(), user.groups.data()) == 0 && setgid(user.gid) == 0 &&
         setuid(user.uid) == 0;
}

}  // namespace sfpga
