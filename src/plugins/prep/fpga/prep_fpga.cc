// SPDX-License-Identifier: GPL-2.0-or-later
// prep/fpga: gives a job's units and slots back at its end. slurmd loads it by itself, and no
// setting names it; see slurm/hooks/epilog.h.
#include "slurm/hooks/epilog.h"
#include "slurm/hooks/libraries.h"

#include "slurm/compat/cred_context.h"

SFPGA_PLUGIN("FPGA epilog", "prep/fpga");

using namespace sfpga::slurm;

extern "C" {

int init() {
  note_prep_plugin_is_loaded();
  return SLURM_SUCCESS;
}

// Under the PrologFlags that we require, slurmd starts no step of a job whose prolog it has not
// seen, and drains its node instead. It has just noted this job, but saves that only later, so a
// slurmd that was killed would have forgotten it.
int prep_p_prolog(job_env_t * /*job*/, slurm_cred_t * /*credential*/) {
  if (running_in_slurmd()) save_cred_state();
  return SLURM_SUCCESS;
}

// Runs in slurmd once the job's steps have ended. Slurm gives the units to no other job until this
// returns. A failure would drain the node, so none is returned.
int prep_p_epilog(job_env_t *job, slurm_cred_t * /*credential*/) {
  if (running_in_slurmd()) main_library().release_job(ended_job_id(*job));
  return SLURM_SUCCESS;
}

void prep_p_required(prep_call_type_t call, bool *is_required) {
  *is_required = call == PREP_EPILOG;
}

// The loader insists on these.
void prep_p_register_callbacks(prep_callbacks_t * /*callbacks*/) {}
int prep_p_prolog_slurmctld(job_record_t * /*job*/, bool *is_async) {
  *is_async = false;
  return SLURM_SUCCESS;
}
int prep_p_epilog_slurmctld(job_record_t * /*job*/, bool *is_async) {
  *is_async = false;
  return SLURM_SUCCESS;
}

}  // extern "C"
