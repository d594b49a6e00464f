// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <string>

#include "util/file.h"
#include "util/text.h"

namespace sfpga {

// Writes one line to standard error, which systemd gives to the journal. A single write keeps the
// lines of several threads apart, and a log that cannot be written stops nothing.
template <typename... Args>
void log_line(fmt::format_string<Args...> format, Args &&...args) {
  static_cast<void>(write_all(
      STDERR_FILENO, on_one_line(fmt::format(format, std::forward<Args>(args)...)) + "\n"));
}

inline void log_if_failed(const Status &status) {
  if (!status) log_line("error: {}", status.error().message);
}

// Logs the error of work that is tried again and again once, until another outcome comes between.
class ErrorLog {
 public:
  explicit ErrorLog(std::string context) : context_(std::move(context)) {}

  template <typename T>
  void note(const Result<T> &outcome) {
    const std::string error = error_of(outcome);
    if (std::exchange(last_, error) != error && !outcome)
      log_line("error: {}: {}", context_, error);
  }

 private:
  std::string context_;
  std::string last_;
};

// Runs the body of a thread, where an exception would otherwise end the agent.
template <typename Body>
void log_if_thrown(Body &&body) noexcept {
  try {
    body();
  } catch (const std::exception &problem) {
    std::fprintf(stderr, "error: %s\n", problem.what());
  }
}

}  // namespace sfpga
