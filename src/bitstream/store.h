// SPDX-License-Identifier: GPL-2.0-or-later
// The root-owned copies of the files that jobs load.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "core/file.h"

namespace sfpga {

// A folder for each job, which that job's user can read and nobody but root can change.
class Store {
 public:
  explicit Store(Path root) : root_(std::move(root)) {}

  struct NewFile {
    Path path;
    FileDescriptor file;
  };

  // `name` must be a plain name that is new to the job.
  Result<NewFile> create(std::uint32_t job_id, uid_t reader, const std::string &name) const;
  Status remove(std::uint32_t job_id) const;
  std::vector<std::uint32_t> job_ids() const;

 private:
  Path root_;
};

}  // namespace sfpga
