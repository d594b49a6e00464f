// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/held_jobs.h"

#include "slurm/slurmctld/controller.h"
#include "slurm/slurmctld/gres/exclusive.h"
#include "slurm/slurmctld/submit/without_select.h"

namespace sfpga::slurm {
namespace {

bool is_held_by_us(const job_record_t &job) {
  return job.priority == 0 && text_of(job.state_desc).starts_with(reason_prefix);
}

// `demand` is null for a job that asks for no units.
Status check_can_do_without_select(const Site &site, const job_record_t &job, const JobTerms &terms,
                                   Demand *demand) {
  if (!terms.pool.empty()) TRY(check_slots_can_do_without(site, terms));
  if (takes_boards(site.config, job)) TRY(check_whole_nodes_can_do_without(site, terms));
  return demand != nullptr ? check_units_can_do_without(site, *demand, terms) : Status{};
}

// An update that repeats the request has it checked.
Status check_can_start(const Site &site, job_record_t &job, const job_desc_msg_t &update) {
  if (!site.problem.empty()) return fail("{}", site.problem);
  if (const auto slots = slot_request_of(job)) TRY(check_slots(site, *slots, {}, {}));
  if (update.tres_per_node != nullptr || update.tres_per_task != nullptr) return {};
  const auto books = JobBooks::of(job);
  if (books) TRY(books->requests());
  Demands demands(site.config);
  JobTerms terms = JobTerms::of_job(job);
  terms.apply(update);
  return check_can_do_without_select(site, job, terms,
                                     books ? demands.of(job, *books).value_or(nullptr) : nullptr);
}

// Jobs with the same may use the same nodes, and need the same of them.
Strings likeness_of(const job_record_t &job, const JobTerms &terms) {
  Strings key{join(terms.partitions),
              terms.constraint,
              terms.reservation,
              terms.required_nodes,
              terms.excluded_nodes,
              terms.pool,
              text_of(job.tres_per_node),
              text_of(job.tres_per_task),
              links_of(job),
              fmt::format("{} {} {}", terms.node_count, terms.cpus, takes_whole_nodes(job))};
  if (const auto designs = note_on(job, designs_variable))
    append(key, {*designs, next_task_of(job)});
  return key;
}

void release(job_record_t &job) {
  job.direct_set_prio = 0;
  job.state_reason = WAIT_NO_REASON;
  xfree(job.state_desc);
  set_job_prio(&job);
  wake_schedulers();
}

}  // namespace

void Holds::review(job_record_t &job, const std::optional<JobBooks> &books) {
  const bool is_ours = is_held_by_us(job);
  if (!books && !is_ours && !slot_request_of(job) && !takes_boards(site_.config, job)) return;
  if (job.priority == 0 && !is_ours) return;
  const std::string problem = problem_of(job, books);
  if (is_ours ? text_of(job.state_desc) == reason_prefix + problem : problem.empty()) return;
  if (problem.empty()) {
    release(job);
  } else {
    job.priority = 0;
    job.direct_set_prio = 1;
    job.state_reason = WAIT_HELD;
    assign_string(job.state_desc, reason_prefix + problem);
  }
  last_job_update = time(nullptr);
}

void Holds::review_since(time_t since) {
  for (job_record_t *job : items_of<job_record_t>(job_list)) {
    if (!IS_JOB_PENDING(job) || job->details == nullptr || job->details->submit_time < since)
      continue;
    review(*job, JobBooks::of(*job));
  }
}

std::string Holds::problem_of(const job_record_t &job, const std::optional<JobBooks> &books) {
  const auto slots = slot_request_of(job);
  if (!site_.problem.empty() && (books || slots)) return site_.problem;
  // A hold would lose the priority that an administrator has set.
  const bool minds_shortage = is_held_by_us(job) || job.direct_set_prio == 0;
  std::string problem = slots ? problem_of(*slots) : "";
  if (slots && problem.empty() && minds_shortage) problem = shortage_of(*slots);
  if (!problem.empty()) return problem;
  if (!books) return lack_of_select(job, nullptr);
  const Result<Demand *> demand = demands_.of(job, *books);
  if (!demand) return demand.error().message;
  problem = lack_of_select(job, *demand);
  return problem.empty() && minds_shortage ? shortage_of(job, **demand) : problem;
}

std::string Holds::lack_of_select(const job_record_t &job, Demand *demand) {
  if (site_.lack_of_select.empty()) return "";
  const JobTerms terms = JobTerms::of_job(job);
  const auto [entry, is_new] = lacks_.try_emplace(likeness_of(job, terms));
  if (!is_new) return entry->second;
  if (const Status can = check_can_do_without_select(site_, job, terms, demand); !can)
    entry->second = can.error().message;
  return entry->second;
}

std::string Holds::shortage_of(const SlotRequest &request) const {
  const auto out = slots_.out_of_service().find(request.pool);
  if (out == slots_.out_of_service().end() ||
      request.count + out->second <= site_.config.pools.at(request.pool).slot_count())
    return "";
  return fmt::format("it needs slots of the pool {} that are out of service", request.pool);
}

std::string Holds::problem_of(const SlotRequest &request) {
  const auto [entry, is_new] = pool_problems_.try_emplace(request.text());
  if (!is_new) return entry->second;
  if (const auto pool = check_slots(site_, request, {}, {}); !pool)
    entry->second = pool.error().message;
  return entry->second;
}

std::string Holds::shortage_of(const job_record_t &job, Demand &demand) {
  if (job.details == nullptr || !service_.has_outages()) return "";
  const JobTerms terms = JobTerms::of_job(job);
  const auto [entry, is_new] = shortages_.try_emplace(likeness_of(job, terms));
  if (is_new) entry->second = find_shortage(terms, demand);
  return entry->second;
}

std::string Holds::find_shortage(const JobTerms &terms, Demand &demand) {
  const Hosts hosts = terms.hosts(site_.config);
  std::size_t able = 0;
  std::string short_node;
  bool lacks_required = false;
  for (const Host &host : hosts) {
    if (!host.is_allowed || !host.suits(demand)) continue;
    const Bits &out = service_.out_of(host.name);
    if (out.empty() || host.layout == nullptr || demand.can_be_placed(*host.layout, out)) {
      ++able;
      continue;
    }
    if (short_node.empty() || host.is_required) short_node = host.name;
    lacks_required = lacks_required || host.is_required;
  }
  if (short_node.empty() || (able >= terms.nodes_needed(hosts) && !lacks_required)) return "";
  return fmt::format("it needs units that are out of service, as on {}", short_node);
}

Status make_way_for_update(const Site &site, job_record_t &job, const job_desc_msg_t &update) {
  const bool is_ours = is_held_by_us(job);
  if (is_ours && job.details != nullptr) note_held_job_changes(job.details->submit_time);
  if (update.priority == 0 && is_ours) {
    // Slurm ignores `scontrol hold` for a job that is held, and we would release it later.
    job.state_reason = WAIT_HELD_USER;  // Slurm changes this if an administrator asks.
    xfree(job.state_desc);
    return {};
  }
  const bool is_release = job.priority == 0 && update.priority != 0 && update.priority != NO_VAL;
  const bool is_nice = is_ours && is_set(update.nice);
  if (!is_release && !is_nice) return {};
  // Slurm could start it before our next review. A shortage keeps it waiting by itself.
  TRY(within(fmt::format("job {} stays held until this is mended", job.job_id),
             check_can_start(site, job, update)));
  // priority/basic would give it a priority that looks like an administrator's.
  if (is_nice) release(job);
  return {};
}

}  // namespace sfpga::slurm
