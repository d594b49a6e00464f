// SPDX-License-Identifier: GPL-2.0-or-later
// job_submit/audit, for tests only: a job named audit:TOKEN is refused, and has slurmctld audit
// itself and then log that name. So a test is judged by the audit without being helped by it.
#include <thread>

#include "slurm/guard.h"
#include "slurm/slurmctld/controller.h"

#include "slurm/compat/internals.h"

SFPGA_PLUGIN("Runs the FPGA audit", "job_submit/audit");

extern "C" int job_submit(job_desc_msg_t *desc, std::uint32_t /*uid*/, char **message) {
  std::string name = sfpga::slurm::text_of(desc->name);
  if (!name.starts_with("audit:")) return SLURM_SUCCESS;
  // This thread holds locks that the audit needs.
  std::thread([name = std::move(name)] {
    sfpga::slurm::audit_now();
    sfpga::slurm::log_info("finished " + name);
  }).detach();
  sfpga::slurm::assign_string(*message, "the audit has begun");
  return SLURM_ERROR;
}

extern "C" int job_modify(job_desc_msg_t * /*desc*/, job_record * /*job*/, std::uint32_t /*uid*/,
                          char ** /*message*/) {
  return SLURM_SUCCESS;
}
