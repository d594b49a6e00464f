// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmstepd/preparation.h"

#include <sys/file.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

#include "configured.h"
#include "confine/closed_devices.h"
#include "confine/device_view.h"
#include "slurm/api/job_rpc.h"
#include "slurm/api/node_rpc.h"
#include "slurm/guard.h"
#include "slurm/slurmstepd/lost_steps.h"
#include "util/clock.h"

namespace sfpga::slurm {
namespace {

using namespace std::chrono_literals;

// This is enough for the agent to kill what the last job left, and to write to a slow disk.
constexpr auto wait_for_claim = 120s;
// This is enough for Slurm to end a job that outlived the failure of its node.
constexpr auto wait_for_last_holder = 120s;
// This is enough for slurmctld to requeue a job, also if it restarts first.
constexpr auto wait_for_requeue = 120s;

Status check_can_offer(const SlotGrant &grant, const NodeSetup &setup) {
  if (setup.pool_agent_dir.empty()) return fail("slurmd knows of no pool that this node reaches");
  for (const Slot &slot : grant.slots) TRY(within(slot.name, check_is_present(slot)));
  return {};
}

// Tells slurmctld every so often that a job still waits for its hardware on this node. Most jobs
// are ready before the first report.
class WaitReports {
 public:
  WaitReports(const JobRun &job, const std::string &node)
      : thread_([this, job, node](const std::stop_token &stop) {
          for (std::chrono::seconds pause = 2s; pause_for(pause, stop); pause = report_interval) {
            has_reported_ = true;
            guarded([&] { static_cast<void>(report_event(job, node, node_event::waiting)); });
          }
        }) {}

  // Stops the reports, and tells whether there has been one.
  bool end() {
    thread_ = {};
    return has_reported_;
  }

 private:
  std::atomic<bool> has_reported_ = false;
  std::jthread thread_;
};

}  // namespace

Preparation::Preparation(const Allocation &allocation, std::string node, const NodeSetup &setup,
                         const Credentials &user, FileDescriptor readiness, Path batch_mark)
    : allocation_(allocation),
      node_(std::move(node)),
      setup_(setup),
      user_(user),
      readiness_(std::move(readiness)),
      batch_mark_(std::move(batch_mark)),
      outcome_{allocation_.job, node_, node_event::prepared, 0, "", {}} {
  begun_ = begin();
  thread_ = std::jthread([this](const std::stop_token &stop) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);  // Signals are for slurmstepd's own threads.
    if (!guarded([&] { run(stop); })) flock(readiness_.get(), LOCK_UN);
  });
}

void Preparation::go_ahead() {
  const std::scoped_lock lock(mutex_);
  may_go_ = true;
  may_go_changed_.notify_one();
}

// Does what must be done before slurmd says that the job has started. It opens no user's file.
Status Preparation::begin() {
  if (allocation_.client_wait_s > 0)
    guarded([this] { return report_event(allocation_.job, node_, node_event::begun); });
  if (!allocation_.error.empty()) return fail("{}", allocation_.error);
  TRY(as_node_fault(close_devices(devices_of(allocation_.remote.slots))));
  if (!expects_units(allocation_, node_, setup_)) return {};
  if (!allocation_.units.contains(node_)) return fail("slurmctld gave the job no units here");
  if (setup_.unit_of_bit.empty()) return fail("slurmd knows of no FPGAs here");
  // This closes units that are not yet clean, before any process of the user's can join the job.
  // The thread asks again, and minds the answer.
  const auto claimed = claim({0s, 2s, {}});
  if (!claimed || claimed->busy) TRY(as_node_fault(close_units()));
  return {};
}

// Only the agent knows whether the units are clean. It opens them again.
Status Preparation::close_units() const {
  for (const Unit &unit : setup_.unit_of_bit) {
    if (contains(allocation_.units.at(node_), unit.name))
      TRY(close_devices(setup_.inventory.at(unit.board).still_of_part(unit.part)));
  }
  return {};
}

