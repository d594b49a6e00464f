// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/launches.h"

#include "slurm/guard.h"
#include "slurm/slurmctld/jobs/allocations.h"
#include "slurm/slurmctld/jobs/job_notes.h"
#include "slurm/slurmctld/jobs/refusals.h"
#include "slurm/slurmctld/jobs/stalls.h"

namespace sfpga::slurm {
namespace {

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

void show_progress(job_record_t &job, const std::string &node) {
  if (job.batch_flag != 0 || !note_of(job, &JobNotes::on_terminal)) return;
  // Each node that waits says so, and one line is enough.
  const Allocation &allocation = *allocation_of(job);
  const auto first = std::ranges::find_if(allocation.units, [&allocation](const auto &entry) {
    return !allocation.ready_nodes.contains(entry.first);
  });
  if (first != allocation.units.end() && first->first != node) return;
  std::string message = fmt::format("fpga: {} is still preparing the FPGAs, after {} s", node,
                                    time(nullptr) - job.start_time);
  srun_user_message(&leader_of(job), message.data());
}

bool take_another_try(job_record_t &job, const NodeReport &report) {
  Designs designs = allocation_of(job)->designs;
  append(designs, allocation_of(job)->remote.designs);
  const bool is_suspect =
      report.has_load_hung && std::ranges::any_of(designs, &Design::is_users_own);
  const auto faults = faults_after_requeue(faults_met_by(job), is_suspect);
  if (!faults || !may_be_requeued(job)) return false;
  set_note(leader_of(job), &JobNotes::faults_met, std::to_string(*faults));
  return true;
}

// Applies `change` to the record of each component of the job.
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
      record.is_requeued = record.is_requeued || is_requeuing(refused.launch);
    });
  }
}

// Gives false if the job goes on, because its user has forbidden a requeue just now.
bool requeue_job(job_record_t &job) {
  const Allocation &allocation = *allocation_of(job);
  log_info(fmt::format("job {} is requeued: {}", job.job_id,
                       record_in(job).value_or(JobRecord{}).error));
  for (job_record_t *component : all_components_of(job)) {
    if (allocation.launch == LaunchState::requeuing_after_fault && component->details != nullptr)
      component->details->begin_time = time(nullptr) + requeue_delay_s(leader_of(job).restart_cnt);
  }
  if (requeue(leader_of(job)) || allocation_of(job) == nullptr) return true;
  // The job's nodes read this, and fail it.
  change_records(job, [](JobRecord &record) { record.is_requeued = false; });
  return false;
}

}  // namespace

std::vector<job_record_t *> all_components_of(job_record_t &job) {
  std::vector<job_record_t *> components = items_of<job_record_t>(leader_of(job).het_job_list);
  if (components.empty()) components.push_back(&job);
  return components;
}

std::vector<job_record_t *> components_of(job_record_t &job) {
  return filtered(all_components_of(job),
                  [](const job_record_t *one) { return allocation_of(*one) != nullptr; });
}

bool may_be_requeued(job_record_t &job) {
  const job_record_t &leader = leader_of(job);
  return leader.batch_flag != 0 && leader.details != nullptr && leader.details->requeue != 0;
}

void ask_for_requeue(job_record_t &job, LaunchEvent why) {
  LaunchState &state = allocation_of(job)->launch;
  if (may_be_requeued(job)) state = next_state(state, why);
}

void tell_client(job_record_t &job) {
  std::string message = "error: fpga: " + record_in(job).value_or(JobRecord{}).error;
  srun_user_message(&leader_of(job), message.data());
}

std::uint64_t faults_met_by(job_record_t &job) {
  return parse_unsigned(note_of(leader_of(job), &JobNotes::faults_met).value_or("")).value_or(0);
}

