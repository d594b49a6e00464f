// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/client/options.h"

#include "bitstream/resolve.h"
#include "slurm/api/job_rpc.h"
#include "slurm/api/site_files.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

namespace {

std::vector<std::vector<RecordedDesign>> designs_taken;  // For each component.

Failure not_for_a_step() {
  return fail(
      "--fpga-bitstream is loaded when a job starts, not for a step; give it to the "
      "sbatch or salloc that makes the job");
}

}  // namespace

Result<std::string> take_designs(std::string_view option, bool in_srun) {
  if (in_srun && std::getenv("SLURM_JOB_ID") != nullptr) return not_for_a_step();
  const Config config = TRY(load_config(site_config_file()));
  const Designs designs = TRY(within("--fpga-bitstream", resolve_designs(option, config)));
  designs_taken.push_back(recorded(designs));
  return within("--fpga-bitstream", encode_designs(designs));
}

Status check_job_has_designs(std::uint32_t job_id) {
  if (designs_taken.empty()) return {};
  const auto job = view_job(job_id);
  // Which component took which is not known here.
  if (!job || job->is_component || !job->record.error.empty() ||
      contains(designs_taken, job->record.designs))
    return {};
  return not_for_a_step();
}

Strings inherited_option_variables() {
  return {designs_variable, allocator_variable, "_SLURM_SPANK_OPTION_fpga_fpga_bitstream",
          "_SLURM_SPANK_OPTION_fpga_fpga_reload"};
}

}  // namespace sfpga::slurm
