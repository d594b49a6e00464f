// SPDX-License-Identifier: GPL-2.0-or-later
// What fpga.yaml allows, or gives unasked, by who submits a job and where.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "util/text.h"

namespace sfpga {

struct Applicant {
  Strings partitions;   // The job may start in any of them.
  std::string account;  // Empty unless Slurm vouches for it.
  std::function<bool(const std::string &)> is_in_group;
};

// One match is enough.
struct Audience {
  bool is_everyone = false;
  Strings partitions;
  Strings accounts;
  Strings groups;

  bool admits(const Applicant &applicant) const;
};

// For the jobs of a partition that ask for no FPGA.
struct DefaultRequest {
  std::string type;
  std::uint64_t count = 0;  // 0 for all that a node has.

  bool operator==(const DefaultRequest &) const = default;
};

using DefaultRequests = std::map<std::string, DefaultRequest>;  // By partition.

}  // namespace sfpga