void Preparation::run(const std::stop_token &stop) {
  {
    std::unique_lock lock(mutex_);
    may_go_changed_.wait(lock, stop, [this] { return may_go_; });
  }
  if (is_requeuing(allocation_.launch)) pause_for(wait_for_requeue, stop);
  WaitReports wait_reports(allocation_.job, node_);
  const auto reply = begun_ ? have_all_prepared(stop) : Failure(begun_.error());
  const bool has_waited = wait_reports.end();
  for_units_.files.clear();
  for_slots_.files.clear();
  Readiness readiness = bare_readiness(allocation_, node_, setup_);
  if (reply) {
    readiness.units = reply->units;
    outcome_.load_ms = reply->load_ms;
    outcome_.reused = reply->reused;
    outcome_.switches = reply->switches;
    if (for_units_.are_found_here()) outcome_.holds = reply->holds;
  } else {
    note_failure(reply.error());
    readiness.error = fmt::format("{}: {}", node_, outcome_.error);
  }
  if (!stop.stop_requested()) {
    if (!reply) log_error(fmt::format("job {}: {}", allocation_.job.id, outcome_.error));
    if (!reply || has_waited || allocation_.is_reported() || !reply->switches.empty()) report();
  }
  if (!reply && !stop.stop_requested()) await_requeue(stop);
  if (reply && allocation_.has_several_nodes()) readiness.error = error_of(await_other_nodes(stop));
  if (slot_user_ && readiness.error.empty()) {
    const Status opened = within(node_, open_slots(setup_.pool_agent_dir, *slot_user_, user_.uid));
    if (!opened) readiness.error = opened.error().message;
    readiness.own_cgroup = slot_user_->own_cgroup;
  }
  guarded([&] { return settle_readiness(readiness_.get(), readiness); });
  watch_over_start(stop);
  if (path_exists(batch_mark_)) watch_over_batch_step(allocation_.job, node_, batch_mark_, stop);
}

void Preparation::note_failure(const Error &error) {
  outcome_.error = error.message;
  outcome_.is_nodes_fault =
      contains(std::array{Cause::node, Cause::no_agent, Cause::hung_load}, error.cause);
  outcome_.has_load_hung = error.cause == Cause::hung_load;
  outcome_.is_refusal = error.cause == Cause::refused;
  outcome_.failed_unit = error.unit;
  if (error.cause == Cause::no_agent) guarded([this] { return take_boards_out(); });
}

// The slots come first: slurmctld counts on the time by which nothing more is done to them.
Result<AgentReply> Preparation::have_all_prepared(const std::stop_token &stop) {
  const bool leads_slots = allocation_.remote.is_led_by(node_);
  const bool has_units = expects_units(allocation_, node_, setup_);
  if (leads_slots) for_slots_ = TRY(open_designs(allocation_.remote.designs, user_, stop));

  const Status offered = as_node_fault(become_slot_user());
  const Status slots = offered && leads_slots ? have_slots_prepared(stop) : offered;
  outcome_.lacks_pool = !offered || (!slots && slots.error().cause == Cause::no_agent);
  outcome_.is_of_slot = !slots;
  TRY(slots);

  if (!has_units) return AgentReply{};
  for_units_ = TRY(open_designs(allocation_.designs, user_, stop));
  return have_units_prepared(stop);
}

// First releases any job whose end this node has missed: one with our slots, or an earlier run.
Status Preparation::become_slot_user() {
  const SlotGrant &grant = allocation_.remote;
  if (grant.empty()) return {};
  TRY(check_can_offer(grant, setup_));
  const auto is_ours = [names = grant.names()](const Slot &slot) {
    return contains(names, slot.name);
  };
  for (const SlotUser &last : slot_users(setup_.pool_agent_dir)) {
    if (last.job.id == allocation_.job.id || std::ranges::any_of(last.slots, is_ours))
      TRY(release_slot_user(SFPGAD_PATH, setup_.pool_agent_dir, last.job));
  }
  slot_user_ = TRY(add_slot_user(setup_.pool_agent_dir, allocation_.job, grant.slots));
  return {};
}

Status Preparation::have_slots_prepared(const std::stop_token &stop) {
  const auto request = AgentRequest::prepare_slots(allocation_, user_.uid, for_slots_.designs);
  const Timeouts timeouts{wait_for_agent, std::chrono::seconds(request.grant.prepare_s), stop};
  const auto began = Clock::now();
  const auto answer =
      call_agent(setup_.pool_agent_dir, request, timeouts, for_slots_.descriptors());
  outcome_.slots_may_be_busy = Clock::now() - began >= timeouts.for_reply;
  const AgentReply reply = TRY(answer);
  outcome_.slots_load_ms = reply.load_ms;
  outcome_.slots_hold = reply.holds;
  return {};
}

