// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmstepd/step.h"

#include <fcntl.h>

#include <csignal>
#include <optional>

#include "confine/device_view.h"
#include "fabric/device/device.h"
#include "process/process_list.h"
#include "slurm/node_setup.h"
#include "slurm/readiness.h"
#include "slurm/slurmstepd/devices.h"
#include "slurm/slurmstepd/lost_steps.h"
#include "slurm/slurmstepd/preparation.h"
#include "slurm/slurmstepd/step_locks.h"
#include "slurm/slurmstepd/task_notes.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {
namespace {

struct TaskUnits {
  std::vector<Unit> units;
  Inventory inventory;
  JobState state;
};

// What a task of a job with a channel has.
struct TaskShare {
  Channel channel = no_channel;
  std::optional<Path> channel_device;
  std::optional<TaskUnits> units;
  SlotGrant remote;
};

struct Notes {
  std::optional<Allocation> allocation;
  Bits bits;
  bool task_is_bound = false;
  StepKind step;
  uid_t uid = 0;                   // Only the extern step sets it.
  std::optional<TaskNotes> tasks;  // Only a step with units has these.
  std::optional<Preparation> preparation;
  // The file is not open in a job without a channel.
  Result<FileDescriptor> readiness = fail("the step's FPGAs were not checked");
  // Only a task sets this, to nothing in a job without a channel.
  Result<std::optional<TaskShare>> task = fail("the task's FPGAs were not checked");
};

Notes &notes() {
  static auto *const instance = new Notes;  // They outlive the daemon's threads.
  return *instance;
}

Result<FileDescriptor> open_readiness(std::uint32_t job_id, bool is_batch) {
  if (!path_exists(readiness_file(job_id))) {
    if (node_setup().is_plain || (!notes().allocation && notes().bits.empty()))
      return FileDescriptor();
    return fail("the job's FPGAs were not prepared; slurmd's log has the cause");
  }
  if (is_batch) TRY(mark_batch_step(job_id));
  return open_file(readiness_file(job_id), O_RDWR);  // An exclusive lock needs that.
}

// Resets the handlers as exec is about to. Those of slurmstepd would swallow a SIGTERM while the
// task waits, and a job that was cancelled would then run.
void drop_signal_handlers() {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction current {};
    if (sigaction(number, nullptr, &current) == 0 && current.sa_handler != SIG_IGN) {
      std::signal(number, SIG_DFL);
    }
  }
}

// A signal that is meant for the job's program to handle would end a task that has not run it yet.
Result<Readiness> await_readiness_deaf(int file) {
  std::vector<int> numbers{SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGPWR};
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) numbers.push_back(number);
  std::erase_if(numbers, [](int number) { return std::signal(number, SIG_IGN) == SIG_IGN; });
  Result<Readiness> readiness = await_readiness(file);
  for (const int number : numbers) std::signal(number, SIG_DFL);
  return readiness;
}

// Gives the units that `bits` stand for, in the job's order. Fails unless each was prepared for it.
Result<std::vector<Unit>> units_of(const Readiness &readiness, const Bits &bits) {
  const NodeSetup &setup = node_setup();
  std::vector<Unit> units;
  for (const PreparedUnit &unit : readiness.units) {
    const auto stands_for_it = [&](std::size_t bit) {
      return bit < setup.unit_of_bit.size() && setup.unit_of_bit[bit].name == unit.name &&
             setup.inventory.at(setup.unit_of_bit[bit].board).address == unit.address;
    };
    const auto bit = std::ranges::find_if(bits, stands_for_it);
    if (bit != bits.end()) units.push_back(setup.unit_of_bit[*bit]);
  }
  if (units.size() == bits.size()) return units;
  // The step's cgroup is open to what its bits mean now, which may be another job's units.
  return fail(
      "this node's layout in fpga.yaml differs from slurmctld's, or has changed since the job "
      "started");
}

