// SPDX-License-Identifier: GPL-2.0-or-later
// The SPANK plugin: the --fpga-* options, and each moment on a node that must wait or may fail.
#include <unistd.h>

#include "slurm/hooks/bare_step.h"
#include "slurm/hooks/client.h"
#include "slurm/hooks/epilog.h"
#include "slurm/hooks/plugstack.h"

#include "slurm/compat/headers.h"

SFPGA_PLUGIN("fpga", "spank");
extern "C" const std::uint32_t spank_plugin_version = 1;

using namespace sfpga::slurm;

namespace {

bool in_client() { return spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR; }

}  // namespace

extern "C" {

// In slurmstepd a failure here drains the node, so it is left for slurm_spank_task_init to report.
int slurm_spank_init(spank_t spank, int /*argc*/, char ** /*argv*/) {
  once(Hook::init, [spank] {
    note_loaded(Sibling::spank);
    if (spank_context() == S_CTX_SLURMD) add_prep_plugin();
    if (in_client()) start_client(spank);
    if ((in_client() || spank_remote(spank) == 1) && register_options(spank) != 0) return;
    if (spank_remote(spank) == 1 && !settle_as_bare(spank)) step_library().start_step(spank);
  });
  return 0;
}

// Runs in a client, as the user. A failure refuses the submission.
int slurm_spank_init_post_opt(spank_t spank, int /*argc*/, char ** /*argv*/) {
  return in_client() ? once(Hook::init_post_opt, [spank] { return finish_component(spank); }) : 0;
}

// Runs in srun, once that has a job.
int slurm_spank_local_user_init(spank_t /*spank*/, int /*argc*/, char ** /*argv*/) {
  if (const MainLibrary *library = main_library_if_open())
    once(Hook::local_user_init, library->announce_loads);
  return 0;
}

// Runs in each task, as root. It waits for the load, and leaves any failure to the next hook.
int slurm_spank_task_init_privileged(spank_t spank, int /*argc*/, char ** /*argv*/) {
  if (!is_bare_step())
    once(Hook::task_init_privileged, [spank] { step_library().await_units(spank); });
  return 0;
}

// Runs in each task, as the user. A failure fails the job, with our text in its output.
int slurm_spank_task_init(spank_t spank, int /*argc*/, char ** /*argv*/) {
  if (is_bare_step()) return 0;
  // Slurm ends the task in the same way if our line is required, and would start it if not.
  if (once(Hook::task_init, [spank] { return step_library().set_variables(spank); }) != 0) _exit(1);
  return 0;
}

// These two run in slurmstepd, as root, for each task. A failure of either would drain the node.
int slurm_spank_task_post_fork(spank_t spank, int /*argc*/, char ** /*argv*/) {
  if (!is_bare_step()) once(Hook::task_post_fork, [spank] { step_library().note_fork(spank); });
  return 0;
}

int slurm_spank_task_exit(spank_t /*spank*/, int /*argc*/, char ** /*argv*/) {
  if (!is_bare_step()) once(Hook::task_exit, step_library().note_task_has_ended);
  return 0;
}

int slurm_spank_exit(spank_t spank, int /*argc*/, char ** /*argv*/) {
  if (spank_remote(spank) == 1 && !is_bare_step()) once(Hook::exit, step_library().end_job);
  return 0;
}

// A slurmd that has run since before an upgrade lacks prep/fpga, and still starts a slurmstepd for
// this hook. slurmd itself must not find it, or it would go on doing that.
static int job_epilog(spank_t spank, int /*argc*/, char ** /*argv*/) {
  std::uint32_t job_id = 0;
  if (spank_get_item(spank, S_JOB_ID, &job_id) == ESPANK_SUCCESS && job_has_a_file(job_id))
    main_library().release_job(job_id);
  return 0;
}
spank_f *find_job_epilog() { return running_in_slurmd() ? nullptr : job_epilog; }
int slurm_spank_job_epilog(spank_t spank, int argc, char **argv)
    __attribute__((ifunc("find_job_epilog")));

}  // extern "C"
