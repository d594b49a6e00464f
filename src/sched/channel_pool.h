// SPDX-License-Identifier: GPL-2.0-or-later
// The cluster's channel ids. A pool of boards numbers its slots with one of these too.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>

#include "model/network.h"

namespace sfpga {

class ChannelPool {
 public:
  ChannelPool() = default;
  ChannelPool(Channel first, std::uint32_t count) : first_(first), count_(count) {}

  // This gives true for a free channel that must not be given out.
  using IsWithheld = std::function<bool(Channel)>;

  // Goes round the pool, so that a channel rests as long as it can before its next job.
  std::optional<Channel> acquire(const IsWithheld &is_withheld = {});
  // Finds the lowest free spare. There are as many spares as channels, and their ids follow those.
  std::optional<Channel> find_spare(const IsWithheld &is_withheld) const;
  std::optional<Channel> acquire_spare(const IsWithheld &is_withheld = {});
  // Adds a holder to a given channel: a job found after a restart, or one more component of a
  // heterogeneous job. The channel may lie outside a pool that has been resized since.
  void mark_used(Channel channel) { ++holders_[channel]; }
  // The channel is free once its last holder has released it.
  void release(Channel channel);
  std::size_t held_count() const { return holders_.size(); }
  bool is_held(Channel channel) const { return holders_.contains(channel); }

 private:
  Channel first_ = 1;
  std::uint32_t count_ = 0;
  std::unordered_map<Channel, unsigned> holders_;
  std::uint32_t next_ = 0;
};

}  // namespace sfpga
