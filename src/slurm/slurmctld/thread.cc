// SPDX-License-Identifier: GPL-2.0-or-later
// Our one thread in slurmctld. It waits for what Slurm has no hook for: that the job list is
// loaded, a job's processes are gone, a finished job is requeued, or a node's Extra has changed. It
// also runs the audit.
//
// It takes only Slurm's own locks, in Slurm's order. It reads the nodes four times a second, and
// unless they have changed it takes the write locks at most once a second.
#include <malloc.h>

#include "slurm/slurmctld/state.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "slurm/guard.h"
#include "slurm/slurmctld/controller.h"

namespace sfpga::slurm {
namespace {

using namespace std::chrono_literals;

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

struct Wakeup {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_due = false;
};

// It is never destroyed, since slurmctld exits with the thread still running.
Wakeup &wakeup() {
  static auto *const instance = new Wakeup;
  return *instance;
}

// slurmctld skips its last saving of the state if it finds a lock held.
bool may_take_locks() { return state().is_in_control && slurmctld_config.shutdown_time == 0; }

bool has_job_list() { return may_take_locks() && job_list != nullptr; }

bool nodes_need_attention() {
  if (!may_take_locks()) return false;
  const auto locks = Locks::for_reading_nodes();
  const ControllerState &ours = state();
  return has_job_list() && ours.is_rebuilt &&
         (ours.extras.has_news() || ours.extras.has_ended_jobs() ||
          ours.extras.is_stale(*current_config()) ||
          ours.hold_reviews.is_due(*current_config(), ours.extras, ours.slots) ||
          ours.reservations.have_changed());
}

bool has_requeued_jobs() {
  if (!may_take_locks()) return false;
  const auto locks = Locks::for_reading_jobs();
  return has_job_list() && state().is_rebuilt && state().finished.has_requeued();
}

// `next_look` is when the finished jobs are next gone through.
void await_work(Clock::time_point sleep_until, Clock::time_point &next_look) {
  const auto earliest = Clock::now() + 1s;
  for (;;) {
    std::unique_lock lock(wakeup().mutex);
    const bool must_rebuild = wakeup().changed.wait_for(lock, 250ms, [] {
      return state().is_in_control && !state().is_rebuilt && wakeup().is_due;
    });
    if (must_rebuild ||
        (Clock::now() >= earliest && (wakeup().is_due || Clock::now() >= sleep_until))) {
      wakeup().is_due = false;
      return;
    }
    lock.unlock();
    if (nodes_need_attention()) return;
    if (Clock::now() < next_look) continue;
    next_look = Clock::now() + 1s;
    if (has_requeued_jobs()) return;
  }
}

Clock::time_point next_round(const ControllerState &ours) {
  const bool is_busy =
      ours.allocations.has_ending() || ours.launches.has_work() || ours.roll_call.is_on();
  Clock::time_point next = is_busy ? Clock::now() : ours.next_audit;
  if (ours.slots.is_waiting()) next = std::min(next, Clock::now() + 2s);
  if (const auto due = ours.journal.trim_due()) next = std::min(next, *due);
  if (const auto deadline = ours.launches.next_deadline())
    next = std::min(next, Clock::now() + std::chrono::seconds(*deadline - time(nullptr)));
  return next;
}

void run_once(Clock::time_point &sleep_until) {
  if (!may_take_locks()) return;
  const auto locks = Locks::for_change();
  if (!has_job_list()) return;
  ControllerState &ours = state();
  const auto config = current_config();
  rebuild_once();
  ours.extras.follow(*config);
  if (ours.reservations.have_changed()) ours.reservations.publish(*config, ours.extras);
  ours.final_records.take(ours.extras.take_ended_jobs());
  ours.allocations.reap();
  ours.extras.publish_held_units(*config);
  if (controller_is_up()) {
    ours.allocations.repeat_kills();
    ours.launches.do_work();
  }
  if (controller_is_up() && ours.roll_call.advance()) {
    ours.journal.settle(*config, ours.extras, ours.roll_call.take_answered());
    wake_schedulers();
  }
  if (ours.launches.meet_deadlines()) {
    wake_schedulers();
    // Nothing may be left to a requeued job but the hardware that it keeps away from.
    ours.next_audit = std::min(ours.next_audit, Clock::now() + 5s);
  }
  for (job_record_t *job : ours.finished.take_requeued()) {
    forget_last_run(*job);
    if (job->details != nullptr) ours.hold_reviews.note_waiting(job->details->submit_time);
  }

  const bool has_news = ours.extras.take_news();
  if (has_news || Clock::now() >= ours.next_audit) audit();
  if (has_news) wake_schedulers();
  if (ours.hold_reviews.is_due(*config, ours.extras, ours.slots))
    HeldJobs(*config, ours.extras, ours.slots).review_since(ours.hold_reviews.begin());
  ours.slots.reconcile(*config, ours.extras);
  ours.journal.trim(ours.allocations, ours.extras, ours.slots);
  sleep_until = next_round(ours);
}

// Slurm copies our records of units and jobs as it schedules, saves and answers, in many threads,
// and malloc keeps those pages for good. Giving some back holds up other threads for a moment, so
// it is done only once for so many jobs.
void return_free_memory() {
  constexpr std::uint64_t jobs_between = 500;
  static std::uint64_t closed_before = 0;
  const std::uint64_t closed = state().allocations.closed_count();
  if (closed - closed_before < jobs_between) return;
  closed_before = closed;
  malloc_trim(0);
}

[[noreturn]] void thread_main() {
  Clock::time_point next_look;
  for (;;) {
    Clock::time_point sleep_until = Clock::now() + 1min;
    guarded([&] { run_once(sleep_until); });
    return_free_memory();
    guarded([&] { await_work(sleep_until, next_look); });
  }
}

}  // namespace

void start_thread() {
  static std::once_flag is_started;
  std::call_once(is_started, [] { std::thread(thread_main).detach(); });
}

void wake_thread() {
  const std::scoped_lock lock(wakeup().mutex);
  wakeup().is_due = true;
  wakeup().changed.notify_one();
}

void audit_now() {
  const auto locks = Locks::for_change();
  if (!has_job_list()) return;
  rebuild_once();
  state().extras.follow(*current_config());
  audit();
}

}  // namespace sfpga::slurm
