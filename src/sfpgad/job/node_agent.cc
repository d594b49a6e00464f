// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/job/node_agent.h"

#include "sfpgad/log.h"

namespace sfpga {
namespace {

JobState fresh_state(const JobRun &job, const AgentRequest &request) {
  JobState state;
  state.job = job;
  state.uid = request.uid;
  state.may_bring_designs = request.may_bring_designs;
  state.channel = request.channel;
  state.network = request.network;
  state.spec_on_record = request.network.spec;
  for (const std::string &name : request.units) state.units.emplace_back().name = name;
  return state;
}

// The extern step asks from a thread, and may only be about to join its cgroup.
std::string await_cgroup(const ProcessIdentity &extern_step) {
  const auto give_up = Clock::now() + std::chrono::seconds(10);
  while (Thread::main_of(extern_step.pid).is_step_daemon() && Clock::now() < give_up) {
    if (std::string cgroup = job_cgroup_of(extern_step); !cgroup.empty()) return cgroup;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return "";
}

}  // namespace

NodeAgent::NodeAgent(std::string node, Config config, ConfigSource current_config, Reporter report,
                     ExtraWriter &extra_writer)
    : node_(std::move(node)),
      config_(std::move(config)),
      current_config_(std::move(current_config)),
      boards_(node_, config_),
      channels_(node_, config_, boards_),
      ended_(config_.metrics_interval_s > 0),
      jobs_(boards_, channels_, ended_, agent_dir(config_, node_),
            {config_.state_dir / node_ / "store", config_.state_dir / node_ / "cache",
             config_.store_mib}),
      running_(node_, boards_, jobs_, channels_, current_config_, std::move(report)),
      recovery_(boards_, jobs_, channels_, current_config_),
      status_(boards_, channels_, recovery_),
      extra_writer_(extra_writer) {}

// A cleaner's thread uses the channels and the other boards, so all must end before any of those.
NodeAgent::~NodeAgent() {
  for (LocalBoard &board : boards_) board.cleaner().stop();
}

Status NodeAgent::start() {
  TRY(boards_.start());
  jobs_.start();
  for (LocalBoard &board : boards_) {
    board.cleaner().start(
        [this](const std::string &unit) { return channels_.await_clear({unit}).has_value(); });
  }
  running_.start_watching();
  return {};
}

Status NodeAgent::check_is_in_a_job(const Caller &caller) {
  TRY(jobs_.job_of(caller));
  return {};
}

Result<AgentReply> NodeAgent::inventory(Call & /*call*/) {
  TRY(boards_.publish_inventory());
  return AgentReply{};
}

Result<AgentReply> NodeAgent::claim(Call &call) {
  return note_start(call.request.job, as_node_fault(try_claim(call.request, call.caller.pid)));
}

Result<AgentReply> NodeAgent::prepare(Call &call) {
  return note_start(call.request.job,
                    try_prepare(call.request, std::move(call.files), call.caller.pid));
}

Result<AgentReply> NodeAgent::note_start(const JobRun &job, Result<AgentReply> reply) {
  if (reply) return reply;
  log_line("job {}: failed to start", job.id);
  // slurmctld must hear of a fault before the job ends, or the next would be given the same unit.
  if (reply.error().cause != Cause::unspecified || !boards_.faults().empty()) extra_writer_.flush();
  return reply;
}

Result<AgentReply> NodeAgent::review(Call &call) {
  running_.review(call.request.job.id);
  return AgentReply{};
}

Result<AgentReply> NodeAgent::release(Call &call) {
  const std::uint32_t job_id = call.request.job.id;
  log_line("job {}: ended", job_id);
  jobs_.release(job_id, boards_.find_units(call.request.units).value_or(std::vector<Unit>{}));
  // slurmctld must hear of a channel that is left up before the epilog ends, or the next job could
  // be given it.
  AgentReply reply;
  reply.busy = !channels_.await_end(job_id) && !extra_writer_.flush();
  return reply;
}

Result<AgentReply> NodeAgent::try_claim(const AgentRequest &request, pid_t caller) {
  const std::vector<Unit> units = TRY(boards_.find_units(request.units));
  AgentReply reply;
  for (const Unit &unit : request.yields_to_cleaning ? units : std::vector<Unit>{}) {
    const auto is_in_the_way = std::bind_front(unit_names_overlap, unit.name);
    if (std::ranges::any_of(boards_.of(unit).states().units_cleaning(), is_in_the_way))
      reply.cleaning.push_back(unit.name);
  }
  reply.busy = reply.is_own_work = !reply.cleaning.empty();
  if (reply.busy) return reply;
  const ProcessIdentity process = TRY(identify_process(caller));
  reply.busy = !TRY(jobs_.try_claim(units, {request.job, process, request.uid}));
  const auto is_ours = [&request](const Owner &owner) {
    return is_internal_job(owner.job) || owner.job == request.job;
  };
  reply.is_own_work = reply.busy && std::ranges::all_of(units, [&](const Unit &unit) {
                        return std::ranges::all_of(
                            boards_.of(unit).states().owners_overlapping(unit.part), is_ours);
                      });
  return reply;
}

Result<AgentReply> NodeAgent::try_prepare(const AgentRequest &request, Files files, pid_t caller) {
  const std::vector<Unit> units = TRY(as_node_fault(boards_.find_units(request.units)));
  const ProcessIdentity process = TRY(identify_process(caller));
  const Owner owner{request.job, process, request.uid};
  TRY(as_node_fault(jobs_.claim(units, owner)));
  log_line("job {}: claimed {} for uid {}", request.job.id, join(request.units), request.uid);
  JobState state = fresh_state(request.job, request);
  state.extern_step = owner.process;
  state.cgroup = await_cgroup(owner.process);
  JobWork work(boards_, jobs_, std::move(state));
  const Designs staged = TRY(stage_at_start(work, units, request.designs, std::move(files)));
  // An old channel must be down first, or the new design would speak on it.
  TRY(as_node_fault(channels_.await_clear(request.units, request.channel)));
  AgentReply reply;
  reply.switches = TRY(as_node_fault(switch_shells(units, request)));
  const std::vector<BoardState> states = TRY(as_node_fault(make_ready(units, staged, owner)));
  TRY(as_node_fault(check_shells(units, request.shells)));

  work.start_watching(units, states);
  if (!staged.empty()) {
    const auto reuse = request.always_loads ? JobWork::Reuse::no : JobWork::Reuse::yes;
    const JobWork::Loaded loaded = TRY(load_at_start(work, units, staged, states, reuse));
    reply.load_ms = loaded.ms;
    reply.reused = loaded.reused;
  }
  TRY(connect(work.state()));
  TRY(as_node_fault(work.mark_ready()));
  reply.units = work.describe(units);
  reply.holds = work.state().designs();
  return reply;
}

Result<Designs> NodeAgent::stage_at_start(JobWork &work, const std::vector<Unit> &units,
                                          const Designs &designs, Files files) {
  if (designs.empty()) return Designs{};
  Result<Designs> staged = work.stage(units, designs, std::move(files), current_config_());
  if (!staged && staged.error().cause == Cause::node) {
    for (LocalBoard &board : boards_) board.states().check_disk();
  }
  return staged;
}

Result<std::vector<ShellSwitch>> NodeAgent::switch_shells(const std::vector<Unit> &units,
                                                          const AgentRequest &request) {
  if (request.shells.empty()) return std::vector<ShellSwitch>{};
  std::vector<std::optional<ShellSwitch>> outcomes(units.size());
  TRY(on_each_board(units, [&](std::size_t i) -> Status {
    LocalBoard &board = boards_.of(units[i]);
    const auto wanted = request.shells.find(board.board().name);
    if (wanted == request.shells.end()) return {};
    outcomes[i] = TRY(board.switch_shell(units[i].part, request.job, wanted->second));
    return {};
  }));
  std::vector<ShellSwitch> switches;
  for (const std::optional<ShellSwitch> &outcome : outcomes) {
    if (outcome) switches.push_back(*outcome);
  }
  // slurmctld goes by the node's word as soon as the job has ended.
  if (!switches.empty()) extra_writer_.flush();
  return switches;
}

// From now on no other job can have the boards switched. Until now one could, if Slurm had given
// this job up.
Status NodeAgent::check_shells(const std::vector<Unit> &units, const Fields &shells) {
  for (const Unit &unit : units) {
    const LocalBoard &board = boards_.of(unit);
    const auto wanted = shells.find(board.board().name);
    if (wanted != shells.end() && !board.shell().is_sure_of(wanted->second))
      return fail("{} has lost the shell {}", wanted->first, wanted->second);
  }
  return {};
}

Result<std::vector<BoardState>> NodeAgent::make_ready(const std::vector<Unit> &units,
                                                      const Designs &staged, const Owner &owner) {
  std::vector<BoardState> states(units.size());
  TRY(on_each_board(units, [&](std::size_t i) -> Status {
    LocalBoard &board = boards_.of(units[i]);
    // slurmctld can give out a unit before it has heard of its fault.
    TRY(board.health().check(units[i].part, {FaultKind::cleaning, FaultKind::loading}));
    const auto seen =
        staged.empty() ? std::nullopt : board.take_over_design(units[i].part, owner, staged[i]);
    states[i] = TRY(board.make_ready(units[i].part, owner.job, seen));
    return board.health().check(units[i].part, {FaultKind::heat});
  }));
  return states;
}

Result<JobWork::Loaded> NodeAgent::load_at_start(JobWork &work, const std::vector<Unit> &units,
                                                 const Designs &staged,
                                                 const std::vector<BoardState> &states,
                                                 JobWork::Reuse reuse) {
  Result<JobWork::Loaded> loaded = work.load(units, staged, states, reuse);
  if (loaded) return loaded;
  bool is_sound = true;
  for (const Unit &unit : units)
    is_sound = boards_.of(unit).check_after_failure(unit.part, work.state().job) && is_sound;
  Cause &cause = loaded.error().cause;
  const auto unit = std::ranges::find(units, loaded.error().unit, &Unit::name);
  if (!is_sound) {
    cause = cause == Cause::timeout ? Cause::hung_load : Cause::node;
  } else if (cause == Cause::refused && unit != units.end()) {
    cause = cause_of_refusal(work, *unit);
  }
  return loaded;
}

Cause NodeAgent::cause_of_refusal(JobWork &work, const Unit &unit) {
  LocalBoard &board = boards_.of(unit);
  const Result<BoardState> state = board.prober().observe();
  if (!state || !state->faults_of(unit.part).empty()) return Cause::refused;
  const Trial trial = work.try_known_designs(unit, *state, current_config_());
  return sfpga::cause_of_refusal(trial, board.board().model, [&] {
    return board.cleaner().clean(unit.part, work.state().job).has_value();
  });
}

// Ports are connected last, so that nothing but the job's own design is ever on its channel.
Status NodeAgent::connect(const JobState &state) {
  if (state.network.members.empty()) return {};
  TRY(jobs_.open_channel(state));
  Status connected = channels_.connect(state.job, state.network.spec);
  if (connected) {
    log_line("job {}: connected to channel {}", state.job.id, state.channel);
  } else {
    channels_.end(state.job.id);
    // Units with bad ports must go out of service, or the next job would get them and fail too.
    channels_.check_ports(state.network.units_on(node_));
    extra_writer_.flush();
  }
  return connected;
}

Result<AgentReply> NodeAgent::health(Call &call) {
  jobs_.release_ended_jobs();
  recovery_.start({call.request.action == action::routine_health, {}});
  AgentReply reply;
  // slurmd ends its HealthCheckProgram after a minute. The recovery goes on without it.
  reply.busy = !recovery_.await(Clock::now() + std::chrono::seconds(30));
  extra_writer_.flush();
  reply.faults = boards_.faults();
  return reply;
}

Result<AgentReply> NodeAgent::exercise(Call &call) {
  const AgentRequest &request = call.request;
  const pid_t caller = call.caller.pid;
  if (request.units.size() != 1) return fail("name one unit");
  const std::vector<Unit> units = TRY(boards_.find_units(request.units));
  const JobRun internal_job = internal_job_for(caller);
  const ProcessIdentity process = TRY(identify_process(caller));
  TRY(jobs_.claim(units, {internal_job, process}));
  log_line("job {}: stands for a check of {}", internal_job.id, units[0].name);
  LocalBoard &board = boards_.of(units[0]);
  JobWork work(boards_, jobs_, fresh_state(internal_job, request));
  const auto staged = work.stage(units, request.designs, std::move(call.files), current_config_());
  AgentReply reply;
  if (staged) reply.steps = sfpga::exercise(work, board, units[0], *staged);
  if (!staged) board.states().withdraw(units[0].part, internal_job);
  jobs_.release(internal_job.id);
  TRY(staged);
  return reply;
}

}  // namespace sfpga
