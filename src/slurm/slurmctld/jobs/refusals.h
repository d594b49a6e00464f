// SPDX-License-Identifier: GPL-2.0-or-later
// What follows when hardware refuses a job's design, and its node cannot tell which is at fault.
//
// The job is requeued once, to other hardware. If that refuses too, the job fails. If that loads
// the design, the first unit leaves service.
//
// The caller of everything here holds slurmctld's job and node write locks.
#pragma once

#include "records/node_report.h"
#include "sched/load_witnesses.h"
#include "slurm/slurmctld/node_extra_cache.h"

namespace sfpga::slurm {

// Drains each unit that the report shows to be at fault. Tells whether that is the job's own.
bool drain_units_at_fault(const ControllerConfig &config, NodeExtraCache &extras,
                          LoadWitnesses &witnesses, const Allocation &allocation,
                          const NodeReport &report);

// Notes on the job what it is to keep away from. Gives false if the job has had its second try, or
// there is no other hardware for it.
bool seek_other_hardware(const ControllerConfig &config, const NodeExtraCache &extras,
                         job_record_t &job, const NodeReport &report);

bool has_been_refused(const job_record_t &job);
// Gives the bits of a node that the job keeps away from.
Bits bits_that_refused(const job_record_t &job, const std::string &node, const Layout &layout);
// Gives the names of a pool's boards or slots that the job keeps away from.
Strings slots_that_refused(const job_record_t &job);

// Keeps a job away from a node that could serve it no slots, if it has other nodes.
void note_node_has_failed(const ControllerConfig &config, job_record_t &job,
                          const std::string &node);
// Gives that node, or "" if there is none.
std::string node_that_failed(const job_record_t &job);

// Lets a pending job go back to the units or the node that it avoids, once nothing else is left.
void review_avoided_hardware(const ControllerConfig &config, const NodeExtraCache &extras,
                             job_record_t &job);

}  // namespace sfpga::slurm
