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
  std::map<std::string, Bits> closed;  // The job must not have what overlaps a node's bits here.
  bool takes_all = false;              // See takes_boards().
  bool may_spread = false;             // See Preference.
};

// The index is the node's offset in the job.
using CountsByNode = std::vector<Counts>;

// Slurm has chosen the nodes and counted right, but its bits may be of the wrong type, and it has
// charged only that type. On a plain node its pick stands.
CountsByNode undo_slurms_pick(const Config &config, const NodeExtraCache &extras, JobGres &job);

// Follows undo_slurms_pick(): picks units, charges all that they overlap, and fills in
// `allocation`. If that fails, or `allocation` has an error already, the job gets no unit anywhere.
void place_job(const ControllerConfig &config, const NodeExtraCache &extras, const History &history,
               job_record_t &job, const Selection &selection, const CountsByNode &counts,
               Allocation &allocation);

// Gives the node's layout, if slurm.conf and fpga.yaml agree on it.
Result<const Layout *> agreed_layout(const ControllerConfig &config, const node_record_t &node,
                                     const NodeGres &gres);

// `held` are the bits that jobs have on the node.
BoardShells present_shells(const NodeExtraCache &extras, const History &history,
                           const std::string &node, const Layout &layout, const Bits &held);

Member member_of(const std::string &node, const Layout &layout, const Strings &units);

}  // namespace sfpga::slurm
