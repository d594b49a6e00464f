// SPDX-License-Identifier: GPL-2.0-or-later
// What /proc says of a process and of the job that it is in, and how a process changes its user.
#pragma once

#include <grp.h>
#include <sys/types.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "util/file.h"
#include "util/text.h"

namespace sfpga {

// Identifies a process for good. A process id alone is reused, within a boot and by the next.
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

// Clock ticks since the boot, in which /proc gives a process's start time.
using Ticks = std::uint64_t;
Ticks ticks_now();

// The process at the other end of a socket.
struct Caller {
  pid_t pid = 0;
  uid_t uid = 0;
};

// A process, or one of its threads, by its folder in /proc.
struct Thread {
  pid_t pid = 0;
  Path dir;

  static Thread main_of(pid_t pid) { return {pid, fmt::format("/proc/{}", pid)}; }

  // Gives the cgroup that confines devices: that of the devices controller under cgroup v1.
  std::string cgroup() const;
  std::string unified_cgroup() const;
  // These give 0, false or "" once the thread is gone.
  pid_t parent() const;
  bool is_running() const;
  uid_t real_user() const;
  Ticks start_time() const;
  bool is_users() const { return real_user() != 0; }
  bool is_step_daemon() const;
  std::string name() const;
};

// Gives the cgroup of the extern step's job, with a slash at its end, or "" if it is not known.
std::string job_cgroup_of(const ProcessIdentity &extern_step);

// Tells whether another job than that of `extern_step` began by `moment`, and may be `user`'s.
// Under cgroup v2 only a job's processes tell whose it is, so a job without any counts.
bool has_job_older_than(Ticks moment, uid_t user, const ProcessIdentity &extern_step);

// Tells whether `pid` is in the cgroup of the extern step's job. Only root can move it out or in.
bool is_in_job_of(pid_t pid, const ProcessIdentity &extern_step);

struct Credentials {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

inline constexpr uid_t nobody = 65534;

// Becomes `user` for good, or sets errno. It allocates nothing, so a forked child may call it.
inline bool become(const Credentials &user) noexcept {
  return setgroups(user.groups.size(), user.groups.data()) == 0 && setgid(user.gid) == 0 &&
         setuid(user.uid) == 0;
}

}  // namespace sfpga
