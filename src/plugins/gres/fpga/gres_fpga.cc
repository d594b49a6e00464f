// SPDX-License-Identifier: GPL-2.0-or-later
// gres/fpga: reports a node's units, and tells task/cgroup which devices belong to each.
#include "slurm/guard.h"
#include "slurm/slurmd/slurmd.h"
#include "slurm/slurmstepd/devices.h"
#include "slurm/slurmstepd/step.h"

SFPGA_PLUGIN("FPGA boards and regions", "gres/fpga");

using namespace sfpga::slurm;

extern "C" {

// Runs in slurmd. A problem is kept for the switch plugin's init, which stops slurmd with all of
// them. A failure here stops it too.
int gres_p_node_config_load(list_t *records, void *node_config) {
  return guarded_status([=] {
    note_loaded(Sibling::gres_fpga);
    report_units(records, node_config);
    return check_switch_is_ours();
  });
}

void gres_p_send_stepd(Buffer *buffer) { send_node_setup(buffer); }

// The rest run in slurmstepd, as root. Slurm gives them no way to fail, and without the device
// lists a step would run unconfined, so there a failure ends this slurmstepd.
void gres_p_recv_stepd(Buffer *buffer) {
  if (!guarded([buffer] { return receive_node_setup(buffer); })) _exit(1);
}

list_t *gres_p_get_devices() {
  list_t *devices = nullptr;
  if (!guarded([&devices] { devices = unit_devices(); })) _exit(1);
  return devices;
}

// Runs for batch and interactive steps. The variables are set from SPANK, which knows the job.
void gres_p_job_set_env(char *** /*env*/, bitstr_t *bits, std::uint64_t /*count*/, int /*flags*/) {
  guarded([bits] { note_step_bits(bits); });
}

// Runs for extern and srun steps.
void gres_p_step_set_env(char *** /*env*/, bitstr_t *bits, std::uint64_t /*count*/, int /*flags*/) {
  guarded([bits] { note_step_bits(bits); });
}

// Runs in each task.
void gres_p_task_set_env(char *** /*env*/, bitstr_t * /*bits*/, std::uint64_t /*count*/,
                         bitstr_t *usable, int /*flags*/) {
  if (usable != nullptr) guarded(note_task_is_bound);
}

}  // extern "C"
