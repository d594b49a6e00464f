// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/hardware/worker_pool.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "sfpgad/log.h"

namespace sfpga {
namespace {

// A child that has had no request for so long is ended.
constexpr std::chrono::seconds longest_rest(90);

// Each reply begins with one of these, which says whether the child can serve again.
constexpr char is_fresh = '+';
constexpr char is_spent = '-';

// As a subreaper, a child inherits whatever a site's program has left running.
bool has_descendants() {
  pid_t ended = 0;
  do {
    ended = waitpid(-1, nullptr, WNOHANG | __WALL);
  } while (ended > 0);
  return ended == 0;
}

}  // namespace

Result<std::string> WorkerPool::ask(const std::string &request, const std::vector<int> &files,
                                    std::chrono::seconds timeout) {
  // Users' files get a child to themselves, since even closing one can hang.
  if (!files.empty()) return TRY(ask_own_binary(option_, request, files, timeout)).substr(1);

  Order order{request, timeout};
  auto reply = order.reply.get_future();
  if (std::unique_lock lock(mutex_); free_threads_ > 0) {
    orders_.push_back(std::move(order));
    --free_threads_;
    lock.unlock();
    has_order_.notify_one();
  } else {
    std::thread(&WorkerPool::look_after_child, this, std::move(order)).detach();
  }
  return reply.get();
}

// Each child has a thread, because the kernel ends a child with the thread that has started it, and
// because the threads that serve connections share no descriptors.
void WorkerPool::look_after_child(Order first) {
  if (unshare(CLONE_FILES) == 0) closefrom(STDERR_FILENO + 1);
  std::optional<Child> child;
  for (std::optional order = std::move(first); order; order = await_order()) {
    Result<std::string> reply = fail("it broke off");
    log_if_thrown([&] { reply = ask_own(child, *order); });
    if (!reply || !reply->starts_with(is_fresh)) child.reset();
    if (reply) reply->erase(0, 1);
    {
      const std::scoped_lock lock(mutex_);
      ++free_threads_;
    }
    order->reply.set_value(std::move(reply));
  }
}

std::optional<WorkerPool::Order> WorkerPool::await_order() {
  std::unique_lock lock(mutex_);
  if (!has_order_.wait_for(lock, longest_rest, [this] { return !orders_.empty(); })) {
    --free_threads_;
    return std::nullopt;
  }
  Order order = std::move(orders_.front());
  orders_.pop_front();
  return order;
}

Result<std::string> WorkerPool::ask_own(std::optional<Child> &child, const Order &order) const {
  if (child && child->has_ended()) child.reset();
  if (!child) child.emplace(TRY(Child::start(own_binary, {"sfpgad", option_})));
  return child->ask(order.request, {}, order.timeout);
}

int serve_pool(const std::function<WorkerAnswer(const Message &)> &answer) {
  const bool sees_descendants = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
  while (const std::optional<Message> request = await_parents_request()) {
    const auto [text, has_failed] = answer(*request);
    const bool can_serve_again = !has_failed && sees_descendants && !has_descendants();
    if (!send_message(STDIN_FILENO, (can_serve_again ? is_fresh : is_spent) + text)) break;
  }
  return 1;
}

}  // namespace sfpga
