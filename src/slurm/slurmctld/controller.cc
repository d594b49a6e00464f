// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/controller.h"

#include <atomic>
#include <condition_variable>
#include <limits>
#include <mutex>
#include <thread>

#include "slurm/guard.h"
#include "slurm/slurmctld/audit.h"
#include "slurm/slurmctld/gres/exclusive.h"
#include "slurm/slurmctld/gres/placing.h"
#include "slurm/slurmctld/gres/reservations.h"
#include "slurm/slurmctld/jobs/finished_jobs.h"
#include "slurm/slurmctld/jobs/held_jobs.h"
#include "slurm/slurmctld/jobs/launches.h"
#include "slurm/slurmctld/jobs/refusals.h"
#include "slurm/slurmctld/select/selector.h"
#include "slurm/slurmctld/slots.h"

namespace sfpga::slurm {
namespace {

class Locks {
 public:
  static Locks for_change() {
    slurmctld_lock_t levels{};
    levels.conf = levels.part = levels.fed = READ_LOCK;
    levels.job = levels.node = WRITE_LOCK;
    return Locks(levels);
  }
  static Locks for_reading_jobs() {
    slurmctld_lock_t levels{};
    levels.job = READ_LOCK;
    return Locks(levels);
  }
  static Locks for_reading_nodes() {
    slurmctld_lock_t levels{};
    levels.conf = levels.node = levels.part = READ_LOCK;
    return Locks(levels);
  }
  Locks(const Locks &) = delete;
  Locks &operator=(const Locks &) = delete;
  ~Locks() { unlock_slurmctld(levels_); }

 private:
  explicit Locks(slurmctld_lock_t levels) : levels_(levels) { lock_slurmctld(levels_); }

  const slurmctld_lock_t levels_;
};

// Slurm has no hook for "the job list is loaded", "the job's processes are gone", "a finished job
// is requeued" or "a node's Extra has changed", so a thread waits for these, and runs the audit. It
// reads the nodes four times a second. Unless they have changed, it takes the write locks at most
// once a second.
class Controller {
 public:
  // Never destroyed: slurmctld exits with the thread still running.
  static Controller &instance() {
    static auto *const controller = new Controller;
    return *controller;
  }

  void restore() {
    reload_config();

    rebuilt_ = false;
    in_control_ = true;
    std::call_once(thread_started_, [this] { std::thread([this] { thread_main(); }).detach(); });
    wake();
  }

  void retire() { in_control_ = false; }

  void audit_now() {
    const auto locks = Locks::for_change();
    if (!is_open()) return;
    rebuild_once();
    extras_.follow(*current_config());
    audit();
  }

  bool may_start() {
    if (rebuilt_ && !extras_.has_lapsed()) return true;
    rebuild_once();
    extras_.follow(*current_config());
    reconcile_slots();
    wake_schedulers();
    return false;
  }

  int test(const JobTest &test) {
    // Without our switch plugin nothing would place or clean the units.
    if (!in_control_) return test.forward();
    const auto config = current_config();
    if (needs_no_fpgas(*config, test)) return test.forward();
    // Slurm may be walking its reservations as it tests a stand-in. For a job it has already copied
    // them, which the rebuild comes too late for.
    if (test.may_write_nodes() && !test.is_for_reservation() && !may_start() &&
        !reservations_of_units().empty())
      return SLURM_ERROR;
    if (!selector_ || !selector_->is_for(*config))
      selector_.emplace(config, extras_, history_, allocations_);
    return selector_->test(test);
  }

  Selection take_selection(const job_record_t &job) {
    return selector_ ? selector_->take_selection(job) : Selection{};
  }

  void note_job_is_waiting(time_t submitted) {
    time_t oldest = oldest_unreviewed_;
    while (submitted < oldest && !oldest_unreviewed_.compare_exchange_weak(oldest, submitted)) {
    }
  }

  void note_held_job_changes(time_t submitted) {
    note_job_is_waiting(submitted);
    is_hold_in_doubt_ = true;
  }

  void start(job_record_t &job, JobGres &gres, const Selection &selection) {
    const auto config = current_config();

    const CountsByNode counts = undo_slurms_pick(*config, extras_, gres);
    rebuild_once(&job);
    for (node_record_t *node : gres.nodes()) extras_.follow(*config, *node);
    Allocation &allocation = allocations_.open(job);
    place_job(*config, extras_, history_, job, selection, counts, allocation);
    history_.note_start(*config, allocation);
    if (!allocation.error.empty()) extras_.follow(*config);  // So that no other job meets the same.
    settle_start(job, allocation);
  }

  // For a job without units.
  void start_with_channel(job_record_t &job) {
    rebuild_once(&job);
    Allocation &allocation = allocations_.open(job);
    allocation.channel_devices = current_config()->fabric.device;
    settle_start(job, allocation);
  }

