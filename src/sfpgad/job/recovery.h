// SPDX-License-Identifier: GPL-2.0-or-later
// The work of `sfpga health` and `sfpga resume`. It probes each board, and cleans and tries each
// unit that no job has and that is unhealthy or has refused a load.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>

#include "sfpgad/job/job_work.h"
#include "util/clock.h"

namespace sfpga {

// Recovery is safe to call from many threads.
class Recovery {
 public:
  struct Order {
    bool is_routine = false;  // No person has asked for it.
    Strings units;            // An administrator has resumed these. Empty means all.

    bool operator==(const Order &) const = default;
  };

  Recovery(NodeBoards &boards, JobTable &jobs, NodeChannels &channels,
           std::function<Config()> current_config)
      : boards_(boards),
        jobs_(jobs),
        channels_(channels),
        current_config_(std::move(current_config)) {}

  // Each board has a thread of its own, which finishes its earlier orders first.
  void start(const Order &order);
  // Gives false if some board is not done by `deadline`.
  bool await(Clock::time_point deadline);

 private:
  struct Run {
    std::deque<Order> orders;  // The first is being carried out.
    std::future<void> thread;
  };

  void work_through_orders(std::size_t index);
  void recover_board(std::size_t index, const Order &order);
  Status recover_unit(const Unit &unit, bool is_routine);
  Status clean_and_try(const Unit &unit, JobWork &work, bool is_routine);
  bool is_resting(const Unit &unit);
  void rest(const Unit &unit, Clock::duration last_try);

  NodeBoards &boards_;
  JobTable &jobs_;
  NodeChannels &channels_;
  const std::function<Config()> current_config_;
  std::mutex mutex_;
  std::condition_variable order_done_;
  std::map<std::string, Clock::time_point> resting_until_;  // The key is a unit's name.
  std::map<std::size_t, Run> runs_;                         // The key is a board's index.
};

}  // namespace sfpga
