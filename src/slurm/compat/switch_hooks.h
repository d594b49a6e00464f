// SPDX-License-Identifier: GPL-2.0-or-later
// The switch plugin's hooks under names of our own. Slurm renames, adds and drops them from series
// to series; switch_exports.h maps its names to these. None of them throws.
#pragma once

#include "records/allocation.h"
#include "slurm/opaque.h"

namespace sfpga::switch_hooks {

int restore() noexcept;
int save() noexcept;
bool job_may_start(job_record *job) noexcept;
void job_start(job_record *job) noexcept;
void job_complete(job_record *job) noexcept;
int init_namespace() noexcept;

// Job info and step info are both an Allocation, or null for a job without FPGAs.
void pack(const Allocation *info, slurm::Buffer *buffer) noexcept;
int unpack(Allocation **info, slurm::Buffer *buffer) noexcept;
int build_step_info(Allocation **info, const Allocation *job_info, bool whole) noexcept;
void duplicate_step_info(const Allocation *source, Allocation **copy) noexcept;

}  // namespace sfpga::switch_hooks
