// SPDX-License-Identifier: GPL-2.0-or-later
// The SLURM_FPGA_* variables, for a task and for `sfpga env`.
#pragma once

#include <map>
#include <string>

#include "protocol/request.h"
#include "records/job_state.h"

namespace sfpga {

inline const std::string channel_variable = "SLURM_FPGA_CHANNEL";
inline const std::string channel_device_variable = "SLURM_FPGA_CHANNEL_DEVICE";

inline const std::string slot_variable_prefix = "SLURM_FPGA_REMOTE_";

using Variables = std::map<std::string, std::string>;

// Gives the fixed names that we set. One that does not apply is removed from the environment.
Strings variable_names();
// Gives Noctua 2's variable for a link. There is one for each link of the whole job.
inline std::string link_variable(std::size_t index) { return "FPGALINK" + std::to_string(index); }

// Picks the names that we have set. Where the FPGAs are not ours, a link's variable may be another
// plugin's, so it counts only beside one of ours, or if the job `has_units`.
Strings our_variables_among(char **environment, bool has_units);

// `holder` is the unit that the job has: `unit` itself, or its board.
PreparedUnit describe_unit(const Unit &unit, const BoardDevices &board, const HeldUnit &holder);

// Gives the variables of a process that has `units`, and is the node's rank `local_rank`.
Variables variables_for(const std::vector<PreparedUnit> &units, Channel channel,
                        std::size_t local_rank);

Variables variables_for(const SlotGrant &grant);

// Adds the variables of the links, for a process that has `units` on `node`.
void add_links(const Network &network, const std::string &node,
               const std::vector<PreparedUnit> &units, Variables &variables);

}  // namespace sfpga
