// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/hooks/switch_info.h"

#include <utility>

#include "slurm/compat/headers.h"

namespace sfpga::slurm {
namespace {

const InfoHooks &info_hooks() {
  return *(running_in_slurmstepd() ? step_library().info : main_library().info);
}

}  // namespace

void pack_info(const Allocation *info, Buffer *buffer) noexcept {
  if (info != nullptr) return info_hooks().pack(*info, buffer);
  pack32(0, reinterpret_cast<buf_t *>(buffer));
}

int unpack_info(Allocation **info, Buffer *buffer) noexcept {
  char *data = nullptr;
  std::uint32_t size = 0;
  const int code = unpackmem_ptr(&data, &size, reinterpret_cast<buf_t *>(buffer));
  *info = code == SLURM_SUCCESS && size > 0 ? info_hooks().decode({data, size}) : nullptr;
  return code;
}

int build_step_info(Allocation **info, const Allocation *of_job, bool whole) noexcept {
  *info = of_job != nullptr ? info_hooks().copy(*of_job, whole) : nullptr;
  return of_job == nullptr || *info != nullptr ? SLURM_SUCCESS : SLURM_ERROR;
}

void duplicate_step_info(const Allocation *source, Allocation **copy) noexcept {
  if (source == nullptr) return;
  *copy = info_hooks().copy(*source, true);
  if (running_in_slurmstepd()) step_library().note_allocation(*source);
}

void free_info(Allocation *info) noexcept {
  if (info != nullptr) info_hooks().free(info);
}

const Allocation *job_info(const job_record *job) noexcept {
  return job != nullptr ? allocation_of(*job) : nullptr;
}

const Allocation *job_info(const Step *step) noexcept {
  return job_info(reinterpret_cast<const step_record_t *>(step)->job_ptr);
}

std::uint32_t channel_of(const job_record *job) noexcept {
  return job_info(job) != nullptr ? info_hooks().channel(*job_info(job)) : NO_VAL;
}

void free_job_info(job_record &job) noexcept {
  free_info(static_cast<Allocation *>(std::exchange(job.switch_jobinfo, nullptr)));
}

}  // namespace sfpga::slurm
