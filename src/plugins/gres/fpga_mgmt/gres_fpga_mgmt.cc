// SPDX-License-Identifier: GPL-2.0-or-later
// gres/fpga_mgmt: a GRES that no node has. It exists to list the boards' management devices, which
// task/cgroup therefore denies to every step.
#include "slurm/hooks/bare_step.h"

SFPGA_PLUGIN("FPGA management devices", "gres/fpga_mgmt");

using namespace sfpga::slurm;

extern "C" {

// Runs in slurmd.
int gres_p_node_config_load(list_t * /*records*/, void * /*node*/) {
  note_loaded(Sibling::gres_fpga_mgmt);
  return 0;
}

// Runs in slurmstepd, as root.
list_t *gres_p_get_devices() {
  return is_bare_step() ? devices_denied_to_bare_step() : step_library().management_devices();
}

// gres/fpga brings the inventory to slurmstepd for both plugins.
void gres_p_send_stepd(Buffer * /*buffer*/) {}
void gres_p_recv_stepd(Buffer * /*buffer*/) { note_loaded(Sibling::gres_fpga_mgmt); }
void gres_p_task_set_env(char *** /*env*/, bitstr_t * /*bits*/, std::uint64_t /*count*/,
                         bitstr_t * /*usable*/, int /*flags*/) {}
void gres_p_job_set_env(char *** /*env*/, bitstr_t * /*bits*/, std::uint64_t /*count*/,
                        int /*flags*/) {}
void gres_p_step_set_env(char *** /*env*/, bitstr_t * /*bits*/, std::uint64_t /*count*/,
                         int /*flags*/) {}

}  // extern "C"
