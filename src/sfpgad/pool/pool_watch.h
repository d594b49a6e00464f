// SPDX-License-Identifier: GPL-2.0-or-later
// Probes the boards of the pools that this node watches.
#pragma once

#include <thread>

#include "sfpgad/pool/slot_work.h"
#include "util/clock.h"

namespace sfpga {

// The watch is safe to call from many threads.
class PoolWatch {
 public:
  PoolWatch(const std::string &node, const Config &config, const SlotWork &work);

  bool watches_any() const { return !boards_.empty(); }
  // `known` is what an earlier agent had lost. It stays lost until a probe says otherwise.
  void start(const Outages &known);
  // Gives the boards and slots that report a fault, or have not answered for their pool's grace.
  Outages lost() const;

 private:
  struct Failing {
    Outage outage;
    Clock::time_point lost_at;
  };

  void watch(const Pool &pool, const PoolBoard &board, const std::stop_token &stop);
  void note(const Pool &pool, const PoolBoard &board, const std::string &name,
            const std::string &reason, unsigned grace_s);

  const SlotWork &work_;
  std::vector<std::pair<const Pool *, const PoolBoard *>> boards_;
  mutable std::mutex mutex_;
  std::map<std::string, Failing> failing_;
  std::map<std::string, Outage> lost_;
  std::vector<std::jthread> threads_;  // Each board has one, as a probe can hang.
};

}  // namespace sfpga
