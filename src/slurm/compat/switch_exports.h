// SPDX-License-Identifier: GPL-2.0-or-later
// The switch interface of each Slurm series. It defines the exported hooks, so only the plugin
// includes it. A series ignores the hooks that it does not know.
#pragma once

#include "slurm/hooks/switch_info.h"

// These are the plugin's hooks under names of our own, since Slurm renames, adds and drops its own
// from series to series. None of them throws.
namespace sfpga::switch_hooks {

int restore() noexcept;
int save() noexcept;
bool job_may_start(job_record *job) noexcept;
void job_start(job_record *job) noexcept;
void job_complete(job_record *job) noexcept;
int init_namespace() noexcept;

}  // namespace sfpga::switch_hooks

using sfpga::Allocation;
using sfpga::slurm::Buffer;
using sfpga::slurm::job_info;
using sfpga::slurm::Step;
namespace hooks = sfpga::switch_hooks;

// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {

int switch_p_restore(bool /*recover*/) { return hooks::restore(); }
int switch_p_save() { return hooks::save(); }
void switch_p_job_complete(job_record *job) { hooks::job_complete(job); }
int switch_p_fs_init(void * /*step*/) { return hooks::init_namespace(); }

#if SLURM_SERIES_FROM(25, 11)

int switch_p_job_start(job_record *job, bool test_only) {
  if (test_only) return hooks::job_may_start(job) ? SLURM_SUCCESS : SLURM_ERROR;
  hooks::job_start(job);
  return SLURM_SUCCESS;
}
std::uint32_t switch_p_job_channel(job_record *job, char * /*node*/) {
  return sfpga::slurm::channel_of(job);
}

void switch_p_jobinfo_pack(Allocation *info, Buffer *buffer, std::uint16_t /*protocol*/) {
  sfpga::slurm::pack_info(info, buffer);
}
int switch_p_jobinfo_unpack(Allocation **info, Buffer *buffer, std::uint16_t /*protocol*/) {
  return sfpga::slurm::unpack_info(info, buffer);
}
void switch_p_jobinfo_free(job_record *job) { sfpga::slurm::free_job_info(*job); }

// The special steps are the extern and the batch step, which come without a record.
bool switch_p_setup_special_steps() { return true; }
int switch_p_stepinfo_build(Allocation **info, Allocation *of_job, Step *step) {
  return sfpga::slurm::build_step_info(info, of_job, step == nullptr);
}
void switch_p_stepinfo_pack(Allocation *info, Buffer *buffer, std::uint16_t /*protocol*/) {
  sfpga::slurm::pack_info(info, buffer);
}
int switch_p_stepinfo_unpack(Allocation **info, Buffer *buffer, std::uint16_t /*protocol*/) {
  return sfpga::slurm::unpack_info(info, buffer);
}
void switch_p_stepinfo_duplicate(Allocation *source, Allocation **copy) {
  sfpga::slurm::duplicate_step_info(source, copy);
}
void switch_p_stepinfo_free(Allocation *info) { sfpga::slurm::free_info(info); }

#else

void switch_p_job_start(job_record *job) { hooks::job_start(job); }

void switch_p_pack_jobinfo(Allocation *info, Buffer *buffer, std::uint16_t /*protocol*/) {
  sfpga::slurm::pack_info(info, buffer);
}
int switch_p_unpack_jobinfo(Allocation **info, Buffer *buffer, std::uint16_t /*protocol*/) {
  return sfpga::slurm::unpack_info(info, buffer);
}
void switch_p_free_jobinfo(job_record *job) { sfpga::slurm::free_job_info(*job); }  // From 25.05.

int switch_p_build_stepinfo(Allocation **info, slurm_step_layout_t * /*layout*/, Step *step) {
  return sfpga::slurm::build_step_info(info, job_info(step), false);
}
void switch_p_extern_stepinfo(Allocation **info, job_record *job) {
  sfpga::slurm::build_step_info(info, job_info(job), true);
}
void switch_p_pack_stepinfo(Allocation *info, Buffer *buffer, std::uint16_t /*protocol*/) {
  sfpga::slurm::pack_info(info, buffer);
}
int switch_p_unpack_stepinfo(Allocation **info, Buffer *buffer, std::uint16_t /*protocol*/) {
  return sfpga::slurm::unpack_info(info, buffer);
}
void switch_p_duplicate_stepinfo(Allocation *source, Allocation **copy) {
  sfpga::slurm::duplicate_step_info(source, copy);
}
void switch_p_free_stepinfo(Allocation *info) { sfpga::slurm::free_info(info); }

#endif

// The loader insists on these. The work on the node is done from SPANK, whose hooks can fail a job
// without draining its node.
int switch_p_job_preinit(void * /*step*/) { return SLURM_SUCCESS; }
int switch_p_job_init(void * /*step*/) { return SLURM_SUCCESS; }
int switch_p_job_postfini(void * /*step*/) { return SLURM_SUCCESS; }
int switch_p_job_step_complete(Allocation * /*info*/, char * /*nodes*/) { return SLURM_SUCCESS; }
int switch_p_job_attach(Allocation * /*info*/, char *** /*env*/, std::uint32_t /*node*/,
                        std::uint32_t /*task*/, std::uint32_t /*nodes*/, std::uint32_t /*tasks*/,
                        std::uint32_t /*rank*/) {
  return SLURM_SUCCESS;
}
void switch_p_extern_step_fini(std::uint32_t /*job_id*/) {}  // Until 25.11.
void switch_p_stepmgr_init() {}                              // From 26.05.
void switch_p_stepmgr_fini(std::uint32_t /*job_id*/) {}

}  // extern "C"
// NOLINTEND(misc-definitions-in-headers)