  // Slurm has dropped its request, as it was started before we could tell Slurm our flags.
  void start_without_units(job_record_t &job) {
    rebuild_once(&job);
    Allocation &allocation = allocations_.open(job);
    allocation.error =
        "Slurm dropped the FPGAs of this exclusive job as slurmctld started; submit it again";
    settle_start(job, allocation);
  }

  void complete(job_record_t &job) {
    end_prolog(job);
    if (selector_) selector_->note_jobs_have_changed();
    if (!rebuilt_) return;  // Slurm is still loading its state; the rebuild will find this job.
    if (const Allocation *allocation = allocation_of(job)) {
      // From 25.11 scancel can replace the comment, which no hook of ours sees.
      if (!record_in(job)) write_record(job, *allocation);
      follow_teardown(*allocation);
      slots_.note_ending(*allocation);
      reconcile_slots();
      history_.note_end(*current_config(), job, time(nullptr));
    }
    allocations_.note_ending(job);
    finished_.note(job);
    if (job.details != nullptr) note_job_is_waiting(job.details->submit_time);  // For a requeue.
    wake();
  }

  void take_report(job_record_t &job, NodeReport report) {
    rebuild_once();
    const auto config = current_config();
    const Allocation *allocation = allocation_of(job);
    if (allocation != nullptr && allocation->job == report.job &&
        report.event == node_event::prepared) {
      if (witnesses_.hear(*config, extras_, *allocation, report)) report.is_nodes_fault = true;
      slots_.hear(*allocation, report);
    }
    // The node has just published its fault. The job's units are about to be free.
    for (node_record_t *node :
         report.is_nodes_fault ? nodes_of(job) : std::vector<node_record_t *>{})
      extras_.follow(*config, *node);
    const auto deadline = launches_.next_deadline();
    launches_.take_report(job, report,
                          [&] { return seek_other_hardware(*config, extras_, job, report); });
    if (launches_.has_errands() || extras_.has_news() || launches_.next_deadline() != deadline)
      wake();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr time_t never = std::numeric_limits<time_t>::max();

  static void write_record(job_record_t &job, const Allocation &allocation) {
    JobRecord record = record_of(allocation);
    note_regions(*current_config(), record);
    assign_string(job.admin_comment, with_record(text_of(job.admin_comment), record));
  }

  void settle_start(job_record_t &job, Allocation &allocation) {
    if (allocation.channel == no_channel)
      allocation.is_put_back = allocation.met_fault = may_be_requeued(job);
    slots_.give(*current_config(), job, allocation);
    if (allocation.error.empty() && allocation.is_reported() && allocation.node_count() > 0)
      defer_warning(job);
    reconcile_slots();
    if (allocation.is_put_back) {
      launches_.review(job);
      wake();
    } else if (!allocation.error.empty()) {
      log_error(fmt::format("job {}: {}", job.job_id, allocation.error));
      next_audit_ = {};  // Wrong counts may be the cause.
      wake();
    }
    write_record(job, allocation);
    // Without units Slurm refuses srun its step, so no task would tell it why.
    const bool is_sruns = job.batch_flag == 0 && allocation.client_wait_s == 0;
    if (is_sruns && !allocation.error.empty() && allocation.units.empty()) tell_client(job);
  }

  // A node has taken the channel down by the end of its epilog, or has said that it has not. One
  // that is down has done neither.
  void follow_teardown(const Allocation &allocation) {
    const auto config = current_config();
    for (const Member &member : allocation.network.members) {
      std::string name = member.node;
      node_record_t *node = find_node_record2(name.data());
      if (node == nullptr) continue;
      extras_.follow(*config, *node);
      if (IS_NODE_DOWN(node) || IS_NODE_NO_RESPOND(node))
        extras_.withhold(*config, *node, allocation.channel);
    }
  }

  void reconcile_slots() {
    const bool was_waiting = slots_.is_waiting();
    const auto were_out = slots_.out_of_service();
    slots_.reconcile(*current_config(), extras_);
    if (slots_.out_of_service() != were_out) {
      next_audit_ = {};  // For the jobs that need those.
      wake();
    }
    if (slots_.is_waiting() && !was_waiting) wake();
  }

  void rebuild_once(const job_record_t *starting = nullptr) {
    if (rebuilt_) return;
    const auto began = Clock::now();
    const auto config = current_config();
    allocations_ =
        ActiveAllocations(ChannelPool(config->parameters.first_channel, config->channel_count),
                          {[this](const job_record_t &job, const Allocation &allocation) {
                             slots_.adopt(job, allocation);
                           },
                           [this](std::uint32_t job_id, const Allocation *allocation) {
                             if (allocation != nullptr) follow_teardown(*allocation);
                             // Its nodes' last word on its slots may not have been read yet.
                             if (allocation != nullptr && !allocation->remote.empty())
                               reconcile_slots();
                             slots_.release(job_id, allocation);
                           },
                           [this](Channel channel) { return extras_.withholds(channel); }});
    extras_ = {};
    published_reservations_ = never;
    if (!config->groups.empty()) register_gres_flags(gres_flags);
    rebuilt_ = true;
    extras_.follow(*config);
    slots_ = Slots(*config, extras_);
    review_saved_jobs();
    follow_node_indexes();
    rebuild_from_jobs(*config, starting);
    reconcile_slots();
    history_.rebuild(*config, starting);
    log_info(fmt::format("took stock of {} jobs in {:.3f} ms", list_count(job_list),
                         std::chrono::duration<double, std::milli>(Clock::now() - began).count()));
  }

  void audit() {
    for (const std::string &finding : rebuild_from_jobs(*current_config(), nullptr)) {
      log_error(fmt::format("audit: {}; rebuilt from the job list", finding));
    }
  }

  // They may need units that are out of service, or no longer need their hold. A busy queue is not
  // gone through for each.
  bool has_jobs_to_review() const {
    if (Clock::now() < last_review_ + std::chrono::seconds(5)) return false;
    const bool is_impaired = extras_.has_outages() || !slots_.out_of_service().empty() ||
                             !current_config()->lack_of_select.empty();
    return is_hold_in_doubt_ ||
           (is_impaired && (oldest_unreviewed_ != never || has_new_constraints()));
  }

  // Partitions and reservations decide which nodes a job can have.
  bool has_new_constraints() const {
    return std::max(last_part_update, last_resv_update) >= constraints_read_at_;
  }

  // Slurm stamps a change to the second, so one may follow ours within the same second.
  bool has_new_reservations() const {
    return last_resv_update != published_reservations_ ||
           (published_at_ <= last_resv_update && time(nullptr) > published_at_);
  }

  void reconcile_reservations() {
    published_reservations_ = last_resv_update;
    published_at_ = time(nullptr);
    publish_reservations(*current_config(), extras_);
  }

  // Gives the submit time of the oldest job that needs it.
  time_t begin_review() {
    const time_t oldest = oldest_unreviewed_.exchange(never);
    const bool is_for_all = has_new_constraints();
    last_review_ = Clock::now();
    constraints_read_at_ = time(nullptr);
    is_hold_in_doubt_ = false;
    return is_for_all ? 0 : oldest;
  }

  Strings rebuild_from_jobs(const ControllerConfig &config, const job_record_t *starting) {
    begin_review();
    next_audit_ = last_review_ + config.parameters.audit_interval;
    finished_.rebuild();
    for (job_record_t *job : items_of<job_record_t>(job_list)) launches_.review(*job);
    return rebuild(config, extras_, slots_, allocations_, starting);
  }

  void wake() {
    const std::scoped_lock lock(mutex_);
    work_due_ = true;
    work_due_changed_.notify_one();
  }

  [[noreturn]] void thread_main() {
    for (;;) {
      Clock::time_point sleep_until = Clock::now() + std::chrono::minutes(1);
      guarded([&] { run_once(sleep_until); });
      guarded([&] { await_work(sleep_until); });
    }
  }

  void await_work(Clock::time_point sleep_until) {
    const auto earliest = Clock::now() + std::chrono::seconds(1);
    for (;;) {
      std::unique_lock lock(mutex_);
      const bool must_rebuild =
          work_due_changed_.wait_for(lock, std::chrono::milliseconds(250),
                                     [this] { return in_control_ && !rebuilt_ && work_due_; });
      if (must_rebuild ||
          (Clock::now() >= earliest && (work_due_ || Clock::now() >= sleep_until))) {
        work_due_ = false;
        return;
      }
      lock.unlock();
      if (nodes_need_attention() || has_requeued_jobs()) return;
    }
  }

  bool nodes_need_attention() {
    if (!may_take_locks()) return false;
    const auto locks = Locks::for_reading_nodes();
    return is_open() && rebuilt_ &&
           (extras_.has_news() || extras_.is_stale(*current_config()) || has_jobs_to_review() ||
            has_new_reservations());
  }

  bool has_requeued_jobs() {
    if (!may_take_locks() || Clock::now() < next_look_for_requeues_) return false;
    next_look_for_requeues_ = Clock::now() + std::chrono::seconds(1);
    const auto locks = Locks::for_reading_jobs();
    return is_open() && rebuilt_ && finished_.has_requeued();
  }

  // slurmctld skips its last saving of the state if it finds a lock held.
  bool may_take_locks() const { return in_control_ && slurmctld_config.shutdown_time == 0; }

  bool is_open() const { return may_take_locks() && job_list != nullptr; }

  void run_once(Clock::time_point &sleep_until) {
    if (!may_take_locks()) return;
    const auto locks = Locks::for_change();
    if (!is_open()) return;
    rebuild_once();
    extras_.follow(*current_config());
    if (has_new_reservations()) reconcile_reservations();
    allocations_.reap();
    if (controller_is_up()) launches_.run_errands();
    if (launches_.meet_deadlines()) {
      wake_schedulers();
      // Nothing may be left to such a job but the hardware that it keeps away from.
      next_audit_ = std::min(next_audit_, Clock::now() + std::chrono::seconds(5));
    }
    for (job_record_t *job : finished_.take_requeued()) {
      forget_last_run(*job);
      if (job->details != nullptr) note_job_is_waiting(job->details->submit_time);
    }
    const bool has_news = extras_.take_news();
    if (has_news || Clock::now() >= next_audit_) audit();
    if (has_news) wake_schedulers();
    if (has_jobs_to_review())
      HeldJobs(*current_config(), extras_, slots_).review_since(begin_review());
    reconcile_slots();
    sleep_until = allocations_.has_ending() || launches_.has_errands() ? Clock::now() : next_audit_;
    if (slots_.is_waiting())
      sleep_until = std::min(sleep_until, Clock::now() + std::chrono::seconds(2));
    if (const auto deadline = launches_.next_deadline())
      sleep_until =
          std::min(sleep_until, Clock::now() + std::chrono::seconds(*deadline - time(nullptr)));
  }

  // Guarded by slurmctld's job lock.
  ActiveAllocations allocations_;
  Launches launches_;
  FinishedJobs finished_;
  History history_;
  Witnesses witnesses_;
  std::optional<Selector> selector_;
  Clock::time_point next_audit_;
  // By its node lock.
  NodeExtraCache extras_;
  Slots slots_;
  Clock::time_point last_review_;
  time_t constraints_read_at_ = 0;
  time_t published_reservations_ = never;
  time_t published_at_ = 0;
  // The thread's own.
  Clock::time_point next_look_for_requeues_;

  std::atomic<time_t> oldest_unreviewed_ = never;  // A submit time.
  std::atomic<bool> is_hold_in_doubt_ = false;
  std::atomic<bool> in_control_ = false;
  std::atomic<bool> rebuilt_ = false;
  std::once_flag thread_started_;
  std::mutex mutex_;
  std::condition_variable work_due_changed_;
  bool work_due_ = false;
};

}  // namespace

void restore_controller() { Controller::instance().restore(); }
void retire_controller() { Controller::instance().retire(); }
void audit_now() { Controller::instance().audit_now(); }

void note_job_is_waiting(time_t submitted) {
  Controller::instance().note_job_is_waiting(submitted);
}

void note_held_job_changes(time_t submitted) {
  Controller::instance().note_held_job_changes(submitted);
}

int test_job(const JobTest &test) { return Controller::instance().test(test); }

bool may_start_job(job_record &job) {
  if ((!JobGres::of(job) && !slot_request_of(job)) || Controller::instance().may_start())
    return true;
  job.state_reason = WAIT_RESOURCES;
  return false;
}

void start_job(job_record &job) {
  const Selection selection = Controller::instance().take_selection(job);
  // The only entry of a job that takes all without asking is ours, and has to stay.
  if (!selection.takes_all || !fpga_items(job).empty())
    settle_whole_plain_nodes(*current_config(), job);
  if (selection.takes_all) note_all_are_taken(job);
  if (auto gres = JobGres::of(job)) {
    Controller::instance().start(job, *gres, selection);
  } else if (!fpga_items(job).empty() && takes_whole_nodes(job)) {
    Controller::instance().start_without_units(job);
  } else if (wants_channel(*current_config(), job)) {
    Controller::instance().start_with_channel(job);
  }
  untype_whole_plain_nodes(*current_config(), job);
}

void complete_job(job_record &job) {
  restore_own_gres(job);
  forget_whole_node_fpgas(job);
  auto gres = JobGres::of(job);
  if (gres) gres->restore_type(current_config()->default_type);
  if (gres || allocation_of(job) != nullptr) Controller::instance().complete(job);
}

void take_report(job_record &job, const NodeReport &report) {
  Controller::instance().take_report(job, report);
}

std::unique_ptr<Allocation> step_info(const Allocation *allocation, bool whole) {
  if (allocation == nullptr) return nullptr;
  if (whole) return std::make_unique<Allocation>(*allocation);
  auto brief = std::make_unique<Allocation>();
  brief->job = allocation->job;
  brief->channel = allocation->channel;
  return brief;
}

const Allocation *job_info(const job_record *job) {
  return job != nullptr ? allocation_of(*job) : nullptr;
}

const Allocation *job_info(const Step *step) {
  return job_info(reinterpret_cast<const step_record_t *>(step)->job_ptr);
}

void free_job_info(job_record &job) { drop_allocation(job); }

}  // namespace sfpga::slurm
