// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/controller.h"

#include "slurm/guard.h"
#include "slurm/slurmctld/gres/exclusive.h"
#include "slurm/slurmctld/gres/placing.h"
#include "slurm/slurmctld/state.h"

namespace sfpga::slurm {
namespace {

// Records how many regions each board has, since the accounts outlive fpga.yaml.
void note_regions(const Config &config, JobRecord &record) {
  for (RecordedNode &node : record.nodes) {
    for (const std::string &unit : node.units) {
      if (const auto regions = regions_of_board(config, node.name, unit))
        node.regions.push_back(*regions);
    }
  }
}

void write_record(job_record_t &job, const Allocation &allocation) {
  JobRecord record = record_of(allocation);
  note_regions(*current_config(), record);
  assign_string(job.admin_comment, with_record(text_of(job.admin_comment), record));
}

// Gives false, and mends that, if Slurm's GRES counts are not yet or no longer ours.
bool counts_are_ours() {
  ControllerState &ours = state();
  if (ours.is_rebuilt && !ours.extras.has_lapsed()) return true;
  rebuild_once();
  ours.extras.follow(*current_config());
  ours.slots.reconcile(*current_config(), ours.extras);
  wake_schedulers();
  return false;
}

// A heterogeneous job has the licence on its first component, which Slurm starts first.
bool needs_a_channel(const Config &config, const JobTest &test) {
  return !test.is_for_reservation() &&
         (names_channel_license(text_of(test.job.licenses)) || !needs_no_fpgas(config, test));
}

Allocation &open_allocation(job_record_t &job) {
  rebuild_once(&job);
  return state().allocations.open(job);
}

Allocation &give_units(const ControllerConfig &config, job_record_t &job, JobGres &gres,
                       const Selection &selection) {
  ControllerState &ours = state();
  const CountsByNode counts = undo_slurms_pick(config, ours.extras, gres);
  rebuild_once(&job);
  for (node_record_t *node : gres.nodes()) ours.extras.follow(config, *node);
  Allocation &allocation = open_allocation(job);
  place_job(config, ours.extras, ours.history, job, selection, counts, allocation);
  ours.history.note_start(config, allocation);
  if ((slurm_conf.private_data & PRIVATE_DATA_JOBS) != 0) wake_thread();  // It lists held units.
  // Reading every node's Extra anew keeps the next job from failing for the same cause.
  if (!allocation.error.empty()) ours.extras.follow(config);
  return allocation;
}

void begin_launch(const ControllerConfig &config, job_record_t &job, Allocation &allocation) {
  ControllerState &ours = state();
  if (allocation.channel == no_channel) ask_for_requeue(job, LaunchEvent::fault);
  ours.slots.give(config, job, allocation);
  ours.journal.add(JournalEntry::of(allocation));
  if (allocation.error.empty() && allocation.is_reported() && allocation.node_count() > 0)
    defer_warning(job);
  ours.slots.reconcile(config, ours.extras);
  if (is_requeuing(allocation.launch)) {
    ours.launches.review(job);
    wake_thread();
  } else if (!allocation.error.empty()) {
    log_error(fmt::format("job {}: {}", job.job_id, allocation.error));
    ask_for_audit();  // Wrong counts may be the cause.
  }
  write_record(job, allocation);
  // Without units Slurm refuses srun its step, so no task would tell it why.
  const bool is_sruns = job.batch_flag == 0 && allocation.client_wait_s == 0;
  if (is_sruns && !allocation.error.empty() && allocation.units.empty()) tell_client(job);
}

}  // namespace

void restore_controller() {
  reload_config();
  state().roll_call.note_start();
  state().journal.open(state().roll_call.is_on());
  state().is_rebuilt = false;
  state().is_in_control = true;
  start_thread();
  wake_thread();
}

void retire_controller() {
  state().is_in_control = false;
  state().roll_call.note_stop();
}

int test_job(const JobTest &test) {
  ControllerState &ours = state();
  // Without our switch plugin nothing would place or clean the units.
  if (!ours.is_in_control) return test.forward();
  const auto config = current_config();
  if (ours.roll_call.is_on() && test.is_for_now() && needs_a_channel(*config, test))
    return SLURM_ERROR;
  if (needs_no_fpgas(*config, test)) return test.forward();
  // Slurm may be walking its reservations as it tests a new one. For a job it has already copied
  // them, which the rebuild comes too late for.
  if (test.may_write_nodes() && !test.is_for_reservation() && !counts_are_ours() &&
      !reservations_of_units().empty())
    return SLURM_ERROR;
  if (!ours.selector || !ours.selector->is_for(*config))
    ours.selector.emplace(config, ours.extras, ours.history, ours.allocations, ours.board_waiters);
  const int code = ours.selector->test(test);
  const auto retry = ours.selector->take_retry_time();
  if (retry && code != SLURM_SUCCESS && ours.launches.retry_at(*retry, test.job)) wake_thread();
  return code;
}

bool may_start_job(job_record &job) {
  if ((!JobGres::of(job) && !slot_request_of(job)) || counts_are_ours()) return true;
  job.state_reason = WAIT_RESOURCES;
  return false;
}

void start_job(job_record &job) {
  const auto config = current_config();
  std::optional<Selector> &selector = state().selector;
  const Selection selection = selector ? selector->take_selection(job) : Selection{};
  // The only entry of a job that takes all without asking is ours, and has to stay.
  if (!selection.takes_all || !fpga_items(job).empty()) settle_whole_plain_nodes(*config, job);
  if (selection.takes_all) note_all_are_taken(job);
  if (auto gres = JobGres::of(job)) {
    begin_launch(*config, job, give_units(*config, job, *gres, selection));
  } else if (!fpga_items(job).empty() && takes_whole_nodes(job)) {
    // The job was started before we could tell Slurm the flags of our GRES.
    Allocation &allocation = open_allocation(job);
    allocation.error =
        "Slurm dropped the FPGAs of this exclusive job as slurmctld started; submit it again";
    begin_launch(*config, job, allocation);
  } else if (wants_channel(*config, job)) {
    Allocation &allocation = open_allocation(job);
    allocation.channel_devices = config->fabric.device;
    begin_launch(*config, job, allocation);
  }
  untype_whole_plain_nodes(*config, job);
}

void complete_job(job_record &job) {
  restore_own_gres(job);
  forget_whole_node_fpgas(job);
  auto gres = JobGres::of(job);
  if (!gres && allocation_of(job) == nullptr) return;
  ControllerState &ours = state();
  const auto config = current_config();
  if (gres) gres->restore_type(config->default_type);
  end_prolog(job);
  if (ours.selector) ours.selector->note_jobs_have_changed();
  if (!ours.is_rebuilt)
    return;  // Slurm is still loading its state, and the rebuild finds this job.
  if (const Allocation *allocation = allocation_of(job)) {
    // From 25.11 scancel can replace the comment, which no hook of ours sees.
    if (!record_in(job)) write_record(job, *allocation);
    ours.journal.note_ending(*allocation);
    ours.extras.follow_teardown(*config, *allocation);
    ours.slots.note_ending(*allocation);
    ours.slots.reconcile(*config, ours.extras);
    ours.history.note_end(*config, job, time(nullptr));
    ours.final_records.note_ending(job, allocation->job);
  }
  keep_only_own_designs(job);
  ours.allocations.note_ending(job);
  ours.finished.note(job);
  // The job may be requeued.
  if (job.details != nullptr) ours.hold_reviews.note_waiting(job.details->submit_time);
  wake_thread();
}

void take_report(job_record &job, NodeReport report) {
  rebuild_once();
  ControllerState &ours = state();
  const auto config = current_config();
  const Allocation *allocation = allocation_of(job);
  if (allocation != nullptr && allocation->job == report.job &&
      report.event == node_event::prepared) {
    if (drain_units_at_fault(*config, ours.extras, ours.witnesses, *allocation, report))
      report.is_nodes_fault = true;
    ours.slots.hear(*allocation, report);
  }
  // The node has just published its fault or its shells. The job's units may soon be free.
  const bool has_published = report.is_nodes_fault || !report.switches.empty();
  for (node_record_t *node : has_published ? nodes_of(job) : std::vector<node_record_t *>{})
    ours.extras.follow(*config, *node);
  const auto deadline = ours.launches.next_deadline();
  ours.launches.take_report(job, report,
                            [&] { return seek_other_hardware(*config, ours.extras, job, report); });
  if (ours.launches.has_work() || ours.extras.has_news() ||
      ours.launches.next_deadline() != deadline)
    wake_thread();
}

}  // namespace sfpga::slurm
