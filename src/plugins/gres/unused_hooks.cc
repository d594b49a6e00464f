// SPDX-License-Identifier: GPL-2.0-or-later
// The GRES hooks that Slurm's loader insists on and neither of our GRES plugins needs.
#include "slurm/opaque.h"

extern "C" {

void gres_p_step_hardware_init(bitstr_t * /*bits*/, char * /*settings*/) {}
void gres_p_step_hardware_fini() {}
void *gres_p_prep_build_env(void * /*job_state*/) { return nullptr; }
void gres_p_prep_set_env(char *** /*env*/, void * /*prep*/, int /*node*/) {}

}  // extern "C"
