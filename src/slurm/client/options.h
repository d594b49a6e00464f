// SPDX-License-Identifier: GPL-2.0-or-later
// The --fpga-* options in sbatch, salloc and srun.
#pragma once

#include <string>
#include <string_view>

#include "util/result.h"
#include "util/text.h"

namespace sfpga::slurm {

// Slurm would refuse a misspelt request for FPGAs without saying what is wrong with it.
Status check_gres_option();

// The options that go with a job's designs.
struct DesignOptions {
  std::string bind;
  bool reuse = false;
};

// Gives the value for either variable of designs, from the option called `name`. Files are opened,
// hashed and copied here, as the user.
Result<std::string> take_designs(std::string_view name, std::string_view option,
                                 const DesignOptions &with);

// Tells whether this is an srun that starts a step in a job that exists.
bool joins_a_job();

// Gives the value for `step_designs_variable`. The load follows at once, so nothing is copied.
Result<std::string> take_step_designs(std::string_view option, const DesignOptions &with);

// Gives the value for `remote_variable`.
Result<std::string> take_remote(std::string_view option);

// Gives the value for `links_variable`, from the values of --fpga-links and --fpgalink.
Result<std::string> take_links(const Strings &options);

// Says which of `ours` a word on the command line or in the script looks like, for a client that
// ends before it has taken all its options. The first `components_taken` were in order.
void point_out_misspelt_option(const Strings &ours, std::size_t components_taken);

// Names the designs on a terminal, where srun would otherwise show nothing during a load.
void announce_loads();

}  // namespace sfpga::slurm
