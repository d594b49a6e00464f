// SPDX-License-Identifier: GPL-2.0-or-later
// Shows a person at a terminal that something is still being done.
#pragma once

#include <string>
#include <thread>

namespace sfpga {

// While it lives, one line on standard error has `doing` and the seconds so far. The line comes
// after half a second, only on a terminal, and is wiped at the end. Print nothing else meanwhile.
class Progress {
 public:
  explicit Progress(const std::string &doing);

 private:
  std::jthread thread_;
};

template <typename Work>
auto with_progress(const std::string &doing, Work work) {
  const Progress progress(doing);
  return work();
}

// Tells whether `fd` is a terminal that takes escape sequences.
bool is_able_terminal(int fd);

}  // namespace sfpga
