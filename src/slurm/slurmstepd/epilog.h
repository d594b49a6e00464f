// SPDX-License-Identifier: GPL-2.0-or-later
// Gives back what a job had on this node. Slurm gives it to no other job until these return.
#pragma once

#include "slurm/slurmstepd/readiness.h"

namespace sfpga::slurm {

Status release_slots(std::uint32_t job_id, const std::string &node, const Readiness &readiness);
Status release_units(std::uint32_t job_id, const std::string &node, const Readiness &readiness);

}  // namespace sfpga::slurm
