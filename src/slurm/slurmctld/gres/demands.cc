// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/gres/demands.h"

#include "slurm/slurmctld/jobs/job_constraints.h"

namespace sfpga::slurm {

Result<Demand *> Demands::of(const job_record_t &job, const JobGres &gres) {
  constexpr std::size_t most_known = 512;
  const Requests requests = TRY(gres.requests());
  const JobNotes notes = JobNotes::of(job);
  const std::string designs = notes.designs.value_or("");
  const std::string links = notes.links.value_or("");
  const std::string constraint = constraint_in_use(job);
  const unsigned ports =
      links.empty() ? 0
                    : JobConstraints::of_job(job).ports_for(config_, requests, links).value_or(0);
  Strings key{spell(requests), constraint, std::to_string(ports), designs,
              designs.empty() ? "" : next_task_of(job)};
  if (const auto found = known_.find(key); found != known_.end()) return found->second.get();

  const Designs own = TRY(next_designs_of(job, notes.designs));
  TRY(check_list_length(requests, own.size()));
  if (known_.size() >= most_known) known_.clear();
  auto demand = std::make_unique<Demand>(config_, requests, own, constraint, ports);
  return known_.emplace(std::move(key), std::move(demand)).first->second.get();
}

Demand *Demands::find(job_record_t &job) {
  const auto gres = JobGres::of(job);
  return gres ? of(job, *gres).value_or(nullptr) : nullptr;
}

std::string constraint_in_use(const job_record_t &job) {
  if (job.details == nullptr) return "";
  return text_of(job.details->features_use != nullptr ? job.details->features_use
                                                      : job.details->features);
}

}  // namespace sfpga::slurm
