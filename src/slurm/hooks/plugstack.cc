// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/hooks/plugstack.h"

#include <array>

namespace sfpga::slurm {

HookCalls &note_call(Hook hook) noexcept {
  static unsigned plugstack_lines = 0;
  // srun starts the components of a heterogeneous job in a thread each.
  thread_local std::array<HookCalls, static_cast<std::size_t>(Hook::exit) + 1> all;
  if (hook == Hook::init) ++plugstack_lines;
  HookCalls &calls = all[static_cast<std::size_t>(hook)];
  calls.is_repeat = plugstack_lines > 1 && calls.count % plugstack_lines != 0;
  ++calls.count;
  return calls;
}

}  // namespace sfpga::slurm
