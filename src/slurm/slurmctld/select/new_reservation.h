// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses the units of a new reservation. Slurm tests a job that stands in for it, and keeps that
// job's pick, which is the lowest free regions even for a board.
#pragma once

#include "slurm/slurmctld/select/occupancy.h"

namespace sfpga::slurm {

// Before the test: a request without a type gets the site's default, as a job's does, and
// units claim no cores.
void prepare_reservation_test(job_record_t &job, const std::string &default_type);
Requests requests_of_reservation(const job_record_t &job);

// After it, with the chosen nodes. False if they do not have that much beside other reservations.
bool pick_for_reservation(job_record_t &job, const Candidates &chosen, Occupancy &occupancy);

}  // namespace sfpga::slurm
