// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/holds.h"

#include "core/placement.h"
#include "slurm/controller/controller.h"

namespace sfpga::slurm {
namespace {

bool is_held_by_us(const job_record_t &job) {
  return job.priority == 0 && text_of(job.state_desc).starts_with(reason_prefix);
}

// An update that repeats the request has it checked.
std::string bound_to_fail(const Site &site, job_record_t &job, const job_desc_msg_t &update) {
  if (!site.problem.empty()) return site.problem;
  if (const auto slots = slot_request_of(job)) {
    if (const auto pool = check_slots(site, *slots, {}, {}); !pool) return pool.error().message;
  }
  const auto books = JobBooks::of(job);
  if (!books || update.tres_per_node != nullptr || books->request()) return "";
  return books->request().error().message;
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
  if (!books && !slot_request_of(job)) return;
  const bool is_ours = is_held_by_us(job);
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
  if (!site_.problem.empty()) return site_.problem;
  const auto slots = slot_request_of(job);
  // A hold would lose the priority that an administrator has set.
  const bool minds_shortage = is_held_by_us(job) || job.direct_set_prio == 0;
  std::string problem = slots ? problem_of(*slots) : "";
  if (slots && problem.empty() && minds_shortage) problem = shortage_of(*slots);
  if (!problem.empty() || !books) return problem;
  const auto request = books->request();
  if (!request) return request.error().message;
  return minds_shortage ? shortage_of(job, *request) : "";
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

// Those that could not meet it even when idle, and have units out of service.
const Strings &Holds::nodes_short_of(const Request &request) {
  const auto [entry, is_new] = short_nodes_.try_emplace({request.type, request.count});
  for (const std::string &node : is_new ? service_.impaired_nodes() : Strings{}) {
    const Layout *layout = site_.config.layout_of(node);
    if (layout != nullptr &&
        !place(*layout, service_.out_of(node), request.type, request.count, Placement::first_fit))
      entry->second.push_back(node);
  }
  return entry->second;
}

std::string Holds::shortage_of(const job_record_t &job, const Request &request) {
  if (job.details == nullptr || nodes_short_of(request).empty()) return "";
  JobTerms terms = JobTerms::of_job(job);
  terms.excluded_nodes = text_of(job.details->exc_nodes);  // With those that steering has added.
  const Strings key{
      join(terms.partitions),
      terms.constraint,
      terms.reservation,
      terms.required_nodes,
      terms.excluded_nodes,
      fmt::format("{} {} {} {}", terms.node_count, terms.cpus, request.type, request.count)};
  if (!shortages_.contains(key)) shortages_[key] = find_shortage(terms, request);
  return shortages_[key];
}

std::string Holds::find_shortage(const JobTerms &terms, const Request &request) {
  const Hosts hosts = terms.hosts(site_.config);
  const Strings &short_nodes = nodes_short_of(request);
  std::size_t able = 0;
  std::string short_node;
  bool lacks_required = false;
  for (const Host &host : hosts) {
    if (!host.is_allowed || host.count(request.type) < request.count) continue;
    if (!contains(short_nodes, host.name)) {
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
  if (const std::string cause = bound_to_fail(site, job, update); !cause.empty())
    return fail("job {} stays held until this is mended: {}", job.job_id, cause);
  // priority/basic would give it a priority that looks like an administrator's.
  if (is_nice) release(job);
  return {};
}

}  // namespace sfpga::slurm
