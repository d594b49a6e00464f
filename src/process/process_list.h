// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the processes that matter to a job, at no cost for the many that do not.
#pragma once

#include <string>
#include <vector>

#include "process/process.h"

namespace sfpga {

// Each of these gives the processes' main threads.

// Gives those in or below a cgroup, as Thread::cgroup() names it, and maybe others too.
std::vector<Thread> processes_near(const std::string &cgroup);

// Gives those whose real user is not root.
std::vector<Thread> users_processes();

// A job's extern step calls this, to remove those cgroups of other steps that have no process.
void remove_empty_cgroups(const std::string &job_cgroup);

// A line of this process's mountinfo.
struct MountedTree {
  Path root;  // This folder of the file system is what shows at the mount point.
  Path mount_point;
  Strings options;
};
Result<std::vector<MountedTree>> mounts_of_type(std::string_view type);

}  // namespace sfpga