void Launches::take_report(job_record_t &job, const NodeReport &report,
                           const std::function<bool()> &tries_elsewhere) {
  Allocation *allocation = allocation_of(job);
  if (allocation == nullptr || allocation->job != report.job || !is_under_way(job)) return;

  allocation->node_missed_since.erase(report.node);
  if (report.event == node_event::begun) {
    // A report that timed out on its node can come after the next one.
    if (allocation->client_wait_s > 0 && !allocation->ready_nodes.contains(report.node))
      begin_prolog(job, *allocation);
    if (allocation->client_held_until != 0)
      deadlines_.emplace(allocation->client_held_until, job.job_id);
  } else if (report.event == node_event::no_script) {
    if (allocation->launch == LaunchState::started && is_script_overdue(job, report.node))
      advance(job, LaunchEvent::script_given_up);
    advance(job, LaunchEvent::no_script);
  } else if (report.event == node_event::script_gone) {
    advance(job, LaunchEvent::script_given_up);
  } else if (report.event == node_event::prepared) {
    take_outcome(job, report, tries_elsewhere);
    if (const auto silent = find_silent_node(job, report.node))
      take_outcome(*silent->component, silent->failure, tries_elsewhere);
  } else if (report.event == node_event::waiting) {
    // A report that timed out on its node can come after the last one.
    if (allocation->ready_nodes.contains(report.node)) return;
    give_time_back(job);
    defer_warning(job);
    show_progress(job, report.node);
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
    advance(job, LaunchEvent::fault);
    // A node that cannot serve slots has no unit that would leave service.
    if (report.lacks_pool) note_node_has_failed(*current_config(), job, report.node);
  }
  change_records(job, [&](JobRecord &record) {
    apply_report(report, record);
    if (record.preparing > 0) record.preparing = preparing;
    record.is_requeued = record.is_requeued || is_requeuing(allocation.launch);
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
    advance(job, LaunchEvent::unseen_error);
  }
}

void Launches::review(job_record_t &job) {
  Allocation *allocation = allocation_of(job);
  // A restart of slurmctld loses the deadline of a job that we have just requeued.
  if (IS_JOB_PENDING((&job)) && job.details != nullptr && job.details->begin_time > time(nullptr) &&
      job.details->begin_time <= time(nullptr) + longest_requeue_delay_s &&
      (faults_met_by(job) > 0 || has_been_refused(job)))
    deadlines_.emplace(job.details->begin_time + 1, job.job_id);
  if (allocation == nullptr) return;
  // The restart counts for a job that is being requeued only if that requeue is refused.
  const bool awaits_requeue = is_requeuing(allocation->launch) && is_under_way(job);
  // A job that is still configuring will be launched by this slurmctld.
  if (!awaits_requeue && std::exchange(allocation->is_just_unpacked, false) &&
      !IS_JOB_CONFIGURING((&job)))
    advance(job, LaunchEvent::restart);
  if (sfpga::has_work(allocation->launch) && is_under_way(job)) due_.insert(job.job_id);
  if (allocation->holds_warning && nodes_preparing(job) == 0) allow_warning(job);
  if (allocation->client_held_until == 0) return;
  // The node's extern step may have died. The tasks are safe in any case: they wait on their node.
  if (!is_under_way(job) || time(nullptr) >= allocation->client_held_until) return end_prolog(job);
  deadlines_.emplace(allocation->client_held_until, job.job_id);
  if (job.details != nullptr) job.details->prolog_running = 1;  // Slurm clears it when it starts.
  if (!record_in(job).value_or(JobRecord{}).error.empty()) advance(job, LaunchEvent::unseen_error);
}

void Launches::advance(job_record_t &job, LaunchEvent event) {
  LaunchState &state = allocation_of(job)->launch;
  const LaunchState before = std::exchange(state, next_state(state, event));
  if (state != before && sfpga::has_work(state)) due_.insert(job.job_id);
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

void Launches::do_work() {
  for (const std::uint32_t job_id : std::exchange(due_, {})) {
    job_record_t *job = find_job_record(job_id);
    if (job == nullptr || allocation_of(*job) == nullptr || !is_under_way(*job)) continue;
    switch (allocation_of(*job)->launch) {
      case LaunchState::started:
      case LaunchState::script_in_doubt: break;
      case LaunchState::script_lost:
        advance(*job, LaunchEvent::script_launched);
        launch_script_again(*job);
        break;
      case LaunchState::script_gone:
        log_info(fmt::format("job {}: its batch step is missing from {}", job_id,
                             text_of(job->batch_host)));
        end_as_node_failure(job_id, may_be_requeued(*job));
        break;
      case LaunchState::requeuing:
      case LaunchState::requeuing_after_fault:
        deadlines_.emplace(time(nullptr) + requeue_delay_s(leader_of(*job).restart_cnt) + 2,
                           job_id);
        if (requeue_job(*job)) break;
        advance(*job, LaunchEvent::requeue_refused);
        review(*job);
        break;
      case LaunchState::failing:
        tell_client(*job);
        advance(*job, LaunchEvent::client_told);
        break;
      case LaunchState::ending: end_as_failed(leader_of(*job).job_id); break;
    }
  }
}

void end_prolog(job_record_t &job) {
  Allocation *allocation = allocation_of(job);
  if (allocation == nullptr || std::exchange(allocation->client_held_until, 0) == 0) return;
  if (job.details != nullptr) job.details->prolog_running = 0;
}

}  // namespace sfpga::slurm
