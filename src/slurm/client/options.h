// SPDX-License-Identifier: GPL-2.0-or-later
// The --fpga-* options in sbatch, salloc and srun.
#pragma once

#include <string>
#include <string_view>

#include "util/result.h"
#include "util/text.h"

namespace sfpga::slurm {

// These variables of the job's SPANK environment go from the client to slurmctld.
inline const std::string designs_variable = "SFPGA_DESIGNS";

inline const std::string links_variable = "SFPGA_LINKS";
inline const std::string reload_variable = "SFPGA_RELOAD";
inline const std::string remote_variable = "SFPGA_REMOTE";
inline const std::string remote_designs_variable = "SFPGA_REMOTE_DESIGNS";

// sbatch and salloc set this. A job that has it and no script is one that salloc waits for.
inline const std::string allocator_variable = "SFPGA_ALLOCATOR";

// This is set for --gres=none, of which slurmctld would hear nothing.
inline const std::string no_gres_variable = "SFPGA_NO_GRES";
bool declines_gres();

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
                                 const DesignOptions &with, bool in_srun);

// Gives the value for `remote_variable`.
Result<std::string> take_remote(std::string_view option, bool in_srun);

// Gives the value for `links_variable`, from the values of --fpga-links and --fpgalink.
Result<std::string> take_links(const Strings &options, bool in_srun);

// Tells whether this Slurm would abort at a SPANK option that comes without a value.
bool options_need_values();

// Says which of `ours` a word on the command line or in the script looks like, for a client that
// ends before it has taken all its options. The first `components_taken` were in order.
void point_out_misspelt_option(const Strings &ours, std::size_t components_taken);

// Names the designs on a terminal, where srun would otherwise show nothing during a load.
void announce_loads();

// Fails if srun took designs, links or slots and then joined a job, as it does with --jobid.
Status check_options_were_used(std::uint32_t job_id);

}  // namespace sfpga::slurm
