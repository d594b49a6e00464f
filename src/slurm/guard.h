// SPDX-License-Identifier: GPL-2.0-or-later
// The boundary with C: no exception leaves a hook, and a failure is logged once.
#pragma once

#include <exception>
#include <string>
#include <type_traits>

#include "util/result.h"

namespace sfpga::slurm {

// These write to the daemon's log, and in a client or a task to its standard error.
void log_error(const char *message) noexcept;
inline void log_error(const std::string &message) noexcept { log_error(message.c_str()); }
void log_info(const std::string &message) noexcept;

// Runs a hook's body, which returns a Status or nothing. Gives false if it failed or threw.
template <typename Body>
bool guarded(Body &&body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
    } else if (const Status status = body(); !status) {
      log_error(status.error().message);
      return false;
    }
    return true;
  } catch (const std::exception &problem) {
    log_error(problem.what());
  } catch (...) {
    log_error("unknown exception");
  }
  return false;
}

// Does the same, and gives the 0 or -1 that most hooks return.
template <typename Body>
int guarded_status(Body &&body) noexcept {
  return guarded(std::forward<Body>(body)) ? 0 : -1;
}

}  // namespace sfpga::slurm
