// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps children of sfpgad for the next request, since starting one takes longer than most requests
// do. A child serves one request at a time, and is killed when that takes too long.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

#include "process/child.h"

namespace sfpga {

// The pool is safe to call from many threads. It must never be destroyed, as its threads go on.
class WorkerPool {
 public:
  // `option` tells sfpgad to call serve_pool().
  explicit WorkerPool(std::string_view option) : option_(option) {}

  // Never waits for another request. Once this returns, no process works on this one any more.
  Result<std::string> ask(const std::string &request, const std::vector<int> &files,
                          std::chrono::seconds timeout);

 private:
  struct Order {
    std::string request;
    std::chrono::seconds timeout;
    std::promise<Result<std::string>> reply = {};
  };

  void look_after_child(Order first);
  std::optional<Order> await_order();
  Result<std::string> ask_own(std::optional<Child> &child, const Order &order) const;

  const std::string option_;
  std::mutex mutex_;
  std::condition_variable has_order_;
  std::deque<Order> orders_;
  std::size_t free_threads_ = 0;  // No order is counting on these.
};

struct WorkerAnswer {
  std::string text;
  bool has_failed = false;  // The work may have stopped half way, so the child is not kept.
};

// Answers the pool's requests, in the child. Returns the exit code.
int serve_pool(const std::function<WorkerAnswer(const Message &)> &answer);

}  // namespace sfpga
