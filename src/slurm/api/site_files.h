// SPDX-License-Identifier: GPL-2.0-or-later
// Finds and reads fpga.yaml, and has the small things that need only Slurm's public library.
#pragma once

#include <string>

#include "config/config.h"

namespace sfpga::slurm {

// The file is beside slurm.conf. Configless Slurm does not fetch it, so then it is in Slurm's
// configuration folder.
Path config_file_for(const Path &slurm_conf_dir);
// Gives the file that $SLURM_CONF names, or else that in Slurm's configuration folder.
Path default_slurm_conf();
Path default_config_file();
Result<Config> load_config(const Path &file);

// Also saves a good file as `copy`, as far as that can be written.
Result<Config> load_config_and_keep_copy(const Path &file, const Path &copy);
// `file` is only a label for messages.
Result<Config> parse_site_config(const Path &file, const std::string &text);
// Expands n[01-16], and the like of /dev/fpga[0-3].
Result<Strings> expand_host_list(const std::string &list);
std::string as_host_list(const Strings &names);

// Gives the release in the form 24.11.5.
std::string built_for_slurm();
// Gives the text for --version.
std::string version_line();

// Gives $SLURMD_NODENAME, or else the short host name.
std::string local_node_name();

}  // namespace sfpga::slurm
