// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/client/options.h"

#include "bitstream/resolve.h"
#include "slurm/api/site_files.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

Result<std::string> encode_bitstream_option(std::string_view option) {
  const Config config = TRY(load_config(site_config_file()));
  return within("--fpga-bitstream", resolve_designs(option, config).and_then(encode_designs));
}

Strings inherited_option_variables() {
  return {designs_variable, "_SLURM_SPANK_OPTION_fpga_fpga_bitstream",
          "_SLURM_SPANK_OPTION_fpga_fpga_reload"};
}

}  // namespace sfpga::slurm
