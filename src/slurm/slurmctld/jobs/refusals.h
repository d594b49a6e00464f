// SPDX-License-Identifier: GPL-2.0-or-later
// What follows when hardware refuses a job's design, and its node cannot tell which is at fault.
//
// The job is requeued once, to other hardware. If that refuses too, the job fails. If that loads
// the design, the first unit leaves service.
#pragma once

#include "records/node_report.h"
#include "sched/load_witnesses.h"
#include "slurm/slurmctld/node_extra_cache.h"

namespace sfpga::slurm {

// The caller of all these holds slurmctld's job and node write locks.
class Witnesses {
 public:
  // Drains each unit that the report shows to be at fault. True if that is the job's own.
  bool hear(const ControllerConfig &config, NodeExtraCache &extras, const Allocation &allocation,
            const NodeReport &report);

 private:
  LoadWitnesses loads_;
};

// Notes on the job what it is to keep away from. False if it has had its second try, or there is no
// other hardware for it.
bool seek_other_hardware(const ControllerConfig &config, const NodeExtraCache &extras,
                         job_record_t &job, const NodeReport &report);

bool has_been_refused(const job_record_t &job);
// The bits of a node that it keeps away from.
Bits bits_that_refused(const job_record_t &job, const std::string &node, const Layout &layout);
// The same for a pool, by the names of boards or slots.
Strings slots_that_refused(const job_record_t &job);

// For a job that is requeued because a node could serve no slots. It keeps away from that node.
void note_node_has_failed(const ControllerConfig &config, job_record_t &job,
                          const std::string &node);
// Empty for most.
std::string node_that_failed(const job_record_t &job);

// For a pending job: lets it go back to either, once nothing else is left to it.
void review_avoided_hardware(const ControllerConfig &config, const NodeExtraCache &extras,
                             job_record_t &job);

}  // namespace sfpga::slurm
