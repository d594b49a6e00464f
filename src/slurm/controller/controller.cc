// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/controller.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/admin_comment.h"
#include "slurm/controller/placing.h"
#include "slurm/controller/rebuild.h"
#include "slurm/guard.h"

namespace sfpga::slurm {
namespace {

class WriteLocks {
 public:
  WriteLocks() { lock_slurmctld(levels); }
  WriteLocks(const WriteLocks &) = delete;
  WriteLocks &operator=(const WriteLocks &) = delete;
  ~WriteLocks() { unlock_slurmctld(levels); }

 private:
  // Configuration, jobs, nodes, partitions, federation.
  static constexpr slurmctld_lock_t levels{READ_LOCK, WRITE_LOCK, WRITE_LOCK, READ_LOCK, NO_LOCK};
};

// Slurm has no hook for "the job list is loaded" or "the job's processes are gone", so a thread
// waits for both. It sleeps unless one of them is due.
class Controller {
 public:
  // Never destroyed: slurmctld exits with the thread still running.
  static Controller &instance() {
    static auto *const controller = new Controller;
    return *controller;
  }

  void restore() {
    reload_site();
    rebuilt_ = false;
    std::call_once(thread_started_, [this] { std::thread([this] { keep_house(); }).detach(); });
    wake();
  }

  void start(job_record_t &job, JobBooks &books) {
    undo_slurms_pick(books);
    rebuild_once(&job);
    Allocation &allocation = holdings_.open(job);
    place_job(*current_site(), job, books, allocation);
    if (!allocation.error.empty())
      log_error(fmt::format("job {}: {}", job.job_id, allocation.error));
    assign_string(job.admin_comment,
                  with_record(text_of(job.admin_comment), record_of(allocation)));
  }

  void complete(job_record_t &job, JobBooks &books) {
    books.restore_type(current_site()->config.default_type);
    if (!rebuilt_) return;  // Slurm is still loading its state; the rebuild will find this job.
    holdings_.note_ending(job);
    wake();
  }

 private:
  void rebuild_once(const job_record_t *starting = nullptr) {
    if (rebuilt_) return;
    const auto site = current_site();
    holdings_ = Holdings(ChannelPool(site->parameters.first_channel, site->channel_count));
    rebuilt_ = true;
    rebuild(*site, holdings_, starting);
  }

  void wake() {
    const std::scoped_lock lock(mutex_);
    work_due_ = true;
    work_due_changed_.notify_one();
  }

  [[noreturn]] void keep_house() {
    for (;;) {
      std::unique_lock lock(mutex_);
      work_due_changed_.wait(lock, [this] { return work_due_; });
      work_due_ = false;
      lock.unlock();
      guarded([this] { tidy(); });
      lock.lock();
      work_due_changed_.wait_for(lock, std::chrono::seconds(1), [this] { return !rebuilt_; });
    }
  }

  void tidy() {
    const WriteLocks locks;
    if (slurmctld_config.shutdown_time != 0 || job_list == nullptr) return;
    rebuild_once();
    holdings_.reap();
    if (holdings_.has_ending()) wake();
  }

  Holdings holdings_;  // Guarded by slurmctld's job lock.
  std::atomic<bool> rebuilt_ = false;

  std::once_flag thread_started_;
  std::mutex mutex_;
  std::condition_variable work_due_changed_;
  bool work_due_ = false;
};

}  // namespace

void restore_controller() { Controller::instance().restore(); }

void start_job(job_record &job) {
  if (auto books = JobBooks::of(job)) Controller::instance().start(job, *books);
}

void complete_job(job_record &job) {
  if (auto books = JobBooks::of(job)) Controller::instance().complete(job, *books);
}

std::unique_ptr<Allocation> extern_step_info(const job_record &job) {
  const Allocation *allocation = allocation_of(job);
  return allocation != nullptr ? std::make_unique<Allocation>(*allocation) : nullptr;
}

std::unique_ptr<Allocation> step_info(const Step &step) {
  const job_record_t *job = reinterpret_cast<const step_record_t &>(step).job_ptr;
  const Allocation *allocation = job != nullptr ? allocation_of(*job) : nullptr;
  if (allocation == nullptr) return nullptr;
  auto brief = std::make_unique<Allocation>();
  brief->job = allocation->job;
  brief->channel = allocation->channel;
  return brief;
}

}  // namespace sfpga::slurm
