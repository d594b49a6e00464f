// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/device_access.h"

namespace sfpga {

DeviceRules merged_rules(const std::map<std::size_t, BoardAccess> &boards) {
  DeviceRules rules;
  std::multiset<DeviceRule> claims;
  for (const auto &[board, access] : boards) {
    rules.insert(access.closed.begin(), access.closed.end());
    claims.insert(access.closed.begin(), access.closed.end());
  }
  for (const auto &[board, access] : boards) {
    for (const DeviceRule &rule : access.opened) {
      const DeviceRule device{rule.major_number, rule.minor_number};
      if (access.certain.contains(device) || claims.count(device) == 1) rules.insert(rule);
    }
  }
  return rules;
}

Status DeviceAccess::set(std::size_t board, BoardAccess access) {
  const std::scoped_lock lock(mutex_);
  boards_[board] = std::move(access);
  if (boards_.size() < board_count_) return {};
  DeviceRules rules = merged_rules(boards_);
  if (rules == in_force_) return {};
  in_force_.reset();
  TRY(set_device_rules(node_, RuleSource::boards, rules));
  in_force_ = std::move(rules);
  return {};
}

void DeviceAccess::forget_rules() {
  const std::scoped_lock lock(mutex_);
  in_force_.reset();
}

}  // namespace sfpga
