// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/job/running_jobs.h"

#include "protocol/client.h"
#include "sched/request.h"
#include "sfpgad/log.h"

namespace sfpga {
namespace {

template <typename Task>
std::jthread repeat(std::chrono::seconds interval, Task task) {
  return std::jthread([interval, task](const std::stop_token &stop) {
    while (pause_for(interval, stop)) log_if_thrown(task);
  });
}

AgentReply reply_about(JobWork &work, const std::vector<Unit> &units) {
  AgentReply reply;
  reply.units = work.describe(units);
  reply.channel = work.state().channel;
  reply.network = work.state().network;
  return reply;
}

}  // namespace

Result<AgentReply> RunningJobs::describe(Call &call) {
  JobWork work(boards_, jobs_, TRY(jobs_.state_of(TRY(jobs_.job_of(call.caller)))));
  return reply_about(work, TRY(work.find_units(call.request.units)));
}

Result<AgentReply> RunningJobs::load(Call &call) {
  return change_units(TRY(jobs_.job_of(call.caller)), call,
                      std::bind_front(&RunningJobs::load_all, this));
}

Result<AgentReply> RunningJobs::load_for_step(Call &call) {
  const ProcessIdentity task = TRY(identify_process(call.caller.pid));
  const auto load = [&](JobWork &work, const auto &units, const Designs &staged) -> Status {
    TRY(work.begin_step_load(join(call.request.words), units));
    // Once the task has gone, another step may have started on the units.
    Status loaded = is_alive(task) ? load_all(work, units, staged) : fail("the step has ended");
    TRY(work.end_step_load());
    return loaded;
  };
  return change_units(call.request.job, call, load);
}

Status RunningJobs::load_all(JobWork &work, const std::vector<Unit> &units, const Designs &staged) {
  std::vector<BoardState> states;
  states.reserve(units.size());
  for (const Unit &unit : units) states.push_back(TRY(boards_.of(unit).prober().observe()));
  TRY(work.load(units, staged, states));
  return {};
}

Result<AgentReply> RunningJobs::reset(Call &call) {
  const JobRun job = TRY(jobs_.job_of(call.caller));
  return change_units(job, call, [](JobWork &work, const auto &units, const Designs &) -> Status {
    for (const Unit &unit : units) TRY(work.reset(unit));
    return {};
  });
}

Result<AgentReply> RunningJobs::run(Call &call) {
  std::string output;
  const JobRun job = TRY(jobs_.job_of(call.caller));
  AgentReply reply =
      TRY(change_units(job, call, [&](JobWork &work, const auto &units, const Designs &) {
        return run_action(call.request.words, units, work, output);
      }));
  reply.output = output;
  return reply;
}

Result<AgentReply> RunningJobs::change_units(const JobRun &job, Call &call, const Change &change) {
  const auto turn = jobs_.turn_of(job);
  const std::scoped_lock lock(*turn);
  JobWork work(boards_, jobs_, TRY(jobs_.state_of(job)));
  const std::vector<Unit> units = TRY(work.find_units(call.request.units));

  const Result<Designs> staged =
      call.request.action == action::load || call.request.action == action::load_for_step
          ? stage(call.request.designs, std::move(call.files), units, work)
          : Designs{};
  TRY(work.follow_hardware(RiskyReads::unless_open));
  const Status changed = staged ? change(work, units, *staged) : Failure(staged.error());
  static_cast<void>(work.follow_own_work(units));
  work.remove_unused_copies();
  log_if_failed(
      within(fmt::format("job {}: its record is not up to date yet", job.id), update_record(work)));
  if (!changed) log_line("job {}: error: {}", job.id, changed.error().message);
  TRY(changed);
  return reply_about(work, units);
}

Result<AgentReply> RunningJobs::rewire(Call &call) {
  const JobRun job = TRY(jobs_.job_of(call.caller));
  const RewiringPhase step = TRY(call.request.rewiring_phase());
  const auto turn = jobs_.turn_of(job);
  const std::scoped_lock lock(*turn);
  const JobState before = TRY(jobs_.state_of(job));
  const Result<bool> done = do_rewiring(step, before);
  log_if_failed(within(fmt::format("job {}: its record is not up to date yet", job.id),
                       update_links_on_record(job)));
  if (!done) log_line("job {}: error: {}", job.id, done.error().message);
  AgentReply reply;
  reply.busy = !TRY(done);
  reply.rewiring = before.rewiring;
  reply.network = before.network;
  return reply;
}

// Gives false, and does nothing, if another rewiring has overtaken this one.
Result<bool> RunningJobs::do_rewiring(const RewiringPhase &step, JobState state) {
  if (state.network.members.empty()) return fail("the job has no ports that a fabric can link");
  Network wanted = state.network;
  wanted.spec = step.spec;
  TRY(wanted.links());
  if (step.phase == rewiring::check) return true;
  // If two rewirings both succeeded, some nodes could be wired one way and some the other.
  if (step.token < state.rewiring) return false;
  state.rewiring = step.token;

  if (step.phase == rewiring::disconnect) {
    TRY(channels_.disconnect(state.job));
    wanted.spec = no_links;
  }
  // The links are saved first, so that a restarted sfpgad knows what may be half made.
  state.network = wanted;
  TRY(jobs_.save(state));
  if (step.phase == rewiring::disconnect) return true;
  TRY(channels_.connect(state.job, wanted.spec));
  log_line("job {}: rewired to {}", state.job.id, quote(wanted.spec));
  return true;
}

// The job's first node speaks for all.
Status RunningJobs::update_links_on_record(const JobRun &job) {
  JobState state = TRY(jobs_.state_of(job));
  const Network &network = state.network;
  if (state.spec_on_record == network.spec || network.members.at(0).node != node_) return {};
  NodeReport report{job, node_, node_event::rewired, 0, "", {}};
  report.links = state.spec_on_record = network.spec;
  TRY(report_(report));
  return jobs_.save(state);
}

Status RunningJobs::run_action(const Strings &words, const std::vector<Unit> &units, JobWork &work,
                               std::string &output) {
  const SiteActions actions = current_config_().actions;
  const auto found = words.empty() ? actions.end() : actions.find(words[0]);
  if (found == actions.end()) return fail("the site has no such action; 'sfpga action' lists them");
  const auto &[name, action] = *found;
  if (action.arguments.empty() && words.size() > 1) return fail("{} takes no argument", name);
  if (!action.arguments.empty() && (words.size() != 2 || !contains(action.arguments, words[1])))
    return fail("{} takes one of {}", name, join(action.arguments, ", "));
  for (const Unit &unit : units) {
    const Model &model = boards_.of(unit).board().model;
    if (unit.part != whole_board)
      return fail("{} is a region, and only the owner of a whole board can run an action",
                  unit.name);
    if (!action.models.empty() && !contains(action.models, model.name))
      return fail("{} is for the models {}, and {} is a {}", name, join(action.models, ", "),
                  unit.name, model.name);
  }
  for (const Unit &unit : units) {
    log_line("job {}: runs the action {} on {} for uid {}", work.state().job.id, join(words, " "),
             unit.name, work.state().uid);
    TRY(within(name + " failed on " + unit.name,
               work.run(unit, action, words.size() > 1 ? words[1] : "", output)));
  }
  return {};
}

Result<Designs> RunningJobs::stage(const Designs &designs, Files files,
                                   const std::vector<Unit> &units, JobWork &work) {
  Files sent = std::move(files);  // A refusal must close the files too.
  // Only a tenant needs an approved design, since a board's owner shares its regions with nobody.
  for (std::size_t nth = 0; nth < units.size() && !work.state().may_bring_designs; ++nth) {
    const auto is_it = [&](const auto &own) { return own.name == units[nth].name; };
    if (units[nth].part == whole_board || std::ranges::none_of(work.state().units, is_it)) continue;
    for (const Design &design : designs.size() == units.size() ? Designs{designs[nth]} : designs)
      TRY(check_is_approved(design));
  }
  return work.stage(units, designs, std::move(sent), current_config_());
}

void RunningJobs::start_watching() {
  device_watch_ =
      repeat(std::chrono::seconds(1), [this] { log_if_failed(boards_.keep_inventory_true()); });
  mode_watch_ = repeat(std::chrono::seconds(1), [this] {
    for (LocalBoard &board : boards_) board.states().keep_modes();
  });
  end_watch_ = repeat(std::chrono::seconds(5), [this] { jobs_.release_ended_jobs(); });
  job_watch_ = repeat(std::chrono::seconds(5), [this] {
    for (LocalBoard &board : boards_) board.prober().observe_extra_devices();
    channels_.check_ports();
    for (const JobRun &job : jobs_.running_jobs()) review(job, false);
  });
  if (!jobs_.measures_energy()) return;
  power_watch_ = repeat(std::chrono::seconds(5), [this] {
    for (LocalBoard &board : boards_) {
      if (board.metrics().is_reading_due()) static_cast<void>(board.prober().observe());
    }
  });
}

Status RunningJobs::update_record(JobWork &work) {
  return work.update_record([&] {
    NodeReport report{work.state().job, node_, node_event::changed, 0, "", work.state().designs()};
    report.later = work.state().later;
    return report_(report);
  });
}

void RunningJobs::review(std::uint32_t job_id) {
  for (const JobRun &job : jobs_.running_jobs()) {
    if (job.id == job_id) review(job, true);
  }
}

// What fails here has been logged where it first did, and is tried again.
void RunningJobs::review(const JobRun &job, bool is_asked_for) {
  const auto turn = jobs_.turn_of(job);
  const auto lock =
      is_asked_for ? std::unique_lock(*turn) : std::unique_lock(*turn, std::try_to_lock);
  const auto state = jobs_.state_of(job);
  if (!lock || !state) return;
  JobWork work(boards_, jobs_, *state);
  // The job may begin a load at any moment, so a routine look asks only what is safe beside one.
  const RiskyReads reads = is_asked_for ? RiskyReads::unless_open : RiskyReads::never;
  static_cast<void>(work.follow_hardware(reads));
  static_cast<void>(update_record(work));
  static_cast<void>(update_links_on_record(job));
}

}  // namespace sfpga
