// SPDX-License-Identifier: GPL-2.0-or-later
// gres/fpga: reports a node's units, and tells task/cgroup which devices belong to each.
#include "slurm/hooks/bare_step.h"

#include "slurm/compat/headers.h"

SFPGA_PLUGIN("FPGA boards and regions", "gres/fpga");

using namespace sfpga::slurm;

namespace {

void note_bits(bitstr_t *bits) {
  const bool has_any = bits != nullptr && bit_ffs(bits) >= 0;
  if (step_library_if_open() != nullptr || (has_any && !is_bare_step()))
    step_library().note_step_bits(bits);
}

}  // namespace

extern "C" {

// Runs in slurmd. A problem is kept for the switch plugin's init, which stops slurmd with all of
// them. A failure here stops it too.
int gres_p_node_config_load(list_t *records, void *node_config) {
  note_loaded(Sibling::gres_fpga);
  return running_in_slurmd() ? main_library().report_units(records, node_config) : SLURM_SUCCESS;
}

void gres_p_send_stepd(Buffer *buffer) { main_library().send_node_setup(buffer); }

// The rest run in slurmstepd, as root. Slurm gives them no way to fail, and without the device
// lists a step would run unconfined, so there a failure ends this slurmstepd.
void gres_p_recv_stepd(Buffer *buffer) { receive_node_setup(buffer); }

// For a bare step, gres/fpga_mgmt lists every device.
list_t *gres_p_get_devices() {
  static list_t *none = nullptr;
  if (!is_bare_step()) return step_library().unit_devices();
  if (none == nullptr) none = new_device_list();
  return none;
}

// Runs for batch and interactive steps. The variables are set from SPANK, which knows the job.
void gres_p_job_set_env(char *** /*env*/, bitstr_t *bits, std::uint64_t /*count*/, int /*flags*/) {
  note_bits(bits);
}

// Runs for extern and srun steps.
void gres_p_step_set_env(char *** /*env*/, bitstr_t *bits, std::uint64_t /*count*/, int /*flags*/) {
  note_bits(bits);
}

// Runs in each task.
void gres_p_task_set_env(char *** /*env*/, bitstr_t * /*bits*/, std::uint64_t /*count*/,
                         bitstr_t *usable, int /*flags*/) {
  if (usable != nullptr && !is_bare_step()) step_library().note_task_is_bound();
}

}  // extern "C"