// Tells whether each of the step's bits stands for one of these units here.
bool bits_are_among(const Strings &given) {
  const std::vector<Unit> &units = node_setup().unit_of_bit;
  return std::ranges::all_of(notes().bits, [&](std::size_t bit) {
    return bit < units.size() && contains(given, units[bit].name);
  });
}

// Refusing a task is not enough: its --task-epilog still runs in the step's cgroup. A failure that
// is yet to come does no harm, since the units are closed until they are clean.
bool is_bound_to_fail() {
  const Result<FileDescriptor> &file = notes().readiness;
  if (!file || !*file) return !file;
  const auto [readiness, is_settled] = readiness_so_far(file->get());
  if (!is_settled) return !bits_are_among(readiness->given);
  return !readiness || !readiness->error.empty() || !units_of(*readiness, notes().bits) ||
         !read_job_state(readiness->agent_dir, notes().step.job_id);
}

SlotGrant slots_of_step() {
  const Result<FileDescriptor> &file = notes().readiness;
  if (!file || !*file) return {};
  const auto [readiness, is_settled] = readiness_so_far(file->get());
  return readiness && (!is_settled || readiness->error.empty()) ? readiness->remote : SlotGrant{};
}

Failure nothing_to_load() {
  return fail("--fpga-bitstream needs FPGAs to load, and the step has none here");
}

Bits bits_of_task(std::size_t task) {
  if (!notes().step.binds_fpgas || !notes().tasks) return notes().bits;
  return notes().tasks->await_bits(task).value_or(notes().bits);
}

Result<JobState> state_of_job(const Readiness &readiness) {
  const std::uint32_t job_id = notes().step.job_id;
  Result<JobState> state = read_job_state(readiness.agent_dir, job_id);
  if (state || path_exists(job_state_file(readiness.agent_dir, job_id))) return state;
  return fail("the job's FPGAs were taken back, since it has ended or lost every slurmstepd here");
}

Status load_for_step(const Readiness &readiness, int file, const std::vector<Unit> &units) {
  const StepKind &step = notes().step;
  const OpenedDesigns opened = TRY(open_designs(TRY(decode_designs(step.designs)), step.user, {}));
  const JobRun job = TRY(state_of_job(readiness)).job;
  TRY(hold_units(file, units));
  const auto request = AgentRequest::load_for_step(job, step.id.value_or(0),
                                                   transformed(units, &Unit::name), opened.designs);
  const Timeouts timeouts{wait_for_agent, std::chrono::seconds(node_setup().prepare_timeout_s), {}};
  TRY(call_agent(readiness.agent_dir, request, timeouts, opened.descriptors()));
  return share_units(file, units);
}

// Loads the step's designs, or else waits for any other step that loads its units.
Status take_turn(const Readiness &readiness, int file, std::size_t task) {
  const StepKind &step = notes().step;
  if (!step.id) return {};
  const std::vector<Unit> units =
      readiness.agent_dir.empty() ? std::vector<Unit>{} : TRY(units_of(readiness, notes().bits));
  if (step.designs.empty()) return share_units(file, units);
  if (units.empty() || !notes().tasks) return nothing_to_load();
  if (task == 0) notes().tasks->tell_loaded(load_for_step(readiness, file, units));
  return notes().tasks->await_loaded();
}

// The load for a step that was cancelled runs to its end, after that step's locks have gone.
Result<JobState> await_state_at_rest(const Readiness &readiness, const std::vector<Unit> &units) {
  const auto give_up = Clock::now() + std::chrono::seconds(node_setup().prepare_timeout_s);
  for (;;) {
    JobState state = TRY(state_of_job(readiness));
    const auto is_busy = [&](const Unit &unit) { return contains(state.being_loaded, unit.name); };
    if (std::ranges::none_of(units, is_busy)) return state;
    if (Clock::now() > give_up) return fail("an earlier step's load has not ended");
    pause_for(std::chrono::milliseconds(100), {});
  }
}

