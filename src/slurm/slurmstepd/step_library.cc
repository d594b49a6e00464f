// SPDX-License-Identifier: GPL-2.0-or-later
// The way into libsfpga-step.so, at which every exception stops.
#include <unistd.h>

#include "configured.h"
#include "slurm/guard.h"
#include "slurm/node_setup.h"
#include "slurm/slurmstepd/devices.h"
#include "slurm/slurmstepd/step.h"
#include "slurm/switch_info.h"

namespace sfpga::slurm {
namespace {

// Slurm would take a missing list for a node without devices, and run the step unconfined.
template <list_t *(*list)()>
list_t *devices_or_exit() {
  list_t *devices = nullptr;
  if (!guarded([&devices] { devices = list(); })) _exit(1);
  return devices;
}

}  // namespace

extern "C" const StepLibrary sfpga_step_library;
constexpr StepLibrary sfpga_step_library{
    .release = SFPGA_VERSION,
    .info = &info_hooks,

    .receive_node_setup =
        [](std::string_view text, Buffer *rest) {
          return guarded([=] { return take_node_setup(text, rest); });
        },
    .unit_devices = devices_or_exit<unit_devices>,
    .management_devices = devices_or_exit<management_devices>,
    .note_allocation = [](const Allocation &info) { guarded([&] { note_allocation(info); }); },
    .note_step_bits = [](bitstr_t *bits) { guarded([=] { note_step_bits(bits); }); },
    .note_task_is_bound = [] { guarded(note_task_is_bound); },
    .furnish_job_namespace = [] { guarded(furnish_job_namespace); },

    .start_step = [](spank_t spank) { guarded([=] { return start_step(spank); }); },
    .note_fork = [](spank_t spank) { guarded([=] { note_fork(spank); }); },
    .await_units = [](spank_t spank) { guarded([=] { return task_of(spank).map(await_units); }); },
    .set_variables =
        [](spank_t spank) { return guarded_status([=] { return set_variables(spank); }); },
    .note_task_has_ended = [] { guarded(note_task_has_ended); },
    .end_job = [] { guarded(end_job); },
};

}  // namespace sfpga::slurm
