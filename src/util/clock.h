// SPDX-License-Identifier: GPL-2.0-or-later
// The clock for timeouts, and a pause that can be cut short.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <stop_token>

namespace sfpga {

using Clock = std::chrono::steady_clock;

inline std::uint64_t ms_since(Clock::time_point began) {
  return static_cast<std::uint64_t>((Clock::now() - began) / std::chrono::milliseconds(1));
}

// Gives the time of day, in milliseconds since 1970.
inline std::int64_t now_ms() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

// Gives false if a stop was requested.
inline bool pause_for(std::chrono::milliseconds time, const std::stop_token &stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace sfpga