Result<TaskUnits> enter_units(const Readiness &readiness, const Bits &bits) {
  const NodeSetup &setup = node_setup();
  TaskUnits task{TRY(units_of(readiness, bits)), {}, {}};
  task.state = TRY(await_state_at_rest(readiness, task.units));
  // The load may have changed the devices since the step began.
  task.inventory = newest_inventory(readiness.agent_dir, setup.inventory);
  for (const Unit &unit : task.units) {
    if (is_current({task.inventory.at(unit.board)})) continue;
    return fail("the devices of {} have been renumbered, and sfpgad has not answered", unit.name);
  }
  if (!setup.hides_devices) return task;
  DeviceView view{readiness.agent_dir, task.state.job, task.state.uid, {}};
  for (const Unit &unit : task.units) view.parts.emplace_back(unit.board, unit.part);
  task.inventory =
      TRY(within("cannot hide other jobs' devices ('hide_devices: false' does without)",
                 enter_device_view(view, task.inventory)));
  return task;
}

Result<TaskShare> enter(const Readiness &readiness, std::size_t task) {
  TaskShare share{readiness.channel, channel_device(readiness.channel_devices, readiness.channel),
                  std::nullopt, readiness.remote};
  if (!readiness.own_cgroup.empty()) TRY(join_cgroup(readiness.own_cgroup));
  if (!readiness.agent_dir.empty()) share.units = TRY(enter_units(readiness, bits_of_task(task)));
  TRY(within("the pool " + readiness.remote.pool,
             enter_slot_view(readiness.remote, notes().step.user.uid, spool_dir())));
  if (!share.channel_device) return share;
  TRY(enter_own_mounts());
  TRY(make_device_fabric(readiness.channel_devices)
          ->connect({{}, notes().step.user.uid, readiness.channel, {}}));
  return share;
}

Result<std::optional<TaskShare>> await_and_enter(std::size_t task) {
  const Result<FileDescriptor> &file = notes().readiness;
  if (!file) return Failure(file.error());
  if (!*file && !notes().step.designs.empty()) return nothing_to_load();
  if (!*file) return std::nullopt;
  drop_signal_handlers();
  const Readiness readiness = TRY(within(conf->node_name, await_readiness_deaf(file->get())));
  if (!readiness.error.empty()) return fail("{}", readiness.error);
  TRY(within(conf->node_name, take_turn(readiness, file->get(), task)));
  return std::optional(TRY(within(conf->node_name, enter(readiness, task))));
}

bool is_denied(const DeviceNodes &devices) {
  return std::ranges::any_of(devices, [](const DeviceNode &device) {
    return access(device.path.c_str(), R_OK) != 0 && errno == EPERM;
  });
}

}  // namespace

void note_allocation(const Allocation &allocation) {
  // With enable_stepmgr the extern step later copies other steps' info, from other threads.
  if (!notes().allocation) notes().allocation = allocation;
}

void note_step_bits(bitstr_t *bits) { notes().bits = bits_of(bits); }

void note_task_is_bound() { notes().task_is_bound = true; }

Status begin_job(std::uint32_t job_id, const Credentials &user) {
  remove_job_files(job_id);  // An earlier job with this id may have had no epilog.
  if (!notes().allocation) return {};
  const Allocation &allocation = *notes().allocation;
  notes().uid = user.uid;
  Readiness interim = bare_readiness(allocation, conf->node_name, node_setup());
  // Without units or slots there is nothing to prepare, but a job that got nothing must not run.
  if (!expects_units(allocation, conf->node_name, node_setup()) && allocation.remote.empty() &&
      allocation.error.empty()) {
    if (node_setup().is_plain && !channel_device(allocation.channel_devices, allocation.channel))
      return {};
    TRY(create_readiness(readiness_file(job_id), interim));
    return {};
  }
  allow_slots(allocation.remote);
  // The file is written first, so that the epilog releases the units even if we are killed.
  interim.error = fmt::format("{}: {}", conf->node_name, interrupted_preparation);
  interim.unprepared = allocation.job;
  FileDescriptor readiness = TRY(create_readiness(readiness_file(job_id), interim));
  notes().preparation.emplace(allocation, conf->node_name, node_setup(), user, std::move(readiness),
                              batch_mark(job_id));
  return {};
}

