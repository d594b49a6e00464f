// SPDX-License-Identifier: GPL-2.0-or-later
// Tells whether a process is still the one that it was.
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

}  // namespace sfpga
