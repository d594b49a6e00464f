// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/node_agent.h"

#include "sfpgad/exercise.h"
#include "sfpgad/log.h"

namespace sfpga {
namespace {

JobState fresh_state(const JobRun &job, const AgentRequest &request) {
  JobState state;
  state.job = job;
  state.uid = request.uid;
  state.may_bring_designs = request.may_bring_designs;
  state.channel = request.channel;
  for (const std::string &name : request.units) state.units.emplace_back().name = name;
  return state;
}

}  // namespace

NodeAgent::NodeAgent(std::string node, Config config, ConfigSource reread_config, Reporter report)
    : node_(std::move(node)),
      config_(std::move(config)),
      reread_config_(std::move(reread_config)),
      boards_(node_, config_),
      jobs_(boards_, agent_dir(config_, node_), config_.state_dir / node_ / "store"),
      running_(
          node_, boards_, jobs_, [this] { return current_config(); }, std::move(report)) {}

Status NodeAgent::start() {
  TRY(boards_.start());
  jobs_.start();
  running_.start_watching();
  return {};
}

Status NodeAgent::admit(const Caller &caller) {
  if (caller.uid != 0) TRY(jobs_.job_of(caller));
  return {};
}

Result<AgentReply> NodeAgent::handle(const AgentRequest &request, const Files &files,
                                     const Caller &caller) {
  const bool is_for_job =
      contains(Strings{action::load, action::reset, action::run, action::describe}, request.action);
  if (!is_for_job && caller.uid != 0)
    return fail("only root may ask for {}", quote(request.action));
  auto reply = is_for_job ? running_.serve(request, files, caller)
                          : handle_for_root(request, files, caller.pid);
  // A job's units stay its own until its epilog. If that has run already, files may be left.
  if (!reply && !request.designs.empty()) jobs_.remove_unowned_files();
  return reply;
}

Result<AgentReply> NodeAgent::handle_for_root(const AgentRequest &request, const Files &files,
                                              pid_t caller) {
  if (request.action == action::claim) return claim(request, caller);
  if (request.action == action::exercise) return exercise_unit(request, files, caller);
  if (request.action == action::prepare) {
    auto reply = prepare(request, files, caller);
    if (!reply) log_line("job {}: failed to start", request.job.id);
    return reply;
  }
  if (request.action == action::release) {
    log_line("job {}: ended", request.job.id);
    jobs_.release(request.job.id);
  } else if (request.action == action::review) {
    running_.review(request.job.id);
  } else if (request.action == action::inventory) {
    TRY(boards_.publish_inventory());
  } else if (request.action != action::ping) {
    return fail("sfpgad does not know the request {}", quote(request.action));
  }
  return AgentReply{};
}

Result<AgentReply> NodeAgent::claim(const AgentRequest &request, pid_t caller) {
  const std::vector<Unit> units = TRY(boards_.find_units(request.units));
  AgentReply reply;
  reply.busy =
      !TRY(jobs_.try_claim(units, {request.job, TRY(identify_process(caller)), request.uid}));
  return reply;
}

Result<AgentReply> NodeAgent::prepare(const AgentRequest &request, const Files &files,
                                      pid_t caller) {
  const std::vector<Unit> units = TRY(boards_.find_units(request.units));
  TRY(jobs_.claim(units, {request.job, TRY(identify_process(caller)), request.uid}));
  log_line("job {}: claimed {} for uid {}", request.job.id, join(request.units), request.uid);
  JobWork work(boards_, jobs_, fresh_state(request.job, request));
  const Designs staged = request.designs.empty()
                             ? Designs{}
                             : TRY(work.stage(units, request.designs, files, current_config()));
  std::vector<BoardState> states;
  states.reserve(units.size());
  for (const Unit &unit : units)
    states.push_back(TRY(boards_.of(unit).make_ready(unit.part, request.job)));

  work.start_watching(units, states);
  AgentReply reply;
  if (!staged.empty()) reply.load_ms = TRY(work.load(units, staged, states));
  TRY(work.mark_ready());
  reply.units = work.describe(units);
  reply.holds = work.state().designs();
  return reply;
}

Result<AgentReply> NodeAgent::exercise_unit(const AgentRequest &request, const Files &files,
                                            pid_t caller) {
  if (request.units.size() != 1) return fail("name one unit");
  const std::vector<Unit> units = TRY(boards_.find_units(request.units));
  // The ledger keeps jobs away from it as from any job. Slurm's ids stay below these.
  constexpr std::uint32_t first_stand_in = 0xffc00000;
  const JobRun stand_in{first_stand_in + static_cast<std::uint32_t>(caller), time(nullptr)};
  TRY(jobs_.claim(units, {stand_in, TRY(identify_process(caller))}));
  log_line("job {}: stands for a check of {}", stand_in.id, units[0].name);
  BoardKeeper &board = boards_.of(units[0]);
  JobWork work(boards_, jobs_, fresh_state(stand_in, request));
  const auto staged = work.stage(units, request.designs, files, current_config());
  AgentReply reply;
  if (staged) reply.steps = exercise(work, board, units[0], *staged);
  if (!staged) board.withdraw(units[0].part, stand_in);
  jobs_.release(stand_in.id);
  TRY(staged);
  return reply;
}

Config NodeAgent::current_config() const {
  const Result<Config> current = reread_config_();
  if (!current) log_line("error: {}; using the catalogue read at start", current.error().message);
  return current.value_or(config_);
}

}  // namespace sfpga
