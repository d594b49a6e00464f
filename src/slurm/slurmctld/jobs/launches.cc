// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/launches.h"

#include "slurm/guard.h"
#include "slurm/slurmctld/jobs/allocations.h"
#include "slurm/slurmctld/jobs/refusals.h"

namespace sfpga::slurm {
namespace {

// After a fault, in place of Slurm's two minutes. It is enough for slurmd to tell the runs apart.
constexpr time_t requeue_delay_s = 10;
constexpr time_t longest_requeue_delay_s = 300;

// One that keeps meeting only the unit that has refused it asks ever more seldom.
time_t requeue_delay_of(const job_record_t &job) {
  constexpr time_t quick_tries = 6;
  return std::clamp((job.restart_cnt - quick_tries) * requeue_delay_s, requeue_delay_s,
                    longest_requeue_delay_s);
}

job_record_t &leader_of(job_record_t &job) {
  job_record_t *leader = job.het_job_id != 0 ? find_job_record(job.het_job_id) : nullptr;
  return leader != nullptr ? *leader : job;
}

std::size_t nodes_preparing(job_record_t &job) {
  std::size_t count = 0;
  for (const job_record_t *component : components_of(job)) {
    const Allocation &allocation = *allocation_of(*component);
    const std::size_t all = allocation.node_count();
    count += all - std::min(all, allocation.ready_nodes.size());
  }
  return count;
}

void begin_prolog(job_record_t &job, Allocation &allocation) {
  if (job.details == nullptr || job.details->prolog_running != 0) return;
  job.details->prolog_running = 1;
  allocation.client_held_until = time(nullptr) + allocation.client_wait_s;
}

void launch_script_again(job_record_t &job) {
  log_info(fmt::format("job {}: its batch script was lost in a restart, and is launched again",
                       job.job_id));
  // Every node has reported, so their prologs are over, whether or not Slurm has heard of that.
  if (job.state_reason == WAIT_PROLOG) job.state_reason = WAIT_NO_REASON;
  for (step_record_t *step : items_of<step_record_t>(job.step_list)) {
    if (step->step_id.step_id == SLURM_BATCH_SCRIPT) delete_step_record(&job, step);
  }
  launch_job(&job);
}

// A design that hangs boards would otherwise go from one to the next until none is left. One
// that no administrator has approved gets one more try.
bool take_another_try(job_record_t &job, const NodeReport &report) {
  constexpr std::uint64_t most_requeues = 3;
  job_record_t &leader = leader_of(job);
  const std::uint64_t met = faults_met_by(job);
  if (!may_be_requeued(job) || met >= most_requeues) return false;
  Designs designs = allocation_of(job)->designs;
  append(designs, allocation_of(job)->remote.designs);
  const bool is_suspect =
      report.has_load_hung && std::ranges::any_of(designs, &Design::is_users_own);
  set_note(leader, &JobNotes::faults_met, std::to_string(is_suspect ? most_requeues : met + 1));
  return true;
}

// In the record of each component.
template <typename Change>
void change_records(job_record_t &job, Change change) {
  for (job_record_t *component : components_of(job)) {
    auto record = record_in(*component);
    if (!record) continue;
    change(*record);
    assign_string(component->admin_comment,
                  with_record(text_of(component->admin_comment), *record));
  }
  last_job_update = time(nullptr);
}

// A component that got no units has no node to wait for, so the others would start without it.
void share_refusal(job_record_t &job) {
  for (const job_record_t *component : components_of(job)) {
    const Allocation &refused = *allocation_of(*component);
    if (refused.error.empty()) continue;
    change_records(job, [&refused](JobRecord &record) {
      if (record.error.empty()) record.error = refused.error;
      record.is_requeued = record.is_requeued || refused.is_put_back;
    });
  }
}

void requeue_job(job_record_t &job) {
  const Allocation &allocation = *allocation_of(job);
  log_info(fmt::format("job {} is requeued: {}", job.job_id,
                       record_in(job).value_or(JobRecord{}).error));
  for (job_record_t *component : all_components_of(job)) {
    if (allocation.met_fault && component->details != nullptr)
      component->details->begin_time = time(nullptr) + requeue_delay_of(leader_of(job));
  }
  if (requeue(leader_of(job)) || allocation_of(job) == nullptr) return;
  // Its user has forbidden it just now. Its nodes read this, and fail it.
  allocation_of(job)->is_put_back = false;
  change_records(job, [](JobRecord &record) { record.is_requeued = false; });
}

}  // namespace

std::vector<job_record_t *> all_components_of(job_record_t &job) {
  std::vector<job_record_t *> components = items_of<job_record_t>(leader_of(job).het_job_list);
  if (components.empty()) components.push_back(&job);
  return components;
}

std::vector<job_record_t *> components_of(job_record_t &job) {
  std::vector<job_record_t *> components = all_components_of(job);
  std::erase_if(components, [](const job_record_t *one) { return allocation_of(*one) == nullptr; });
  return components;
}

bool may_be_requeued(job_record_t &job) {
  const job_record_t &leader = leader_of(job);
  return leader.batch_flag != 0 && leader.details != nullptr && leader.details->requeue != 0;
}

void tell_client(job_record_t &job) {
  std::string message = "error: fpga: " + record_in(job).value_or(JobRecord{}).error;
  srun_user_message(&leader_of(job), message.data());
}

std::uint64_t faults_met_by(job_record_t &job) {
  return parse_unsigned(JobNotes::of(leader_of(job)).faults_met.value_or("")).value_or(0);
}

bool was_requeued_by_us(job_record_t &job) {
  return faults_met_by(job) > 0 || has_been_refused(job);
}

void Launches::take_report(job_record_t &job, const NodeReport &report,
                           const std::function<bool()> &tries_elsewhere) {
  Allocation *allocation = allocation_of(job);
  if (allocation == nullptr || allocation->job != report.job || !is_under_way(job)) return;

  if (report.event == node_event::begun) {
    // A report that timed out on its node can come after the next one.
    if (allocation->client_wait_s > 0 && !allocation->ready_nodes.contains(report.node))
      begin_prolog(job, *allocation);
    if (allocation->client_held_until != 0)
      deadlines_.emplace(allocation->client_held_until, job.job_id);
  } else if (report.event == node_event::no_script) {
    // Otherwise Slurm still has the launch, and a second one would fail the job.
    if (std::exchange(allocation->launch_may_be_lost, false)) {
      errands_[job.job_id] = {report.job, DeferredAction::launch_script};
    }
  } else if (report.event == node_event::prepared) {
    take_outcome(job, report, tries_elsewhere);
  } else if (report.event == node_event::waiting) {
    // A report that timed out on its node can come after the last one.
    if (allocation->ready_nodes.contains(report.node)) return;
    give_time_back(job);
    defer_warning(job);
  } else if (auto record = record_in(job)) {
    if (report.event == node_event::changed) apply_report(report, *record);
    if (report.event == node_event::rewired) {
      allocation->network.spec = report.links;
      record->links = allocation->network.link_names();
      record->omitted_links = 0;
    }
    assign_string(job.admin_comment, with_record(text_of(job.admin_comment), *record));
    last_job_update = time(nullptr);
  }
}

void Launches::take_outcome(job_record_t &job, const NodeReport &report,
                            const std::function<bool()> &tries_elsewhere) {
  Allocation &allocation = *allocation_of(job);
  const bool failed = !report.error.empty();
  if (!failed && allocation.ready_nodes.insert(report.node).second && allocation.waited_until != 0)
    give_time_back(job);
  if (failed && !report.slots_may_be_busy && allocation.remote.is_led_by(report.node))
    allocation.remote.has_failed = true;
  share_refusal(job);
  const std::size_t preparing = nodes_preparing(job);
  const bool is_first_error = failed && record_in(job).value_or(JobRecord{}).error.empty();
  if (is_first_error &&
      (report.is_nodes_fault ? take_another_try(job, report)
                             : report.is_refusal && may_be_requeued(job) && tries_elsewhere())) {
    allocation.is_put_back = allocation.met_fault = true;
    errands_[job.job_id] = {report.job, DeferredAction::requeue};
    // A node that cannot serve slots has no unit that would leave service.
    if (report.lacks_pool) note_node_has_failed(*current_config(), job, report.node);
  }
  change_records(job, [&](JobRecord &record) {
    apply_report(report, record);
    if (record.preparing > 0) record.preparing = preparing;
    record.is_requeued = record.is_requeued || allocation.is_put_back;
  });
  if (!failed && preparing == 0) {
    for (job_record_t *component : components_of(job)) {
      end_prolog(*component);
      // The other nodes take some seconds to hear of this, and to start their tasks.
      if (allocation_of(*component)->holds_warning)
        deadlines_.emplace(time(nullptr) + 4, component->job_id);
    }
  }
  if (record_in(job).value_or(JobRecord{}).is_requeued) return;
  // No task of ours fails for salloc, nor in a first component without FPGAs.
  const Allocation *first = allocation_of(leader_of(job));
  if (failed && (allocation.client_wait_s > 0 || first == nullptr ||
                 (first->type.empty() && first->remote.empty()))) {
    errands_.try_emplace(job.job_id, report.job, DeferredAction::tell_client);
  }
}

void Launches::review(job_record_t &job) {
  Allocation *allocation = allocation_of(job);
  // One that a fault requeued just before slurmctld was restarted.
  if (IS_JOB_PENDING((&job)) && job.details != nullptr && job.details->begin_time > time(nullptr) &&
      job.details->begin_time <= time(nullptr) + longest_requeue_delay_s && was_requeued_by_us(job))
    deadlines_.emplace(job.details->begin_time + 1, job.job_id);
  if (allocation == nullptr) return;
  if (std::exchange(allocation->is_just_unpacked, false)) {
    // A job that is still configuring will be launched by this slurmctld.
    allocation->launch_may_be_lost = !IS_JOB_CONFIGURING((&job));
    if (IS_JOB_COMPLETING((&job))) count_licenses_again(job);
  }
  if (allocation->is_put_back && is_under_way(job))
    errands_[job.job_id] = {allocation->job, DeferredAction::requeue};
  if (allocation->holds_warning && nodes_preparing(job) == 0) allow_warning(job);
  if (allocation->client_held_until == 0) return;
  // The node's extern step may have died. The tasks are safe in any case: they wait on their node.
  if (!is_under_way(job) || time(nullptr) >= allocation->client_held_until) return end_prolog(job);
  deadlines_.emplace(allocation->client_held_until, job.job_id);
  if (job.details != nullptr) job.details->prolog_running = 1;  // Slurm clears it when it starts.
  if (!record_in(job).value_or(JobRecord{}).error.empty()) {
    errands_.try_emplace(job.job_id, allocation->job, DeferredAction::tell_client);
  }
}

std::optional<time_t> Launches::next_deadline() const {
  if (deadlines_.empty()) return std::nullopt;
  return deadlines_.begin()->first;
}

bool Launches::meet_deadlines() {
  bool is_any_due = false;
  while (!deadlines_.empty() && deadlines_.begin()->first <= time(nullptr)) {
    job_record_t *job = find_job_record(deadlines_.extract(deadlines_.begin()).value().second);
    if (job == nullptr) continue;
    is_any_due = is_any_due || IS_JOB_PENDING(job);
    review(*job);
  }
  return is_any_due;
}

void Launches::run_errands() {
  for (const auto &[job_id, entry] : std::exchange(errands_, {})) {
    const auto &[run, errand] = entry;
    job_record_t *job = find_job_record(job_id);
    const Allocation *allocation = job != nullptr ? allocation_of(*job) : nullptr;
    if (allocation == nullptr || allocation->job != run || !is_under_way(*job)) continue;
    switch (errand) {
      case DeferredAction::tell_client:
        tell_client(*job);
        errands_[job_id] = {
            run, DeferredAction::end_job};  // In the next round, when salloc has printed it.
        break;
      case DeferredAction::end_job: end_as_failed(leader_of(*job).job_id); break;
      case DeferredAction::launch_script: launch_script_again(*job); break;
      case DeferredAction::requeue:
        deadlines_.emplace(time(nullptr) + requeue_delay_of(leader_of(*job)) + 2, job_id);
        requeue_job(*job);
        break;
    }
  }
}

void end_prolog(job_record_t &job) {
  Allocation *allocation = allocation_of(job);
  if (allocation == nullptr || std::exchange(allocation->client_held_until, 0) == 0) return;
  if (job.details != nullptr) job.details->prolog_running = 0;
}

}  // namespace sfpga::slurm
