// SPDX-License-Identifier: GPL-2.0-or-later
// A job's designs, with the user's files among them opened with that user's rights.
#pragma once

#include "model/design.h"
#include "slurm/slurmstepd/user_file.h"

namespace sfpga::slurm {

struct OpenedDesigns {
  Designs designs;  // With the files of those that are read at the start.
  std::vector<FileDescriptor> files;

  std::vector<int> descriptors() const;
  bool bind_at_start() const { return std::ranges::any_of(designs, &Design::binds_at_start); }
};

Result<OpenedDesigns> open_designs(const Designs &designs, const Credentials &user,
                                   const std::stop_token &stop);

}  // namespace sfpga::slurm
