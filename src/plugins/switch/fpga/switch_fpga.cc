// SPDX-License-Identifier: GPL-2.0-or-later
// switch/fpga: gives each FPGA job its units and its channel.
#include "slurm/compat/switch_exports.h"
#include "slurm/guard.h"
#include "slurm/packing.h"
#include "slurm/slurmctld/controller.h"
#include "slurm/slurmd/slurmd.h"
#include "slurm/slurmstepd/step.h"

SFPGA_PLUGIN("FPGA units and channels", "switch/fpga");
// Marks our job info in Slurm's state files, so it never changes. Slurm's own ids are near 100.
extern "C" const std::uint32_t plugin_id = 0x46504741;  // "FPGA"

using namespace sfpga::slurm;

// Runs in every daemon, and in srun. A failure stops the process, and only slurmd can get one.
extern "C" int init() { return guarded_status(check_node_is_confined); }
extern "C" int fini() { return SLURM_SUCCESS; }

namespace sfpga::switch_hooks {

// Runs in slurmctld. A failure would stop that, so none is returned.
int restore() noexcept {
  guarded(restore_controller);
  return SLURM_SUCCESS;
}

// Runs in slurmctld, when that stops being in control. There is no state of ours to save.
int save() noexcept {
  guarded(retire_controller);
  return SLURM_SUCCESS;
}

// Runs in slurmctld, from 25.11.
bool job_may_start(job_record *job) noexcept {
  bool may_start = false;
  guarded([&] { may_start = may_start_job(*job); });
  return may_start;
}

// Runs in slurmctld, and cannot refuse. A job that is left without units fails on its nodes.
void job_start(job_record *job) noexcept {
  guarded([job] { start_job(*job); });
}

// Runs in slurmctld before the job's processes are killed, and again after a restart meanwhile.
void job_complete(job_record *job) noexcept {
  guarded([job] { complete_job(*job); });
}

// Runs in the extern step, as root. A failure would drain the node; tasks try again, and can fail.
int init_namespace() noexcept {
  guarded(furnish_job_namespace);
  return SLURM_SUCCESS;
}

void pack(const Allocation *info, Buffer *buffer) noexcept { pack_allocation(info, buffer); }

int unpack(Allocation **info, Buffer *buffer) noexcept {
  *info = nullptr;
  return guarded_status([&]() -> Status {
    *info = TRY(unpack_allocation(buffer)).release();
    return {};
  });
}

// Runs in slurmctld, or in the extern step with enable_stepmgr. A failure refuses the step.
int build_step_info(Allocation **info, const Allocation *job_info, bool whole) noexcept {
  return guarded_status([&] { *info = step_info(job_info, whole).release(); });
}

// In slurmstepd, this is the one hook that shows the extern step its signed step info.
void duplicate_step_info(const Allocation *source, Allocation **copy) noexcept {
  if (source == nullptr) return;
  guarded([&] {
    *copy = std::make_unique<Allocation>(*source).release();
    note_allocation(*source);
  });
}

}  // namespace sfpga::switch_hooks
