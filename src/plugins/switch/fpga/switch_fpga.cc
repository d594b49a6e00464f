// SPDX-License-Identifier: GPL-2.0-or-later
// switch/fpga: gives each FPGA job its units and its channel.
#include "slurm/compat/switch_exports.h"
#include "slurm/hooks/libraries.h"

#include "slurm/compat/headers.h"

SFPGA_PLUGIN("FPGA units and channels", "switch/fpga");
// Marks our job info in Slurm's state files, so it never changes. Slurm's own ids are near 100.
extern "C" const std::uint32_t plugin_id = 0x46504741;  // "FPGA"

using namespace sfpga::slurm;

// Runs in every daemon, and in srun. A failure stops the process, and only slurmd can get one.
extern "C" int init() {
  return running_in_slurmd() ? main_library().check_node_is_confined() : SLURM_SUCCESS;
}
extern "C" int fini() { return SLURM_SUCCESS; }

namespace sfpga::switch_hooks {

// Runs in slurmctld. A failure would stop that, so none is returned.
int restore() noexcept {
  main_library().restore_controller();
  return SLURM_SUCCESS;
}

// Runs in slurmctld, when that stops being in control.
int save() noexcept {
  main_library().retire_controller();
  return SLURM_SUCCESS;
}

// Runs in slurmctld, from 25.11.
bool job_may_start(job_record *job) noexcept { return main_library().may_start_job(*job); }

// Runs in slurmctld, and cannot refuse. A job that is left without units fails on its nodes.
void job_start(job_record *job) noexcept { main_library().start_job(*job); }

// Runs in slurmctld before the job's processes are killed, and again after a restart meanwhile.
void job_complete(job_record *job) noexcept { main_library().complete_job(*job); }

// Runs in the extern step, as root. A failure would drain the node; tasks try again, and can fail.
int init_namespace() noexcept {
  if (const StepLibrary *library = step_library_if_open()) library->furnish_job_namespace();
  return SLURM_SUCCESS;
}

}  // namespace sfpga::switch_hooks
