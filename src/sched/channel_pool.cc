// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/channel_pool.h"

namespace sfpga {

std::optional<Channel> ChannelPool::acquire(const IsWithheld &is_withheld) {
  for (std::size_t tried = 0; tried < in_use_.size(); ++tried) {
    const std::size_t index = (next_ + tried) % in_use_.size();
    const Channel channel = first_ + static_cast<Channel>(index);
    if (in_use_[index] || (is_withheld && is_withheld(channel))) continue;
    mark_used(channel);
    next_ = index + 1;
    return channel;
  }
  return std::nullopt;
}

std::optional<Channel> ChannelPool::find_spare(const IsWithheld &is_withheld) const {
  const auto count = static_cast<Channel>(in_use_.size());
  for (Channel channel = first_ + count; channel < first_ + 2 * count; ++channel) {
    if (!is_held(channel) && !(is_withheld && is_withheld(channel))) return channel;
  }
  return std::nullopt;
}

std::optional<Channel> ChannelPool::acquire_spare(const IsWithheld &is_withheld) {
  const auto channel = find_spare(is_withheld);
  if (channel) mark_used(*channel);
  return channel;
}

void ChannelPool::mark_used(Channel channel) {
  ++holders_[channel];
  mark(channel, true);
}

void ChannelPool::release(Channel channel) {
  const auto found = holders_.find(channel);
  if (found == holders_.end() || --found->second > 0) return;
  holders_.erase(found);
  mark(channel, false);
}

void ChannelPool::mark(Channel channel, bool in_use) {
  if (channel >= first_ && channel - first_ < in_use_.size()) in_use_[channel - first_] = in_use;
}

}  // namespace sfpga
