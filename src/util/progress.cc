// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

namespace sfpga {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view wipe_line = "\r\x1b[K";

// The line must fit the terminal, since one that wraps could not be wiped.
std::size_t usable_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col - 1U : 79;
}

// On a terminal that is not this session's own, as in salloc's step, this gives false.
bool is_in_background() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

}  // namespace

void Progress::draw(const std::stop_token &stop) {
  constexpr std::string_view spinner = "|/-\\";
  const auto began = Clock::now();
  std::size_t frames = 0;
  for (auto pause = 500ms; pause_for(pause, stop); pause = 200ms) {
    if (is_in_background()) continue;
    const std::scoped_lock lock(mutex_);
    const std::string line = fmt::format("{} {} s  {}", spinner[frames++ % spinner.size()],
                                         (Clock::now() - began) / 1s, doing_);
    static_cast<void>(
        write_all(STDERR_FILENO, std::string(wipe_line) + line.substr(0, usable_columns())));
  }
  if (frames > 0) static_cast<void>(write_all(STDERR_FILENO, wipe_line));
}

void Progress::show(const std::string &doing) {
  const std::scoped_lock lock(mutex_);
  doing_ = printable(doing);
}

Progress::Progress(const std::string &doing) : doing_(printable(doing)) {
  if (!is_able_terminal(STDERR_FILENO)) return;
  try {
    thread_ = std::jthread([this](const std::stop_token &stop) { draw(stop); });
  } catch (const std::system_error &) {
    // A user who has no thread to spare still gets the work done.
  }
}

bool is_able_terminal(int fd) {
  const char *terminal = std::getenv("TERM");
  return isatty(fd) == 1 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

}  // namespace sfpga
