// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/controller.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "slurm/controller/launches.h"
#include "slurm/controller/placing.h"
#include "slurm/controller/plain_nodes.h"
#include "slurm/controller/rebuild.h"
#include "slurm/guard.h"

namespace sfpga::slurm {
namespace {

class WriteLocks {
 public:
  WriteLocks() { lock_slurmctld(levels()); }
  WriteLocks(const WriteLocks &) = delete;
  WriteLocks &operator=(const WriteLocks &) = delete;
  ~WriteLocks() { unlock_slurmctld(levels()); }

 private:
  static slurmctld_lock_t levels() {
    slurmctld_lock_t wanted{};
    wanted.conf = wanted.part = wanted.fed = READ_LOCK;
    wanted.job = wanted.node = WRITE_LOCK;
    return wanted;
  }
};

// Slurm has no hook for "the job list is loaded" or "the job's processes are gone", so a thread
// waits for both, and runs the audit. It takes slurmctld's locks at most once a second.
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
    in_control_ = true;
    std::call_once(thread_started_, [this] { std::thread([this] { keep_house(); }).detach(); });
    wake();
  }

  void retire() { in_control_ = false; }

  bool may_start() {
    if (rebuilt_) return true;
    rebuild_once();
    return false;
  }

  void start(job_record_t &job, JobBooks &books) {
    const auto site = current_site();

    undo_slurms_pick(site->config, books);
    rebuild_once(&job);
    Allocation &allocation = holdings_.open(job);
    place_job(*site, job, books, allocation);
    if (allocation.is_put_back) {
      launches_.review(job);
      wake();
    } else if (!allocation.error.empty()) {
      log_error(fmt::format("job {}: {}", job.job_id, allocation.error));
      next_audit_ = {};  // Wrong counts may be the cause.
      wake();
    }
    assign_string(job.admin_comment,
                  with_record(text_of(job.admin_comment), record_of(allocation)));
  }

  void complete(job_record_t &job, JobBooks &books) {
    stop_holding_client(job);
    books.restore_type(current_site()->config.default_type);
    if (!rebuilt_) return;  // Slurm is still loading its state; the rebuild will find this job.
    holdings_.note_ending(job);
    wake();
  }

  void take_report(job_record_t &job, const NodeReport &report) {
    rebuild_once();
    launches_.take_report(job, report);
    if (launches_.has_errands()) wake();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void rebuild_once(const job_record_t *starting = nullptr) {
    if (rebuilt_) return;
    const auto site = current_site();
    holdings_ = Holdings(ChannelPool(site->parameters.first_channel, site->channel_count));
    rebuilt_ = true;
    go_through_jobs(*site, starting);
    review_pending_jobs(*site);
  }

  void audit_if_due() {
    if (Clock::now() < next_audit_) return;
    for (const std::string &finding : go_through_jobs(*current_site(), nullptr)) {
      log_error(fmt::format("audit: {}; rebuilt from the job list", finding));
    }
  }

  Strings go_through_jobs(const Site &site, const job_record_t *starting) {
    next_audit_ = Clock::now() + site.parameters.audit_interval;
    for (job_record_t *job : items_of<job_record_t>(job_list)) launches_.review(*job);
    return rebuild(site, holdings_, starting);
  }

  void wake() {
    const std::scoped_lock lock(mutex_);
    work_due_ = true;
    work_due_changed_.notify_one();
  }

  [[noreturn]] void keep_house() {
    for (;;) {
      Clock::time_point sleep_until = Clock::now() + std::chrono::minutes(1);
      guarded([&] { tidy(sleep_until); });
      std::unique_lock lock(mutex_);
      work_due_changed_.wait_for(lock, std::chrono::seconds(1),
                                 [this] { return in_control_ && !rebuilt_ && work_due_; });
      work_due_changed_.wait_until(lock, sleep_until, [this] { return work_due_; });
      work_due_ = false;
    }
  }

  void tidy(Clock::time_point &sleep_until) {
    if (!in_control_) return;
    const WriteLocks locks;
    if (!in_control_ || slurmctld_config.shutdown_time != 0 || job_list == nullptr) return;
    rebuild_once();
    holdings_.reap();
    launches_.run_errands();
    audit_if_due();
    sleep_until = holdings_.has_ending() || launches_.has_errands() ? Clock::now() : next_audit_;
  }

  // Guarded by slurmctld's job lock.
  Holdings holdings_;
  Launches launches_;
  Clock::time_point next_audit_;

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

bool may_start_job(job_record &job) {
  if (!JobBooks::of(job) || Controller::instance().may_start()) return true;
  job.state_reason = WAIT_RESOURCES;
  return false;
}

void start_job(job_record &job) {
  settle_whole_plain_nodes(current_site()->config, job);
  if (auto books = JobBooks::of(job)) Controller::instance().start(job, *books);
}

void complete_job(job_record &job) {
  forget_whole_node_fpgas(job);
  if (auto books = JobBooks::of(job)) Controller::instance().complete(job, *books);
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
