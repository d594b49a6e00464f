// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm calls each SPANK hook once for each line of plugstack.conf that names us, one after the
// other. Those can be copies of the plugin, which all share this library.
#pragma once

#include <cstdint>
#include <type_traits>

namespace sfpga::slurm {

enum class Hook : std::uint8_t {
  init,
  init_post_opt,
  local_user_init,
  task_init_privileged,
  task_init,
  task_post_fork,
  task_exit,
  exit,  // This must stay the last.
};

struct HookCalls {
  unsigned count = 0;
  bool is_repeat = false;
  int status = 0;
};
HookCalls &note_call(Hook hook) noexcept;

// Runs `body` for the first line, and gives its status, or 0 if it has none. The other lines give
// the same, since Slurm ignores the status of an optional line.
template <typename Body>
int once(Hook hook, Body &&body) noexcept {
  HookCalls &calls = note_call(hook);
  if constexpr (std::is_void_v<decltype(body())>) {
    if (!calls.is_repeat) body();
  } else {
    if (!calls.is_repeat) calls.status = body();
  }
  return calls.status;
}

}  // namespace sfpga::slurm
