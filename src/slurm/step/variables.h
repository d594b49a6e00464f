// SPDX-License-Identifier: GPL-2.0-or-later
// The SLURM_FPGA_* variables.
#pragma once

#include <map>
#include <string>

#include "agent/job_state.h"
#include "slurm/node/node_setup.h"
#include "slurm/step/readiness.h"

namespace sfpga::slurm {

using Variables = std::map<std::string, std::string>;

// Every variable that we set. One that does not apply to a step is removed from its environment.
Strings variable_names();

// The units that `bits` stand for, in the job's order. Fails unless each was prepared for it.
Result<std::vector<Unit>> units_of_step(const Readiness &readiness, const NodeSetup &setup,
                                        const Bits &bits);

// Those of a task that has `units`.
Variables variables_for(const std::vector<Unit> &units, Channel channel, const Inventory &inventory,
                        const JobState &state);

}  // namespace sfpga::slurm
