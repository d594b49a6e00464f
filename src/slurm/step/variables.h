// SPDX-License-Identifier: GPL-2.0-or-later
// The SLURM_FPGA_* variables.
#pragma once

#include <map>
#include <string>

#include "slurm/node/node_setup.h"
#include "slurm/step/readiness.h"

namespace sfpga::slurm {

using Variables = std::map<std::string, std::string>;

// Every variable that we set. One that does not apply to a step is removed from its environment.
Strings variable_names();

// Those of a task that holds `bits`. Fails unless they stand for units that were prepared.
Result<Variables> variables_for(const Readiness &readiness, const NodeSetup &setup,
                                const Bits &bits);

}  // namespace sfpga::slurm
