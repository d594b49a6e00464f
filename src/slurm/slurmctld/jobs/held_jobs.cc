// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/held_jobs.h"

#include "slurm/slurmctld/gres/exclusive.h"
#include "slurm/slurmctld/state.h"
#include "slurm/slurmctld/submit/validate.h"

namespace sfpga::slurm {
namespace {

bool is_held_by_us(const job_record_t &job) {
  return job.priority == 0 && text_of(job.state_desc).starts_with(reason_prefix);
}

// `demand` is null for a job that asks for no units.
Status check_can_do_without_select(const ControllerConfig &config, const job_record_t &job,
                                   const JobConstraints &constraints, Demand *demand) {
  if (!constraints.pool.empty()) TRY(check_slots_can_do_without(config, constraints));
  if (takes_boards(config, job)) TRY(check_whole_nodes_can_do_without(config, constraints));
  return demand != nullptr ? check_units_can_do_without(config, *demand, constraints) : Status{};
}

// An update that repeats the request passes here, since validate_request() checks it.
Status check_can_start(const ControllerConfig &config, job_record_t &job,
                       const job_desc_msg_t &update) {
  if (!config.problem.empty()) return fail("{}", config.problem);
  if (const auto slots = slot_request_of(job)) TRY(check_slots(config, *slots, {}, {}));
  if (update.tres_per_node != nullptr || update.tres_per_task != nullptr) return {};
  const auto gres = JobGres::of(job);
  if (gres) TRY(gres->requests());
  Demands demands(config);
  JobConstraints constraints = JobConstraints::of_job(job);
  constraints.apply(update);
  return check_can_do_without_select(config, job, constraints, demands.find(job));
}

// Gives a key that jobs share if they may use the same nodes, and need the same of them.
Strings likeness_of(const job_record_t &job, const JobConstraints &constraints) {
  const JobNotes notes = JobNotes::of(job);
  Strings key{
      join(constraints.partitions),
      constraints.constraint,
      constraints.reservation,
      constraints.required_nodes,
      constraints.excluded_nodes,
      constraints.pool,
      text_of(job.tres_per_node),
      text_of(job.tres_per_task),
      notes.links.value_or(""),
      fmt::format("{} {} {}", constraints.node_count, constraints.cpus, takes_whole_nodes(job))};
  if (notes.designs) append(key, {*notes.designs, next_task_of(job)});
  return key;
}

void release(job_record_t &job) {
  job.direct_set_prio = 0;
  job.state_reason = WAIT_NO_REASON;
  xfree(job.state_desc);
  set_job_prio(&job);
  wake_schedulers();
}

// Slurm does not say when a node's features change, so we compare a hash of them.
std::size_t hash_of_all_features() {
  std::size_t hash = 0;
  for (int index = 0; const node_record_t *node = next_node(&index); ++index)
    hash =
        hash * 31 + std::hash<std::string_view>()(node->features != nullptr ? node->features : "");
  return hash;
}

}  // namespace

void HoldReviews::note_waiting(time_t submitted) {
  time_t oldest = oldest_unreviewed_;
  while (submitted < oldest && !oldest_unreviewed_.compare_exchange_weak(oldest, submitted)) {
  }
}

void HoldReviews::note_held_job_changes(time_t submitted) {
  note_waiting(submitted);
  is_hold_in_doubt_ = true;
}

bool HoldReviews::is_due(const ControllerConfig &config, const NodeExtraCache &extras,
                         const Slots &slots) const {
  // A busy queue is not gone through for each new job.
  if (std::chrono::steady_clock::now() < last_review_ + std::chrono::seconds(5)) return false;
  const bool is_impaired =
      extras.has_outages() || !slots.out_of_service().empty() || !config.lack_of_select.empty();
  return is_hold_in_doubt_ ||
         (is_impaired && (oldest_unreviewed_ != never || has_new_constraints()));
}

time_t HoldReviews::begin() {
  const time_t oldest = oldest_unreviewed_.exchange(never);
  const bool is_for_all = has_new_constraints();
  last_review_ = std::chrono::steady_clock::now();
  constraints_read_at_ = time(nullptr);
  features_ = hash_of_all_features();
  is_hold_in_doubt_ = false;
  return is_for_all ? 0 : oldest;
}

// Partitions, reservations and the nodes' features decide which nodes a job can have.
bool HoldReviews::has_new_constraints() const {
  return std::max(last_part_update, last_resv_update) >= constraints_read_at_ ||
         hash_of_all_features() != features_;
}

void HeldJobs::review(job_record_t &job, const std::optional<JobGres> &gres) {
  const bool is_ours = is_held_by_us(job);
  if (!gres && !is_ours && !slot_request_of(job) && !takes_boards(config_, job)) return;
  if (job.priority == 0 && !is_ours) return;
  const std::string problem = problem_of(job, gres);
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

void HeldJobs::review_since(time_t since) {
  for (job_record_t *job : items_of<job_record_t>(job_list)) {
    if (!IS_JOB_PENDING(job) || job->details == nullptr || job->details->submit_time < since)
      continue;
    review(*job, JobGres::of(*job));
  }
}

std::string HeldJobs::problem_of(const job_record_t &job, const std::optional<JobGres> &gres) {
  const auto slots = slot_request_of(job);
  if (!config_.problem.empty() && (gres || slots)) return config_.problem;
  // A hold would lose the priority that an administrator has set.
  const bool minds_shortage = is_held_by_us(job) || job.direct_set_prio == 0;
  std::string problem = slots ? problem_of(*slots) : "";
  if (slots && problem.empty() && minds_shortage) problem = shortage_of(*slots);
  if (!problem.empty()) return problem;
  if (!gres) return lack_of_select(job, nullptr);
  const Result<Demand *> demand = demands_.of(job, *gres);
  if (!demand) return demand.error().message;
  problem = lack_of_select(job, *demand);
  return problem.empty() && minds_shortage ? shortage_of(job, **demand) : problem;
}

std::string HeldJobs::lack_of_select(const job_record_t &job, Demand *demand) {
  if (config_.lack_of_select.empty()) return "";
  const JobConstraints constraints = JobConstraints::of_job(job);
  const auto [entry, is_new] = lacks_.try_emplace(likeness_of(job, constraints));
  if (is_new)
    entry->second = error_of(check_can_do_without_select(config_, job, constraints, demand));
  return entry->second;
}

std::string HeldJobs::shortage_of(const SlotRequest &request) const {
  const auto out = slots_.out_of_service().find(request.pool);
  if (out == slots_.out_of_service().end() ||
      request.count + out->second <= config_.pools.at(request.pool).slot_count())
    return "";
  return fmt::format("it needs slots of the pool {} that are out of service", request.pool);
}

std::string HeldJobs::problem_of(const SlotRequest &request) {
  const auto [entry, is_new] = pool_problems_.try_emplace(request.text());
  if (is_new) entry->second = error_of(check_slots(config_, request, {}, {}));
  return entry->second;
}

std::string HeldJobs::shortage_of(const job_record_t &job, Demand &demand) {
  if (job.details == nullptr || !extras_.has_outages()) return "";
  const JobConstraints constraints = JobConstraints::of_job(job);
  const auto [entry, is_new] = shortages_.try_emplace(likeness_of(job, constraints));
  if (is_new) entry->second = find_shortage(constraints, demand);
  return entry->second;
}

std::string HeldJobs::find_shortage(const JobConstraints &constraints, Demand &demand) {
  const Hosts hosts = constraints.hosts(config_);
  std::size_t able = 0;
  std::string short_node;
  bool lacks_required = false;
  for (const Host &host : hosts) {
    if (!host.is_allowed || !host.suits(demand)) continue;
    const Bits &out = extras_.out_of(host.name);
    if (out.empty() || host.layout == nullptr || demand.can_be_placed(*host.layout, out)) {
      ++able;
      continue;
    }
    if (short_node.empty() || host.is_required) short_node = host.name;
    lacks_required = lacks_required || host.is_required;
  }
  if (short_node.empty() || (able >= constraints.nodes_needed(hosts) && !lacks_required)) return "";
  return fmt::format("it needs units that are out of service, as on {}", short_node);
}

Status make_way_for_update(const ControllerConfig &config, job_record_t &job,
                           const job_desc_msg_t &update) {
  const bool is_ours = is_held_by_us(job);
  if (is_ours && job.details != nullptr)
    state().hold_reviews.note_held_job_changes(job.details->submit_time);
  if (update.priority == 0 && is_ours) {
    // Slurm ignores `scontrol hold` for a job that is held, and we would release it later.
    job.state_reason = WAIT_HELD_USER;  // Slurm changes this if an administrator asks.
    xfree(job.state_desc);
    return {};
  }
  const bool is_release = job.priority == 0 && update.priority != 0 && update.priority != NO_VAL;
  const bool is_nice = is_ours && is_set(update.nice);
  if (!is_release && !is_nice) return {};
  // Slurm could start the job before our next review. A shortage keeps it waiting by itself.
  TRY(within(fmt::format("job {} stays held until this is mended", job.job_id),
             check_can_start(config, job, update)));
  // priority/basic would give the job a priority that looks like an administrator's.
  if (is_nice) release(job);
  return {};
}

}  // namespace sfpga::slurm
