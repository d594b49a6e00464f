// SPDX-License-Identifier: GPL-2.0-or-later
// Opens a job's designs with the job's rights, from a process that is root.
#pragma once

#include <stop_token>
#include <vector>

#include "model/design.h"
#include "process/process.h"
#include "util/file.h"

namespace sfpga::slurm {

// A job's designs, with the user's files among them opened with that user's rights.
struct OpenedDesigns {
  Designs designs;  // Those that are read at the start have their files listed by now.
  std::vector<FileDescriptor> files;

  std::vector<int> descriptors() const;
  bool bind_at_start() const { return std::ranges::any_of(designs, &Design::binds_at_start); }
};

Result<OpenedDesigns> open_designs(const Designs &designs, const Credentials &user,
                                   const std::stop_token &stop);

}  // namespace sfpga::slurm
