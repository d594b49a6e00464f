// SPDX-License-Identifier: GPL-2.0-or-later
// job_submit/fpga: lets through only the FPGA requests that can be scheduled exactly.
#include <slurm/slurm_errno.h>

#include "slurm/guard.h"
#include "slurm/slurmctld/controller.h"

SFPGA_PLUGIN("FPGA request checks", "job_submit/fpga");

using namespace sfpga::slurm;

namespace {

// A refusal goes to the user and not to the log. An exception refuses too.
template <typename Check>
int decide(char **message, int refusal, Check check) noexcept {
  int code = SLURM_ERROR;
  guarded([&] {
    const sfpga::Status verdict = check();
    if (!verdict) tell_user(message, verdict.error().message);
    code = verdict ? SLURM_SUCCESS : refusal;
  });
  return code;
}

}  // namespace

extern "C" {

int job_submit(job_desc_msg_t *desc, std::uint32_t /*uid*/, char **message) {
  return decide(message, ESLURM_INVALID_GRES, [&] { return validate_submission(*desc, message); });
}

int job_modify(job_desc_msg_t *desc, job_record *job, std::uint32_t uid, char **message) {
  return decide(message, ESLURM_NOT_SUPPORTED, [&] { return validate_update(*desc, *job, uid); });
}

}  // extern "C"
