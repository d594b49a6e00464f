// SPDX-License-Identifier: GPL-2.0-or-later
// Shows a person at a terminal that something is still being done.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace sfpga {

// While it lives, one line on standard error has `doing` and the seconds so far. The line comes
// after half a second, only on a terminal, and is wiped at the end. Print nothing else meanwhile.
class Progress {
 public:
  explicit Progress(const std::string &doing);

  void show(const std::string &doing);

 private:
  void draw(const std::stop_token &stop);

  std::mutex mutex_;
  std::string doing_;
  std::jthread thread_;
};

// Is told how far a long piece of work has got.
using OnCount = std::function<void(std::size_t nth, std::size_t count)>;

template <typename Work>
auto with_progress(const std::string &doing, Work work) {
  const Progress progress(doing);
  return work();
}

// Tells whether `fd` is a terminal that takes escape sequences.
bool is_able_terminal(int fd);

}  // namespace sfpga
