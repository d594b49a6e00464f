// SPDX-License-Identifier: GPL-2.0-or-later
// What the node's own boards have to say in its Extra: which units are unhealthy or slow to be
// cleaned, and which channels are left up.
#pragma once

#include "sfpgad/extra_writer.h"
#include "sfpgad/job/recovery.h"

namespace sfpga {

class LocalStatusSource : public ExtraSource {
 public:
  LocalStatusSource(NodeBoards &boards, NodeChannels &channels, Recovery &recovery)
      : boards_(boards), channels_(channels), recovery_(recovery) {}

  bool has_news() override { return gather() != said_; }
  Clock::duration until_next_news() const override { return std::chrono::milliseconds(500); }
  void add_to(ExtraUpdate &update) override;
  Clock::duration take(const Result<NodeRecord> &found) override;

 private:
  LocalStatus gather();

  NodeBoards &boards_;
  NodeChannels &channels_;
  Recovery &recovery_;
  LocalStatus said_;
};

}  // namespace sfpga
