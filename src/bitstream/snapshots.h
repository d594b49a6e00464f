// SPDX-License-Identifier: GPL-2.0-or-later
// A user's own copies of the files that jobs were submitted with. All of it runs as that user.
//
// The folder has SHA256/file for each content. The file's time is that of the first submit with
// it, and the subfolder's that of the last.
#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <string>
#include <vector>

#include "config/config.h"
#include "model/design.h"
#include "util/progress.h"

namespace sfpga {

struct Snapshot {
  std::string sha256;
  std::uint64_t size = 0;
  std::time_t first_used = 0;
  std::time_t last_used = 0;
};

// When each FPGA job of the user's that Slurm still knows was submitted; 0 if that is not known.
using SubmitTimes = std::vector<std::time_t>;

class Snapshots {
 public:
  explicit Snapshots(Path dir) : dir_(std::move(dir)) {}

  // Gives the caller's folder for that cluster, or an empty path if the site keeps no snapshots.
  static Result<Path> folder_for(const Config &config, const std::string &cluster);

  // Copies what is not there yet, and has the designs name the folder.
  Status keep(Designs &designs, const OnCount &on_count = {}) const;
  // Gives the digest under which the text is kept.
  Result<std::string> keep_text(std::string_view text) const;
  const Path &folder() const { return dir_; }

  std::vector<Snapshot> list() const;

  // Removes and returns the snapshots that no submit has used for `days`, and no job can still
  // need. It asks for the jobs only if a snapshot is that old.
  Result<std::vector<Snapshot>> expire(unsigned days,
                                       const std::function<Result<SubmitTimes>()> &jobs) const;

 private:
  Result<FileDescriptor> open_to_add() const;
  Status keep_file(const std::string &path, const std::string &sha256, Durability durability) const;
  FileDescriptor lock(int how) const;

  Path dir_;
};

}  // namespace sfpga
