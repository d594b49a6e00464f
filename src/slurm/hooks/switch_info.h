// SPDX-License-Identifier: GPL-2.0-or-later
// The switch plugin's job info and step info. Most jobs have none, and need no library for that.
#pragma once

#include "slurm/hooks/libraries.h"

namespace sfpga::slurm {

// In Slurm's messages and state files, info is one length-prefixed text, which is empty for null.
void pack_info(const Allocation *info, Buffer *buffer) noexcept;
// Fails only if the buffer is short. A record that cannot be read is logged and gives null, since
// an error would make slurmctld drop every job after it in the state file.
int unpack_info(Allocation **info, Buffer *buffer) noexcept;

// Runs in slurmctld, or in the extern step with enable_stepmgr. A failure refuses the step. The
// extern step prepares the node, so it gets the `whole` of its job's info.
int build_step_info(Allocation **info, const Allocation *of_job, bool whole) noexcept;
// In slurmstepd, this is the one hook that shows the extern step its signed step info.
void duplicate_step_info(const Allocation *source, Allocation **copy) noexcept;
void free_info(Allocation *info) noexcept;

// These are for any process that has job records, as slurmstepd does with enable_stepmgr.
const Allocation *job_info(const job_record *job) noexcept;
const Allocation *job_info(const Step *step) noexcept;
std::uint32_t channel_of(const job_record *job) noexcept;
void free_job_info(job_record &job) noexcept;

}  // namespace sfpga::slurm
