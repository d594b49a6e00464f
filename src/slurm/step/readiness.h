// SPDX-License-Identifier: GPL-2.0-or-later
// What a job's extern step leaves for its other steps and its epilog, in slurmd's spool folder.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/protocol.h"

namespace sfpga::slurm {

struct Readiness {
  std::string agent_dir;
  Channel channel = no_channel;
  std::vector<PreparedUnit> units;
  std::string error;  // Why no task of the job may start, after the name of the node at fault.
  bool awaits_other_nodes = false;  // Nobody has asked yet how the job's other nodes fared.
};

Status write_readiness(const Path &file, const Readiness &readiness);
Result<Readiness> read_readiness(const Path &file);

// Every variable that we set. One that does not apply to a step is removed from its environment.
Strings step_variable_names();
// The variables of a step that holds `unit_names`, which must all have been prepared.
Result<std::map<std::string, std::string>> step_variables(const Readiness &readiness,
                                                          const Strings &unit_names);

}  // namespace sfpga::slurm
