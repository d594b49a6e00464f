// SPDX-License-Identifier: GPL-2.0-or-later
// Reads Slurm's own configuration files, of which its public library tells nothing.
#pragma once

#include "util/file.h"
#include "util/text.h"

namespace sfpga {

struct SlurmLine {
  std::string place;  // This is FILE:LINE.
  std::string text;
};

// Only plugstack.conf includes by patterns, which need match nothing.
enum class Includes { paths, patterns };

// Gives the lines of the file and of those that it includes, without comments and empty lines.
Result<std::vector<SlurmLine>> read_slurm_file(const Path &file, Includes includes);

// Reads a file that Slurm takes for an empty one if it is missing.
Result<std::vector<SlurmLine>> read_if_there(const Path &file, Includes includes);

// Slurm lets spaces stand around '=', and quotes around a value. Keys are given in lower case.
Result<Fields> read_pairs(std::string line);

// Gives the lines of slurm.conf that have this key.
Result<std::vector<Fields>> lines_that_set(const std::string &key, const Path &slurm_conf);

}  // namespace sfpga
