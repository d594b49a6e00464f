// SPDX-License-Identifier: GPL-2.0-or-later
// Which jobs cons_tres can schedule exactly by itself. Without the select plugin the others are
// refused or held.
#pragma once

#include "slurm/slurmctld/jobs/job_constraints.h"

namespace sfpga::slurm {

// Each of these passes if the plugin is loaded.
Status check_units_can_do_without(const ControllerConfig &config, Demand &demand,
                                  const JobConstraints &constraints);
Status check_slots_can_do_without(const ControllerConfig &config,
                                  const JobConstraints &constraints);
// For an --exclusive job.
Status check_whole_nodes_can_do_without(const ControllerConfig &config,
                                        const JobConstraints &constraints);

}  // namespace sfpga::slurm
