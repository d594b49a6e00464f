// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/running_jobs.h"

#include "agent/client.h"
#include "core/request.h"
#include "sfpgad/log.h"

namespace sfpga {
namespace {

template <typename Task>
std::jthread repeat(std::chrono::seconds interval, Task task) {
  return std::jthread([interval, task](const std::stop_token &stop) {
    while (pause_for(interval, stop)) {
      try {
        task();
      } catch (const std::exception &problem) {
        log_line("error: {}", problem.what());
      }
    }
  });
}

}  // namespace

Result<AgentReply> RunningJobs::serve(const AgentRequest &request, const Files &files,
                                      const Caller &caller) {
  const JobRun job = TRY(jobs_.job_of(caller));
  const auto turn = jobs_.turn_of(job);
  const std::scoped_lock lock(*turn);
  JobWork work(boards_, jobs_, TRY(jobs_.state_of(job)));
  Strings names = request.units;
  for (const HeldUnit &unit :
       request.units.empty() ? work.state().units : std::vector<HeldUnit>{}) {
    names.push_back(unit.name);
  }
  const std::vector<Unit> units = TRY(boards_.find_units(names));
  TRY(work.check_holds(units));

  const Result<std::uint64_t> load_ms = change_units(request, files, units, work);
  work.remove_unused_copies();
  log_if_failed(
      within(fmt::format("job {}: its record is not up to date yet", job.id), update_record(work)));
  if (!load_ms) log_line("job {}: error: {}", job.id, load_ms.error().message);
  AgentReply reply;
  reply.load_ms = TRY(load_ms);
  reply.units = work.describe(units);
  return reply;
}

Result<std::uint64_t> RunningJobs::change_units(const AgentRequest &request, const Files &files,
                                                const std::vector<Unit> &units, JobWork &work) {
  if (request.action == action::reset) {
    for (const Unit &unit : units) TRY(work.reset(unit));
    return 0;
  }
  const Config config = current_config_();
  // A job has regions or boards, never both. A board's owner shares its regions with nobody.
  if (!work.state().may_bring_designs &&
      TRY(boards_.find_units({work.state().units.at(0).name})).at(0).part != whole_board) {
    for (const Design &design : request.designs) TRY(check_is_approved(design));
  }
  const Designs staged = TRY(work.stage(units, request.designs, files, config));
  std::vector<BoardState> states;
  states.reserve(units.size());
  for (const Unit &unit : units) states.push_back(TRY(boards_.of(unit).observe()));
  return work.load(units, staged, states);
}

void RunningJobs::start_watching() {
  device_watch_ =
      repeat(std::chrono::seconds(1), [this] { log_if_failed(boards_.keep_inventory_true()); });
  job_watch_ = repeat(std::chrono::seconds(5), [this] {
    for (const JobRun &job : jobs_.running_jobs()) review(job);
  });
}

Status RunningJobs::update_record(JobWork &work) {
  return work.update_record([&](const std::vector<RecordedDesign> &designs) {
    return report_({work.state().job, node_, node_event::changed, 0, "", designs});
  });
}

// What fails here has been logged where it first did, and is tried again.
void RunningJobs::review(const JobRun &job) {
  const auto turn = jobs_.turn_of(job);
  const std::unique_lock lock(*turn, std::try_to_lock);
  const auto state = jobs_.state_of(job);
  if (!lock || !state) return;
  JobWork work(boards_, jobs_, *state);
  static_cast<void>(work.forget_what_has_changed());
  static_cast<void>(update_record(work));
}

}  // namespace sfpga
