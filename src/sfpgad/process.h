// SPDX-License-Identifier: GPL-2.0-or-later
// What the kernel says of a process: whether it is still the one that it was, and whose job it is
// in.
#pragma once

#include <sys/types.h>

#include <string>

#include "core/result.h"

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

// The other end of a socket.
struct Caller {
  pid_t pid = 0;
  uid_t uid = 0;
};

// Whether `pid` is in the cgroup of the job whose extern step that is. Only root can move it.
bool is_in_job_of(pid_t pid, const ProcessIdentity &extern_step);

}  // namespace sfpga
