// SPDX-License-Identifier: GPL-2.0-or-later
// Opens a file with a job's rights from a process that is root.
#pragma once

#include <sys/types.h>
#include <stop_token>

#include <vector>

#include "process/credentials.h"
#include "util/file.h"

namespace sfpga::slurm {

// Opens only a regular file. The work is done in a child: slurmstepd has threads, so changing its
// own ids would change theirs.
Result<FileDescriptor> open_as_user(const std::string &path, const Credentials &user,
                                    const std::stop_token &stop);

}  // namespace sfpga::slurm
