// SPDX-License-Identifier: GPL-2.0-or-later
// Replaces Slurm's pick of units for a starting job by ours.
#pragma once

#include "records/allocation.h"
#include "sched/demand.h"
#include "slurm/slurmctld/gres/history.h"
#include "slurm/slurmctld/gres/job_gres.h"
#include "slurm/slurmctld/gres/node_gres.h"
#include "slurm/slurmctld/node_extra_cache.h"

namespace sfpga::slurm {

// What the select plugin has settled for a job that starts.
struct Selection {
  std::map<std::string, Bits> closed;  // By node. What overlaps these is not for the job.
  bool takes_all = false;              // See takes_boards().
};

// By the offset of the node.
using CountsByNode = std::vector<Counts>;

// Slurm has chosen the nodes and counted right, but its bits may be of the wrong type, and it has
// charged only that type. On a plain node its pick stands.
CountsByNode undo_slurms_pick(const Config &config, const NodeExtraCache &extras, JobGres &job);

// Then picks units, charges all that they overlap, and fills in `allocation`. If the job cannot
// have its units, or `allocation` holds an error already, it gets none on any node.
void place_job(const ControllerConfig &config, const NodeExtraCache &extras, const History &history,
               job_record_t &job, const Selection &selection, const CountsByNode &counts,
               Allocation &allocation);

// The node's layout, if slurm.conf and fpga.yaml agree on it.
Result<const Layout *> agreed_layout(const ControllerConfig &config, const node_record_t &node,
                                     const NodeGres &gres);

Member member_of(const std::string &node, const Layout &layout, const Strings &units);

}  // namespace sfpga::slurm
