// SPDX-License-Identifier: GPL-2.0-or-later
// What SPANK knows of us: our lines in plugstack.conf, and the --fpga-* options with their way into
// the job.
#pragma once

#include <cstdint>

#include "slurm/guard.h"
#include "util/result.h"

extern "C" {
#include <slurm/spank.h>
}

namespace sfpga::slurm {

enum class Hook : std::uint8_t {
  init,
  init_post_opt,
  local_user_init,
  task_init_privileged,
  task_init,
  task_post_fork,
  task_exit,
  exit,
  job_epilog,  // This must stay the last.
};

// Slurm calls each hook once for each line of plugstack.conf that names us, one after the other.
// Those can be copies of the plugin, which all share this library.
struct HookCalls {
  unsigned count = 0;
  bool is_repeat = false;
  int status = 0;
};

HookCalls &note_call(Hook hook) noexcept;

// Works as guarded_status() for the first line. The other lines give its status, since Slurm
// ignores that of an optional line.
template <typename Body>
int once(Hook hook, Body &&body) noexcept {
  HookCalls &calls = note_call(hook);
  if (!calls.is_repeat) calls.status = guarded_status(std::forward<Body>(body));
  return calls.status;
}

Status register_options(spank_t spank);
// Runs in a client, before that reads its options.
void start_client(spank_t spank);
// Runs in a client, once for each component. Checks the options, and attaches them to the job.
Status send_options(spank_t spank);

}  // namespace sfpga::slurm
