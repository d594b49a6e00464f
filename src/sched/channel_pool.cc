// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/channel_pool.h"

namespace sfpga {

std::optional<Channel> ChannelPool::acquire(const IsWithheld &is_withheld) {
  for (std::uint32_t tried = 0; tried < count_; ++tried) {
    const std::uint32_t index = (next_ + tried) % count_;
    const Channel channel = first_ + index;
    if (is_held(channel) || (is_withheld && is_withheld(channel))) continue;
    mark_used(channel);
    next_ = index + 1;
    return channel;
  }
  return std::nullopt;
}

std::optional<Channel> ChannelPool::find_spare(const IsWithheld &is_withheld) const {
  for (Channel channel = first_ + count_; channel < first_ + 2 * count_; ++channel) {
    if (!is_held(channel) && !(is_withheld && is_withheld(channel))) return channel;
  }
  return std::nullopt;
}

std::optional<Channel> ChannelPool::acquire_spare(const IsWithheld &is_withheld) {
  const auto channel = find_spare(is_withheld);
  if (channel) mark_used(*channel);
  return channel;
}

void ChannelPool::release(Channel channel) {
  const auto found = holders_.find(channel);
  if (found != holders_.end() && --found->second == 0) holders_.erase(found);
}

}  // namespace sfpga
