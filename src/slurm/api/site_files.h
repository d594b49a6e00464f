// SPDX-License-Identifier: GPL-2.0-or-later
// Finding and reading fpga.yaml. This folder uses only Slurm's public library.
#pragma once

#include <string>

#include "core/config.h"

namespace sfpga::slurm {

// Beside the slurm.conf that $SLURM_CONF names, or else in Slurm's configuration folder.
Path default_config_file();
Result<Config> load_config(const Path &file);

// The same, and if it is good it is saved as `copy`, as far as that can be written.
Result<Config> load_config_and_keep_copy(const Path &file, const Path &copy);
// `file` is only a label for messages.
Result<Config> parse_site_config(const Path &file, const std::string &text);
// For n[01-16], and for the like of /dev/fpga[0-3].
Result<Strings> expand_host_list(const std::string &list);

// $SLURMD_NODENAME, or else the short host name.
std::string local_node_name();

}  // namespace sfpga::slurm
