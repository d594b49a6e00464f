// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of `sfpga check`. Each gives its problems, and adds to `warnings`.
#pragma once

#include "config/config.h"

namespace sfpga::cli {

// Of Slurm's files on this host, and of slurmctld.
Strings slurm_problems(const Config &config, Strings &warnings);
// Of plugstack.conf. A relative name in it is looked for in `plugin_dirs`.
Strings plugstack_problems(const Path &file, const std::string &plugin_dirs);
// Those that show only on `node`, which must be this one and run sfpgad.
Strings node_problems(const Config &config, const std::string &node, Strings &warnings);

}  // namespace sfpga::cli
