// SPDX-License-Identifier: GPL-2.0-or-later
// The way of the --fpga-* options from a client's command line into its job's SPANK environment.
#pragma once

#include <string>

#include "slurm/hooks/client.h"
#include "util/result.h"
#include "util/text.h"

namespace sfpga::slurm {

Strings option_names();

// Removes the variables of the job from which the client is run.
void forget_inherited_variables();

Status note_option(option::Id id, const std::string &value);
// Checks the options of one component, and attaches them to the job.
Status send_options(spank_t spank);

}  // namespace sfpga::slurm
