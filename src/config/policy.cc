// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/policy.h"

#include <algorithm>

namespace sfpga {

bool Audience::admits(const Applicant &applicant) const {
  const auto is_listed = [this](const std::string &name) { return contains(partitions, name); };
  // Groups come last, since they may take a question to the directory service.
  return is_everyone || contains(accounts, to_lower(applicant.account)) ||
         (!applicant.partitions.empty() && std::ranges::all_of(applicant.partitions, is_listed)) ||
         std::ranges::any_of(groups, applicant.is_in_group);
}

}  // namespace sfpga
