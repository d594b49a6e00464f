// SPDX-License-Identifier: GPL-2.0-or-later
// The SPANK plugin: the --fpga-* options, and each moment on a node that must wait or may fail.
#include <unistd.h>

#include "slurm/client/options.h"
#include "slurm/client/spank_options.h"
#include "slurm/slurmd/slurmd.h"
#include "slurm/slurmstepd/step.h"

SFPGA_PLUGIN("fpga", "spank");
extern "C" const std::uint32_t spank_plugin_version = 1;

using namespace sfpga;
using namespace sfpga::slurm;

namespace {

bool in_client() { return spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR; }

}  // namespace

extern "C" {

// In slurmstepd a failure here drains the node, so it is left for slurm_spank_task_init to report.
int slurm_spank_init(spank_t spank, int /*argc*/, char ** /*argv*/) {
  once(Hook::init, [spank]() -> Status {
    note_loaded(Sibling::spank);
    if (in_client()) start_client(spank);
    if (in_client() || spank_remote(spank) == 1) TRY(register_options(spank));
    return spank_remote(spank) == 1 ? start_step(spank) : Status{};
  });
  return 0;
}

// Runs in a client, as the user. A failure refuses the submission.
int slurm_spank_init_post_opt(spank_t spank, int /*argc*/, char ** /*argv*/) {
  return in_client() ? once(Hook::init_post_opt, [spank] { return send_options(spank); }) : 0;
}

// Runs in srun, once that has a job. A failure ends srun.
int slurm_spank_local_user_init(spank_t spank, int /*argc*/, char ** /*argv*/) {
  return once(Hook::local_user_init, [spank] {
    return job_id_of(spank).and_then(check_options_were_used).map(announce_loads);
  });
}

// Runs in each task, as root. It waits for the load, and leaves any failure to the next hook.
int slurm_spank_task_init_privileged(spank_t spank, int /*argc*/, char ** /*argv*/) {
  once(Hook::task_init_privileged, [spank] { return task_of(spank).map(await_units); });
  return 0;
}

// Runs in each task, as the user. A failure fails the job, with our text in its output.
int slurm_spank_task_init(spank_t spank, int /*argc*/, char ** /*argv*/) {
  // Slurm ends the task in the same way if our line is required, and would start it if not.
  if (once(Hook::task_init, [spank] { return set_variables(spank); }) != 0) _exit(1);
  return 0;
}

// These two run in slurmstepd, as root, for each task. A failure of either would drain the node.
int slurm_spank_task_post_fork(spank_t spank, int /*argc*/, char ** /*argv*/) {
  once(Hook::task_post_fork, [spank] { note_fork(spank); });
  return 0;
}

int slurm_spank_task_exit(spank_t /*spank*/, int /*argc*/, char ** /*argv*/) {
  once(Hook::task_exit, note_task_has_ended);
  return 0;
}

int slurm_spank_exit(spank_t spank, int /*argc*/, char ** /*argv*/) {
  if (spank_remote(spank) == 1) once(Hook::exit, end_job);
  return 0;
}

// Runs for every job on every node, as root. A failure would drain the node, so none is returned.
int slurm_spank_job_epilog(spank_t spank, int /*argc*/, char ** /*argv*/) {
  once(Hook::job_epilog, [spank] { return job_id_of(spank).and_then(release_job); });
  return 0;
}

}  // extern "C"
