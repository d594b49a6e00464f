// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/job_notes.h"

#include <span>

namespace sfpga::slurm {

std::optional<std::string> spank_variable(char **environment, std::uint32_t size,
                                          const std::string &name) {
  const std::string prefix = name + "=";
  for (const char *entry : std::span(environment, environment != nullptr ? size : 0)) {
    const std::string_view text = entry != nullptr ? entry : "";
    if (text.starts_with(prefix)) return std::string(text.substr(prefix.size()));
  }
  return std::nullopt;
}

void set_spank_variable(char **&environment, std::uint32_t &size, const std::string &name,
                        const std::optional<std::string> &value) {
  if (!value && !spank_variable(environment, size, name)) return;
  char **changed = allocate<char *>(size + 2);
  std::uint32_t count = 0;
  for (char *entry : std::span(environment, environment != nullptr ? size : 0)) {
    if (text_of(entry).starts_with(name + "=")) {
      xfree(entry);
    } else {
      changed[count++] = entry;
    }
  }
  if (value) assign_string(changed[count++], name + "=" + *value);
  xfree(environment);
  environment = changed;
  size = count;
}

Result<Designs> designs_in(char **spank_environment, std::uint32_t size,
                           const std::string &variable) {
  const auto text = spank_variable(spank_environment, size, variable);
  return text ? decode_designs(*text) : Designs{};
}

std::string next_task_of(const job_record_t &job) {
  if (is_set(job.array_task_id)) return std::to_string(job.array_task_id);
  if (job.array_recs == nullptr || job.array_recs->task_id_bitmap == nullptr) return "";
  return std::to_string(bit_ffs(job.array_recs->task_id_bitmap));
}

Result<Designs> next_designs_of(const job_record_t &job, const std::string &variable) {
  return designs_of_task(TRY(designs_in(job.spank_job_env, job.spank_job_env_size, variable)),
                         next_task_of(job));
}

std::optional<SlotRequest> slot_request_in(char **spank_environment, std::uint32_t size) {
  const auto text = spank_variable(spank_environment, size, remote_variable);
  if (!text) return std::nullopt;
  const Result<SlotRequest> request = parse_slot_request(*text);
  return request ? std::optional(*request) : std::nullopt;
}

}  // namespace sfpga::slurm
