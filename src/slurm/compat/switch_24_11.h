// SPDX-License-Identifier: GPL-2.0-or-later
// The switch interface of Slurm 24.11. It defines the exported hooks, so only the plugin includes
// it.
#pragma once

#include "slurm/compat/switch_hooks.h"

using sfpga::Allocation;
using sfpga::slurm::Buffer;
namespace hooks = sfpga::switch_hooks;

// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {

int switch_p_restore(bool /*recover*/) { return hooks::restore(); }
void switch_p_job_start(job_record *job) { hooks::job_start(job); }
void switch_p_job_complete(job_record *job) { hooks::job_complete(job); }

void switch_p_pack_jobinfo(Allocation *info, Buffer *buffer, std::uint16_t /*protocol*/) {
  hooks::pack(info, buffer);
}
int switch_p_unpack_jobinfo(Allocation **info, Buffer *buffer, std::uint16_t /*protocol*/) {
  return hooks::unpack(info, buffer);
}
void switch_p_pack_stepinfo(Allocation *info, Buffer *buffer, std::uint16_t /*protocol*/) {
  hooks::pack(info, buffer);
}
int switch_p_unpack_stepinfo(Allocation **info, Buffer *buffer, std::uint16_t /*protocol*/) {
  return hooks::unpack(info, buffer);
}

int switch_p_build_stepinfo(Allocation **info, slurm_step_layout_t * /*layout*/,
                            sfpga::slurm::Step *step) {
  return hooks::build_step_info(info, step);
}
void switch_p_extern_stepinfo(Allocation **info, job_record *job) {
  hooks::build_extern_step_info(info, job);
}
void switch_p_duplicate_stepinfo(Allocation *source, Allocation **copy) {
  hooks::duplicate_step_info(source, copy);
}
void switch_p_free_stepinfo(Allocation *info) { hooks::free_step_info(info); }

// The loader insists on these. We keep no state file, and the work on the node is done from SPANK,
// whose hooks run for batch steps too and can fail a job without draining its node.
int switch_p_save() { return SLURM_SUCCESS; }
int switch_p_job_preinit(void * /*step*/) { return SLURM_SUCCESS; }
int switch_p_job_init(void * /*step*/) { return SLURM_SUCCESS; }
int switch_p_job_postfini(void * /*step*/) { return SLURM_SUCCESS; }
int switch_p_fs_init(void * /*step*/) { return SLURM_SUCCESS; }
int switch_p_job_step_complete(Allocation * /*info*/, char * /*nodes*/) { return SLURM_SUCCESS; }
void switch_p_extern_step_fini(std::uint32_t /*job_id*/) {}
int switch_p_job_attach(Allocation * /*info*/, char *** /*env*/, std::uint32_t /*node*/,
                        std::uint32_t /*task*/, std::uint32_t /*nodes*/, std::uint32_t /*tasks*/,
                        std::uint32_t /*rank*/) {
  return SLURM_SUCCESS;
}

}  // extern "C"
// NOLINTEND(misc-definitions-in-headers)
