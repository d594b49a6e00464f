// SPDX-License-Identifier: GPL-2.0-or-later
// The --fpga-* options in sbatch, salloc and srun.
#pragma once

#include <string>
#include <string_view>

#include "core/result.h"
#include "core/text.h"

namespace sfpga::slurm {

// In the job's SPANK environment, from the client to slurmctld.
inline const std::string designs_variable = "SFPGA_DESIGNS";

// The value for `designs_variable`. Files are opened and hashed here, as the user.
Result<std::string> encode_bitstream_option(std::string_view option);

// Slurm hands a job's SPANK options down through its environment, so that an sbatch inside the job
// would inherit them. These are the names that it uses for ours, without its SLURM_SPANK_ prefix.
Strings inherited_option_variables();

}  // namespace sfpga::slurm