void note_extern_step_is_up() {
  if (!notes().preparation) return;
  notes().preparation->go_ahead();
  // A killed slurmstepd leaves its cgroups, which deny the job's next run its new units. slurmd
  // starts no other step of this run before this hook has returned.
  if (const auto self = identify_process(getpid())) remove_empty_cgroups(job_cgroup_of(*self));
}

void end_job() { notes().preparation.reset(); }

Status furnish_job_namespace() {
  const std::optional<Allocation> &allocation = notes().allocation;
  if (!allocation || !allocation->error.empty() ||
      !channel_device(allocation->channel_devices, allocation->channel))
    return {};
  return make_device_fabric(allocation->channel_devices)
      ->connect({{}, notes().uid, allocation->channel, {}});
}

void begin_step(const StepKind &step) {
  notes().step = step;
  notes().readiness = within(conf->node_name, open_readiness(step.job_id, step.is_batch));
  if (!node_setup().slot_devices.empty()) allow_slots(slots_of_step());
  if (notes().bits.empty() || node_setup().is_plain) return;
  if (is_bound_to_fail()) withhold_units();
  if (auto tasks = TaskNotes::create(step.task_count)) notes().tasks = *tasks;
}

void note_task_is_confined(std::size_t task) {
  if (notes().tasks && notes().step.binds_fpgas)
    notes().tasks->tell_bits(task, bits_last_allowed(notes().bits));
}

// What a job has loaded itself can be recorded only while the job runs, and it may end with this
// step. Where its batch script runs, that is the last to end.
void note_task_has_ended() {
  const StepKind &step = notes().step;
  const Result<FileDescriptor> &file = notes().readiness;
  if (file && *file) report_lost_extern_step(file->get(), conf->node_name);
  if (!notes().tasks || !notes().tasks->count_exit()) return;
  if (file && *file) release_units(file->get());
  if (node_setup().unit_of_bit.at(notes().bits.front()).part != whole_board ||
      (!step.is_batch && path_exists(batch_mark(step.job_id)))) {
    return;
  }
  static_cast<void>(call_agent(node_setup().agent_dir, AgentRequest::review(step.job_id),
                               {std::chrono::seconds(0), std::chrono::seconds(3), {}}));
}

void await_units(std::size_t task) { notes().task = await_and_enter(task); }

Result<Variables> task_variables(std::size_t local_rank) {
  std::optional<TaskShare> share = TRY(notes().task);
  if (!share) return Variables{};
  Variables variables{{channel_variable, std::to_string(share->channel)}};
  if (share->channel_device) variables[channel_device_variable] = *share->channel_device;
  variables.merge(variables_for(share->remote));
  std::optional<TaskUnits> &task = share->units;
  if (!task) return variables;
  // The kernel alone decides which units the task can open.
  const auto is_closed = [&task](const Unit &unit) {
    return is_denied(task->inventory.at(unit.board).on_card(unit.part));
  };
  if (std::erase_if(task->units, is_closed) > 0 && !notes().task_is_bound) {
    return fail("{}: the step's devices were renumbered as it started; run it again",
                conf->node_name);
  }
  std::vector<PreparedUnit> units;
  for (const Unit &unit : task->units) {
    const auto held = std::ranges::find(task->state.units, unit.name, &HeldUnit::name);
    units.push_back(describe_unit(unit, task->inventory.at(unit.board),
                                  held != task->state.units.end() ? *held : HeldUnit{}));
  }
  variables.merge(variables_for(units, share->channel, local_rank));
  add_links(task->state.network, conf->node_name, units, variables);
  return variables;
}

}  // namespace sfpga::slurm
