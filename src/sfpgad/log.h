// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <string>

#include "util/file.h"
#include "util/text.h"

namespace sfpga {

// One line on standard error, which systemd gives to the journal. A single write keeps the lines
// of several threads apart, and a log that cannot be written stops nothing.
template <typename... Args>
void log_line(fmt::format_string<Args...> format, Args &&...args) {
  static_cast<void>(write_all(
      STDERR_FILENO, on_one_line(fmt::format(format, std::forward<Args>(args)...)) + "\n"));
}

inline void log_if_failed(const Status &status) {
  if (!status) log_line("error: {}", status.error().message);
}

// For what is tried again and again: it logs an error once, until another outcome has come between.
class ErrorLog {
 public:
  explicit ErrorLog(std::string context) : context_(std::move(context)) {}

  template <typename T>
  void note(const Result<T> &outcome) {
    const std::string error = outcome ? "" : outcome.error().message;
    if (std::exchange(last_, error) != error && !outcome)
      log_line("error: {}: {}", context_, error);
  }

 private:
  std::string context_;
  std::string last_;
};

// For the body of a thread, where an exception would end the agent.
template <typename Body>
void log_if_thrown(Body &&body) noexcept {
  try {
    body();
  } catch (const std::exception &problem) {
    std::fprintf(stderr, "error: %s\n", problem.what());
  }
}

}  // namespace sfpga
