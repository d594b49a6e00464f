// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/job_state.h"

#include "core/admin_comment_json.h"
#include "core/fit_json.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(HeldUnit, name, design, loads, read_back)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JobState, job, uid, units, stagings, is_ready)

constexpr unsigned job_state_version = 1;

Strings HeldUnit::bitstreams() const {
  Strings paths;
  for (const Load &load : loads) paths.push_back(load.image.path);
  return paths;
}

Result<JobState> read_job_state(const Path &agent_dir, std::uint32_t job_id) {
  const Path file = job_state_file(agent_dir, job_id);
  return decode_document<JobState>(file.native(), job_state_version, TRY(read_file(file)));
}

Status write_job_state(const Path &agent_dir, const JobState &state) {
  TRY(make_directories(job_states_dir(agent_dir), 0700));
  return replace_file(job_state_file(agent_dir, state.job.id),
                      encode_document(job_state_version, state), 0600, Durability::until_reboot);
}

}  // namespace sfpga
