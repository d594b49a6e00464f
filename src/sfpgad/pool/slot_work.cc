// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/pool/slot_work.h"

#include <deque>
#include <thread>

#include "sfpgad/hardware/worker.h"
#include "sfpgad/log.h"

namespace sfpga {
namespace {

Failure job_has_ended() { return fail("the job ended before its slots were ready"); }

}  // namespace

SlotWork::SlotWork(std::string node, const Config &config)
    : node_(std::move(node)),
      store_({config.state_dir / node_ / "slot-store", config.state_dir / node_ / "slot-cache",
              config.store_mib}) {
  for (const auto &entry : config.pools) {
    const Pool &pool = entry.second;
    if (!pool.nodes.contains(node_)) continue;
    for (const PoolBoard &board : pool.boards) {
      for (const Slot &slot : board.slots) {
        const BoardContext context{node_,
                                   {board.name, slot.address(), board.model},
                                   agent_dir(config, node_) / "slots" / slot.name,
                                   pool.name,
                                   slot.properties};
        targets_.try_emplace(slot.name, pool, board, slot, context, metrics_[board.name]);
      }
    }
  }
}

Result<BoardState> SlotWork::probe(const Pool &pool, const PoolBoard &board) const {
  if (!board.probe.empty()) {
    TRY(worker::run_action({board.probe, "", {}, {}, worker::probe_timeout_s}, {}));
    return BoardState{};  // A site's own probe tells nothing but that the board answers.
  }
  Result<BoardState> state = targets_.at(board.slots.front().name).driver.probe();
  // A node that is no watcher probes the board too seldom for its readings to stay true.
  if (contains(pool.watchers, node_)) metrics_of(board).note_probe(state);
  return state;
}

ReadingsByBoard SlotWork::readings() const {
  ReadingsByBoard all;
  for (const auto &[board, metrics] : metrics_) {
    if (const BoardReadings readings = metrics.read(); readings != BoardReadings{})
      all[board] = readings;
  }
  return all;
}

Result<AgentReply> SlotWork::prepare(const AgentRequest &request, std::vector<FileDescriptor> files,
                                     const ProcessIdentity &caller, const Config &current) {
  std::vector<Step> steps = TRY(as_node_fault(find_steps(request.grant)));
  log_line("job {}: has {} of the pool {}", request.job.id, join(request.grant.names()),
           request.grant.pool);
  const std::uint32_t folder_id = ++folders_;
  const Result<Designs> staged =
      stage(request.designs, files, steps, current, folder_id, request.uid);
  for (std::size_t i = 0; staged && i < staged->size(); ++i) steps[i].design = (*staged)[i];
  files.clear();  // Closing waits for their file system, so it comes before a slot is locked.
  const Result<std::uint64_t> load_ms =
      staged ? carry_out(steps, request.job, caller, current) : Failure(staged.error());
  log_if_failed(store_.remove(folder_id));
  AgentReply reply;
  reply.load_ms = TRY(load_ms);
  for (std::size_t index = 0; index < request.designs.size(); ++index)
    reply.holds.push_back(recorded(steps[index].design.value_or(Design{})));
  return reply;
}

Result<std::vector<SlotWork::Step>> SlotWork::find_steps(const SlotGrant &grant) {
  std::vector<Step> steps;
  std::set<std::string> seen;
  for (const Slot &slot : grant.slots) {
    const auto known = targets_.find(slot.name);
    // If the two differed, the job would be told of one board, and another would be loaded.
    if (known == targets_.end() || known->second.slot->properties != slot.properties) {
      return fail("sfpgad has not read the fpga.yaml that slurmctld has for {}; restart it",
                  quote(slot.name));
    }
    if (!seen.insert(slot.name).second) return fail("{} is named twice", slot.name);
    steps.push_back({&known->second, contains(grant.unclean, slot.name)});
  }
  return steps;
}

Result<Designs> SlotWork::stage(const Designs &designs, const std::vector<FileDescriptor> &files,
                                const std::vector<Step> &steps, const Config &current,
                                std::uint32_t folder_id, std::uint32_t uid) const {
  if (designs.empty()) return Designs{};
  TRY(as_node_fault(make_directories(store_.folder_of(folder_id), 0700)));
  StagingTargets targets;
  for (const Step &step : steps)
    targets.emplace_back(step.target->board->model.name, step.target->slot->part());
  const auto next_folder = [count = 0]() mutable { return std::to_string(count++); };
  return stage_designs({store_, current, folder_id, uid, next_folder}, designs, files, targets);
}

// Gives how long the loads took.
Result<std::uint64_t> SlotWork::carry_out(std::vector<Step> &steps, const JobRun &job,
                                          const ProcessIdentity &caller,
                                          const Config &current) const {
  std::deque<BoardDriver::Turn> turns;
  std::set<Target *> in_order;
  for (const Step &step : steps) in_order.insert(step.target);
  for (Target *target : in_order) turns.emplace_back(target->driver);

  std::vector<Unit> units;
  for (const Step &step : steps) {
    const Target &target = *step.target;
    units.push_back({target.slot->name,
                     static_cast<std::size_t>(target.board - target.pool->boards.data()),
                     target.slot->part()});
  }
  // Each board has a thread of its own, and only that one touches its entry.
  std::map<const PoolBoard *, std::optional<BoardState>> states;
  for (const Step &step : steps) states.try_emplace(step.target->board);
  TRY(on_each_board(units, [&](std::size_t i) -> Status {
    std::optional<BoardState> &state = states.at(steps[i].target->board);
    if (!state) state = TRY(await_board(*steps[i].target, caller));
    if (!is_alive(caller)) return job_has_ended();
    return make_ready(steps[i], *state);
  }));
  const auto began = Clock::now();
  TRY(on_each_board(units, [&](std::size_t i) -> Status {
    if (!is_alive(caller)) return job_has_ended();
    Status loaded = load(steps[i], job);
    if (loaded) return {};
    Target &target = *steps[i].target;
    loaded.error().unit = target.slot->name;
    if (loaded.error().cause != Cause::refused) return loaded;
    const Trial trial = try_known_designs(target, current, [&caller] { return is_alive(caller); });
    // The job is about to fail, and the slot's lease then has it cleaned in any case.
    loaded.error().cause = cause_of_refusal(trial, target.board->model, [&] {
      return trial.verdict == Trial::Verdict::loads || clean(target);
    });
    return loaded;
  }));
  return ms_since(began);
}

// A board that is away for less than its grace costs no job.
Result<BoardState> SlotWork::await_board(const Target &target,
                                         const ProcessIdentity &caller) const {
  const auto give_up = Clock::now() + std::chrono::seconds(target.pool->grace_s);
  Result<BoardState> state = probe(*target.pool, *target.board);
  while (!state && Clock::now() < give_up && is_alive(caller)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    state = probe(*target.pool, *target.board);
  }
  if (!is_alive(caller)) return job_has_ended();
  return as_node_fault(within(target.slot->name + " fails its probe", std::move(state)));
}

// What the board reports of a slot counts only once a cleaning has not mended it.
Status SlotWork::make_ready(Step &step, BoardState state) const {
  const Target &target = *step.target;
  const std::string &name = target.slot->name;
  if (const std::string heat = heat_complaint(target.board->model, state, ""); !heat.empty())
    return due_to(Cause::node, fail("{} is not fit for a job: {}", name, heat));
  if (step.must_clean || !check_is_fit(target.board->model, state, target.slot->part()))
    state = TRY(as_node_fault(within(name + " cannot be cleaned", clean(target))));
  if (!step.design) return {};
  step.loads =
      TRY(plan_for_unit(*step.design, name, target.board->model, target.slot->part(), state.shell));
  return {};
}

Status SlotWork::load(const Step &step, const JobRun &job) const {
  if (!step.design) return {};
  const Target &target = *step.target;
  const std::string label = step.design->label();
  Status loaded = within(fmt::format("loading {} into {}", label, target.slot->name),
                         target.driver.load(target.slot->part(), step.loads, label));
  if (!loaded && loaded.error().cause == Cause::timeout)
    return due_to(Cause::hung_load, Failure(loaded.error()));
  if (loaded) log_line("job {}: loaded {} into {}", job.id, label, target.slot->name);

  const Result<BoardState> state = probe(*target.pool, *target.board);
  if (!state) {
    TRY(as_node_fault(loaded));
    return due_to(Cause::node,
                  fail("{} fails its probe: {}", target.slot->name, state.error().message));
  }
  const Status is_fit = check_is_fit(target.board->model, *state, target.slot->part());
  if (is_fit) return loaded;
  if (loaded)
    loaded = within(fmt::format("{} is not sound with {} in it", target.slot->name, label), is_fit);
  // If a cleaning mends the slot, the design may be the cause.
  return clean(target) ? loaded : as_node_fault(loaded);
}

Trial SlotWork::try_known_designs(Target &target, const Config &current,
                                  const std::function<bool()> &is_wanted) const {
  const Model &model = target.board->model;
  const Part part = target.slot->part();
  const ShellFacts shell = probe(*target.pool, *target.board).value_or(BoardState{}).shell;
  const std::uint32_t folder_id = ++folders_;
  const auto try_one = [&](const Design &design) -> Status {
    if (!is_wanted()) return job_has_ended();
    TRY(store_.remove(folder_id));
    const Design staged =
        TRY(as_node_fault(stage({design}, {}, {{&target}}, current, folder_id, 0))).at(0);
    const Loads loads = TRY(plan_for_unit(staged, target.slot->name, model, part, shell));
    return target.driver.load(part, loads, staged.label());
  };
  Trial trial = sfpga::try_known_designs(current, model, part, try_one);
  log_if_failed(store_.remove(folder_id));
  return trial;
}

Strings SlotWork::busy_slots() {
  Strings busy;
  for (const auto &[name, target] : targets_) {
    if (target.driver.is_wanted()) busy.push_back(name);
  }
  return busy;
}

std::optional<Status> SlotWork::clean(const SlotLease &lease,
                                      const std::function<Config()> &current) {
  const auto known = targets_.find(lease.slot);
  if (known == targets_.end())
    return fail("sfpgad has not read the fpga.yaml that has this slot; restart it");
  Target &target = known->second;
  if (target.driver.is_wanted()) return std::nullopt;
  const BoardDriver::Turn turn(target.driver);
  const Trial trial =
      lease.must_load ? try_known_designs(target, current(), [] { return true; }) : Trial{};
  TRY(clean(target));
  if (trial.blames_hardware()) return fail("{}", trial.error);
  return Status{};
}

Result<BoardState> SlotWork::clean(const Target &target) const {
  const Part part = target.slot->part();
  Result<BoardState> state =
      target.driver.clean(part, {}).and_then([&] { return probe(*target.pool, *target.board); });
  if (const Status is_fit = state ? check_is_fit(target.board->model, *state, part) : Status{};
      !is_fit)
    state = fail("it is still not fit for a job: {}", is_fit.error().message);
  if (!state) metrics_of(*target.board).note_failed_cleaning();
  if (state) log_line("cleaned {} of the pool {}", target.slot->name, target.pool->name);
  return state;
}

}  // namespace sfpga
