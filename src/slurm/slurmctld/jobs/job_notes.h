// SPDX-License-Identifier: GPL-2.0-or-later
// What a job's client has sent, and our notes beside that. Both are in the job's SPANK environment,
// which Slurm saves and no update reaches.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "model/design.h"
#include "sched/slot_request.h"
#include "slurm/client/options.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// The type that it waited for, while it runs without one.
inline const std::string awaited_type_variable = "SFPGA_AWAITED_TYPE";
// Its own --gres, while it runs with all that --exclusive has brought it.
inline const std::string own_gres_variable = "SFPGA_OWN_GRES";
// See faults_met_by().
inline const std::string faults_met_variable = "SFPGA_FAULTS_MET";
// See refusals.h for these two.
inline const std::string refused_by_variable = "SFPGA_REFUSED_BY";
inline const std::string failed_on_variable = "SFPGA_FAILED_ON";
// See migration.h for these two.
inline const std::string asked_types_variable = "SFPGA_ASKED_TYPES";
inline const std::string own_excludes_variable = "SFPGA_OWN_EXCLUDES";

// Each submission is cleared of them.
inline const std::array all_notes{
    &awaited_type_variable, &own_gres_variable,    &faults_met_variable,  &refused_by_variable,
    &failed_on_variable,    &asked_types_variable, &own_excludes_variable};

std::optional<std::string> spank_variable(char **environment, std::uint32_t size,
                                          const std::string &name);
// Nothing for `value` removes it.
void set_spank_variable(char **&environment, std::uint32_t &size, const std::string &name,
                        const std::optional<std::string> &value);

inline std::optional<std::string> note_on(const job_record_t &job, const std::string &name) {
  return spank_variable(job.spank_job_env, job.spank_job_env_size, name);
}
inline void set_note(job_record_t &job, const std::string &name,
                     const std::optional<std::string> &value) {
  set_spank_variable(job.spank_job_env, job.spank_job_env_size, name, value);
}

Result<Designs> designs_in(char **spank_environment, std::uint32_t size,
                           const std::string &variable = designs_variable);
// The task that a record of an array starts, or will start next. Empty for any other job.
std::string next_task_of(const job_record_t &job);
Result<Designs> next_designs_of(const job_record_t &job, const std::string &variable);

// Nothing also for a text that job_submit/fpga would have refused.
std::optional<SlotRequest> slot_request_in(char **spank_environment, std::uint32_t size);
inline std::optional<SlotRequest> slot_request_of(const job_record_t &job) {
  return slot_request_in(job.spank_job_env, job.spank_job_env_size);
}

// The spec of its --fpga-links, or empty.
inline std::string links_of(const job_record_t &job) {
  return note_on(job, links_variable).value_or("");
}

inline bool is_salloc_job(const job_record_t &job) {
  return job.batch_flag == 0 && note_on(job, allocator_variable);
}

}  // namespace sfpga::slurm
