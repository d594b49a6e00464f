// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps slurmctld told which units are unhealthy or slow to be cleaned, and which channels are left
// up.
#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "process/message.h"
#include "sfpgad/channel/node_channels.h"
#include "sfpgad/log.h"

namespace sfpga {

class ExtraWriter {
 public:
  // Writes findings to the node's record, and gives those that were there. See
  // reporter::publish().
  using Exchange =
      std::function<Result<LocalStatus>(const LocalStatus &, const std::set<Channel> &in_use)>;

  // Gets the unhealthy units that an administrator has resumed.
  using Retry = std::function<void(const Strings &)>;

  ExtraWriter(NodeBoards &boards, NodeChannels &channels, Exchange exchange, Retry on_retry)
      : boards_(boards),
        channels_(channels),
        exchange_(std::move(exchange)),
        on_retry_(std::move(on_retry)) {}

  void start();
  // Publishes at once, and waits a few seconds for that. False if slurmctld has not got it by then.
  bool flush();
  Outages faults();

 private:
  void run(const std::stop_token &stop);
  LocalStatus gather();
  void publish(const LocalStatus &status);

  NodeBoards &boards_;
  NodeChannels &channels_;
  const Exchange exchange_;
  const Retry on_retry_;

  // For the thread alone.
  LocalStatus sent_;
  Clock::duration check_interval_{};
  Clock::time_point next_check_;
  ErrorLog errors_{"cannot tell slurmctld of the units' health"};

  std::atomic<bool> is_heard_ = false;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t flushes_asked_ = 0;
  std::uint64_t flushes_done_ = 0;
  std::jthread thread_;
};

}  // namespace sfpga
