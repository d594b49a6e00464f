// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/job/job_table.h"

#include "sfpgad/hardware/leftovers.h"
#include "sfpgad/log.h"

namespace sfpga {

void JobTable::start() {
  for (const Path &file : list_folder(job_states_dir(agent_dir_))) {
    const auto id = parse_unsigned(file.filename().native()).value_or(0);
    if (const auto state = read_job_state(agent_dir_, static_cast<std::uint32_t>(id)))
      readmit(*state);
  }
  release_ended_jobs();
  remove_unowned_files();
  const std::vector<JobRun> running = running_jobs();
  std::vector<JobState> states;
  for (const JobRun &job : running) {
    if (const auto state = state_of(job)) states.push_back(*state);
  }
  channels_.start(running, states);
}

void JobTable::release_ended_jobs() { release_if_gone(owners()); }

void JobTable::readmit(JobState state) {
  // Skip the state of an earlier release, or of an earlier boot if run_dir has outlasted that.
  if (state.extern_step.boot_id != current_boot()) return;
  for (const HeldUnit &held : state.units) {
    for (const Unit &unit : boards_.find_units({held.name}).value_or(std::vector<Unit>{})) {
      boards_.of(unit).states().readmit(unit.part, {state.job, state.extern_step, state.uid});
      boards_.of(unit).metrics().begin_share(state.job.id, unit.name, true);
    }
  }
  if (!std::exchange(state.being_loaded, {}).empty())
    log_if_failed(write_job_state(agent_dir_, state));
}

std::string JobTable::cgroup_of(std::uint32_t job_id) const {
  const auto state = read_job_state(agent_dir_, job_id);
  return state && state->extern_step.boot_id == current_boot() ? state->cgroup : "";
}

Result<bool> JobTable::try_claim(const std::vector<Unit> &units, const Owner &owner) {
  make_way(units, owner);
  const std::scoped_lock lock(mutex_);
  for (const Unit &unit : units) {
    for (const Owner &other : boards_.of(unit).states().owners_overlapping(unit.part)) {
      if (other.job != owner.job) return false;
    }
  }
  for (const Unit &unit : units) TRY(boards_.of(unit).states().claim(unit.part, owner));
  return true;
}

Status JobTable::claim(const std::vector<Unit> &units, const Owner &owner) {
  make_way(units, owner);
  const Handover handover(*this, owner.job.id);
  {
    const std::scoped_lock lock(mutex_);
    for (const Unit &unit : units) TRY(boards_.of(unit).states().claim(unit.part, owner));
  }
  for (const Unit &unit : is_internal_job(owner.job) ? std::vector<Unit>{} : units) {
    boards_.of(unit).metrics().begin_share(owner.job.id, unit.name);
    boards_.history().note_job(owner.job, owner.uid, unit.name, unit_event::start);
  }
  // The request may be a repeat after a restart of sfpgad, and the first try may have left files.
  TRY(remove_tree(job_state_file(agent_dir_, owner.job.id)));
  return store_.remove(owner.job.id);
}

void JobTable::release(std::uint32_t job_id, const std::vector<Unit> &given) {
  for (const Unit &unit : given) boards_.of(unit).states().distrust(unit.part);
  const Handover handover(*this, job_id);
  take_back(job_id);
}

std::vector<JobRun> JobTable::running_jobs() {
  const std::scoped_lock lock(mutex_);
  return distinct(transformed(owners(), &Owner::job));
}

void JobTable::remove_unowned_files() {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> owned;
  for (const Owner &owner : owners()) owned.insert(std::to_string(owner.job.id));
  for (const Path &folder : {store_.root(), job_states_dir(agent_dir_)}) {
    for (const Path &entry : list_folder(folder)) {
      if (!owned.contains(entry.filename())) log_if_failed(remove_tree(entry));
    }
  }
}

Result<JobRun> JobTable::job_of(const Caller &caller) {
  const std::scoped_lock lock(mutex_);
  for (const Owner &owner : owners()) {
    if (!is_in_job_of(caller.pid, owner.process)) continue;
    const auto state = state_of(owner.job);
    if (!state) return fail("the units of job {} are not ready", owner.job.id);
    if (caller.uid != 0 && caller.uid != state->uid) {
      return fail("job {} belongs to another user", owner.job.id);
    }
    return owner.job;
  }
  return fail("this process is in no job that has FPGAs on this node; run it in a step of one");
}

std::shared_ptr<std::mutex> JobTable::turn_of(const JobRun &job) {
  const std::scoped_lock lock(mutex_);
  if (!check_is_running(job)) return std::make_shared<std::mutex>();
  return turns_.try_emplace(job.id, std::make_shared<std::mutex>()).first->second;
}

Result<JobState> JobTable::state_of(const JobRun &job) const {
  Result<JobState> state = read_job_state(agent_dir_, job.id);
  if (!state || state->job != job) return fail("job {} has ended", job.id);
  return state;
}

void JobTable::note_loads(const EndedJob &loads) {
  const std::scoped_lock lock(mutex_);
  if (!is_internal_job(loads.job)) ended_.note_loads(loads, !check_is_running(loads.job));
}

Status JobTable::open_channel(const JobState &state) {
  const std::scoped_lock lock(mutex_);
  TRY(check_is_running(state.job));
  channels_.open({state.job, state.uid, state.channel, state.network});
  return {};
}

Status JobTable::save(const JobState &state) {
  const std::scoped_lock lock(mutex_);
  TRY(check_is_running(state.job));
  return write_job_state(agent_dir_, state);
}

Result<Path> JobTable::store_folder(const JobState &state) {
  const std::scoped_lock lock(mutex_);
  TRY(check_is_running(state.job));
  TRY(store_.create(state.job.id, state.uid));
  return store_.folder_of(state.job.id);
}

std::vector<Owner> JobTable::owners() {
  return flattened(boards_,
                   [](LocalBoard &one) { return one.states().owners_overlapping(whole_board); });
}

Status JobTable::check_is_running(const JobRun &job) {
  if (!contains(owners(), job, &Owner::job) || ending_.contains(job.id))
    return fail("job {} has ended", job.id);
  return {};
}

void JobTable::make_way(const std::vector<Unit> &units, const Owner &owner) {
  for (const Owner &other : owners()) {
    // An earlier run has lost its epilog.
    if (other.job.id == owner.job.id && other.job != owner.job) take_back_run(other.job);
  }
  for (const Unit &unit : units)
    release_if_gone(boards_.of(unit).states().owners_overlapping(unit.part));
}

void JobTable::release_if_gone(const std::vector<Owner> &owners) {
  for (const Owner &owner : owners) {
    if (is_alive(owner.process) || has_living_step(cgroup_of(owner.job.id))) continue;
    if (take_back_run(owner.job))
      log_line("job {}: has no process left, so its epilog is not awaited", owner.job.id);
  }
}

// Gives false if another thread has taken the run back meanwhile.
bool JobTable::take_back_run(const JobRun &job) {
  const Handover handover(*this, job.id);
  if (!contains(owners(), job, &Owner::job)) return false;
  take_back(job.id);
  return true;
}

// The caller has the job's Handover.
void JobTable::take_back(std::uint32_t job_id) {
  // A process that is stuck in a driver runs no more, and keeps its unit from being cleaned.
  log_if_failed(within(fmt::format("job {}", job_id), end_strays(cgroup_of(job_id))));
  {
    const std::scoped_lock lock(mutex_);
    ending_.insert(job_id);
    log_if_failed(remove_tree(job_state_file(agent_dir_, job_id)));
    channels_.end(job_id);
    turns_.erase(job_id);
  }
  note_end(job_id);
  for (LocalBoard &board : boards_) board.states().release(job_id, !board.driver().is_working());
  log_if_failed(store_.remove(job_id));
}

void JobTable::note_end(std::uint32_t job_id) {
  Energies energies;
  std::optional<JobRun> run;
  for (LocalBoard &board : boards_) {
    energies.merge(board.metrics().end_shares(job_id));
    for (const auto &[part, owner] : board.states().parts_of(job_id)) {
      boards_.history().note_job(owner.job, owner.uid, unit_name(board.board(), part),
                                 unit_event::end);
      run = owner.job;
    }
  }
  if (run && !is_internal_job(*run)) ended_.note_end(*run, energies);
}

JobTable::Handover::Handover(JobTable &jobs, std::uint32_t job_id) : jobs_(jobs), job_id_(job_id) {
  std::unique_lock lock(jobs_.mutex_);
  jobs_.handover_done_.wait(lock, [this] { return jobs_.handovers_.insert(job_id_).second; });
}

JobTable::Handover::~Handover() {
  const std::scoped_lock lock(jobs_.mutex_);
  jobs_.handovers_.erase(job_id_);
  jobs_.ending_.erase(job_id_);
  jobs_.handover_done_.notify_all();
}

}  // namespace sfpga
