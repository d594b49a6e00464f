// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/step/report.h"

#include <span>

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

Status report_to_controller(const NodeReport &report) {
  std::string comment = encode_report(report);
  job_desc_msg_t update;
  slurm_init_job_desc_msg(&update);
  update.job_id = report.job.id;
  update.admin_comment = comment.data();
  if (slurm_update_job(&update) == SLURM_SUCCESS) return {};
  const char *cause = slurm_strerror(errno);
  return fail("job {}: its load is missing from its AdminComment: {}", report.job.id, cause);
}

Result<std::string> recorded_failure(std::uint32_t job_id) {
  job_info_msg_t *reply = nullptr;
  if (slurm_load_job(&reply, job_id, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS) {
    const char *cause = slurm_strerror(errno);
    return fail("job {}: cannot ask how its other nodes fared: {}", job_id, cause);
  }
  const std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t *)> owner(reply,
                                                                          slurm_free_job_info_msg);
  // The id of an array or a heterogeneous job brings all its members.
  for (const job_info_t &job : std::span(reply->job_array, reply->record_count)) {
    if (job.job_id != job_id) continue;
    const auto record = TRY(find_record(text_of(job.admin_comment)));
    if (record) return record->error;
  }
  return "";
}

}  // namespace sfpga::slurm