Result<AgentReply> Preparation::have_units_prepared(const std::stop_token &stop) {
  const Timeouts timeouts{wait_for_agent, std::chrono::seconds(setup_.prepare_timeout_s), stop};
  const auto began = Clock::now();
  for (;;) {
    const AgentReply claimed = TRY(claim({wait_for_agent, wait_for_claim, stop}));
    if (!claimed.cleaning.empty() &&
        Clock::now() - began >= std::chrono::seconds(allocation_.cleaning_wait_s.at(node_))) {
      return due_to(Cause::node,
                    fail("{} is still being cleaned after {} s, which is fpga_delay",
                         join(claimed.cleaning), allocation_.cleaning_wait_s.at(node_)));
    }
    const auto longest = claimed.is_own_work ? timeouts.for_reply : wait_for_last_holder;
    if (!claimed.busy || Clock::now() - began >= longest || !pause_for(200ms, stop)) break;
  }
  return call_agent(setup_.agent_dir,
                    AgentRequest::prepare(allocation_, node_, user_.uid, for_units_.designs),
                    timeouts, for_units_.descriptors());
}

Result<AgentReply> Preparation::claim(const Timeouts &timeouts) {
  return call_agent(setup_.agent_dir, AgentRequest::claim(allocation_, node_, user_.uid), timeouts);
}

// Takes the boards out of service, so that no other job comes here to wait for the agent in vain.
Status Preparation::take_boards_out() {
  const auto is_board = [](const Unit &unit) { return unit.part == whole_board; };
  const Strings boards = transformed(filtered(setup_.unit_of_bit, is_board), &Unit::name);
  return boards.empty() ? Status{} : publish_agent_is_away(node_, setup_.agent_dir, boards);
}

// A task that failed would end the job for good, so none hears of the error while slurmctld may yet
// requeue the job.
void Preparation::await_requeue(const std::stop_token &stop) {
  const auto give_up = Clock::now() + wait_for_requeue;
  do {
    const auto job = view_job(allocation_.job.id);
    const bool is_decided = job && !job->record.error.empty();
    if (is_decided ? !job->record.is_requeued : !outcome_.is_nodes_fault && !outcome_.is_refusal)
      return;
    if (job && !is_decided) report();  // A slurmctld that was killed has forgotten it.
  } while (pause_for(500ms, stop) && Clock::now() < give_up);
}

Status Preparation::await_other_nodes(const std::stop_token &stop) {
  const std::chrono::seconds longest(setup_.prepare_timeout_s + allocation_.remote.prepare_s);
  const auto give_up = Clock::now() + longest;
  auto next_report = Clock::now() + report_interval;
  for (std::chrono::milliseconds interval = 20ms; Clock::now() < give_up;
       interval = std::min<std::chrono::milliseconds>(interval * 3 / 2, 2s)) {
    if (const auto job = view_job(allocation_.job.id); job && !job->record.is_requeued) {
      if (!job->record.error.empty()) return fail("{}", job->record.error);
      if (job->record.channel != no_channel && job->record.preparing == 0) return {};
    }
    if (!pause_for(interval, stop)) return fail("the job ended before its other nodes were ready");
    // A slurmctld that is killed forgets the last reports.
    if (outcome_is_due_ || Clock::now() > next_report) {
      report();
      next_report = Clock::now() + report_interval;
    }
  }
  return fail("{}: the job's other nodes were not ready within {} s", node_, longest.count());
}

// A slurmctld that restarted as the job began may have lost our report, which another node waits
// for, or the batch script's launch, which it keeps only in memory.
void Preparation::watch_over_start(const std::stop_token &stop) {
  while (pause_for(report_interval, stop)) {
    const bool has_script = path_exists(batch_mark_);
    if (has_script && !allocation_.has_several_nodes() && !outcome_is_due_) return;
    const auto job = view_job(allocation_.job.id);
    if (!job) continue;
    if (outcome_is_due_ || (job->record.preparing > 0 && job->record.error.empty())) {
      report();
    } else if (job->batch_host == node_ && !path_exists(batch_mark_)) {
      guarded([this] { return report_event(allocation_.job, node_, node_event::no_script); });
    } else {
      return;
    }
  }
}

void Preparation::report() {
  const Status sent = report_to_controller(outcome_);
  if (!sent && !outcome_is_due_)
    log_error(fmt::format("job {}: {}", allocation_.job.id, sent.error().message));
  outcome_is_due_ = !sent;
}

}  // namespace sfpga::slurm
