// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/hardware/worker.h"

#include "backend/description.h"
#include "backend/discovery.h"
#include "backend/operations.h"
#include "confine/device_view.h"
#include "model/json.h"
#include "process/program.h"
#include "records/json.h"
#include "sfpgad/hardware/leftovers.h"
#include "sfpgad/hardware/worker_pool.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostDirs, sysfs, dev)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShellChoice, name, ids, features, image, region_frames, blank,
                                   scrub)
// The list has every member but the abilities, which the worker derives again.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Model, name, backend, gres_type, region_types, own_board_type,
                                   own_region_type, always_has_own_types, features, ports,
                                   region_ports, load_timeout_s, clean_timeout_s, probe_interval_s,
                                   max_temperature_c, part, idcode, shells, region_frames, blank,
                                   scrub, scrub_seconds, cleaning, keep_design_s,
                                   shares_kept_designs, restore, withheld, host, settings,
                                   shell_choices, switch_program, shell_wait_s)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Board, name, address, model)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BoardContext, node, board, work_dir, pool, slot_properties,
                                   addresses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShellFacts, names, rom_timestamp)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fault, part, text, needs_rebinding)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BoardState, devices, shell, loaded, faults, sensors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoreSettings, root, cache, limit_mib)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StagingOrder, design, targets, folder, catalog_dir,
                                   listed_designs, site_formats, store, job_id, uid)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BridgeSettings, port_namespace, port_interface, trunk_namespace,
                                   trunk_interface, group)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SwitchProgram, program, settings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FabricSettings, bridge, command)

namespace worker {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FabricContext, node, settings, work_dir)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BoardTask, part, devices, loads, label, in_use, shell,
                                   extra_devices, new_shell, reads)

namespace {

using Json = nlohmann::json;

constexpr unsigned task_version = 1;
constexpr unsigned copy_timeout_s = 300;

Result<Json> run(Operation operation, Json task, unsigned timeout_s,
                 const std::vector<int> &files = {}) {
  task["operation"] = operation;
  static auto *const pool = new WorkerPool(option);
  const std::string reply =
      TRY(pool->ask(encode_document(task_version, task), files, std::chrono::seconds(timeout_s)));
  const Json outcome =
      TRY(decode_document<Json>("the worker's reply", task_version, reply, Numbers::any));
  if (outcome.contains("error"))
    return Failure(Error{outcome["error"], static_cast<Cause>(outcome["cause"].get<int>())});
  return outcome.at("value");
}

Status without_value(const Result<Json> &outcome) {
  return outcome.map([](const Json &) {});
}

// A worker that is stuck in a driver outlives its timeout, and the agent that started it.
Result<FileDescriptor> await_earlier_workers(const Path &subject) {
  TRY(make_directories(subject.parent_path(), 0700));
  return lock_file(subject.native() + ".lock");
}

// One request, as the child has received it.
struct Task {
  const Json &fields;
  const std::vector<FileDescriptor> &files;

  template <typename T>
  T get(const char *key) const {
    return fields.at(key).get<T>();
  }
};

template <typename T>
Result<Json> as_json(const Result<T> &outcome) {
  if constexpr (std::is_void_v<T>) {
    return outcome.map([] { return Json(); });
  } else {
    return outcome.map([](const T &value) { return Json(value); });
  }
}

// Work that only reads may run beside any other.
enum class Access { reads, writes };

template <Access access, auto work>
Result<Json> on_board(const Task &task) {
  auto board = task.get<BoardContext>("board");
  note_abilities(board.board.model);
  const auto details = task.get<BoardTask>("task");
  const FileDescriptor turn =
      access == Access::reads ? FileDescriptor() : TRY(await_earlier_workers(board.work_dir));
  TRY(end_holders(details.devices, board.board.model.clean_timeout_s / 2));
  return as_json(work(*make_backend(board), details));
}

template <Access access, auto work>
Result<Json> on_fabric(const Task &task) {
  const auto context = task.get<FabricContext>("fabric");
  const auto attachment = task.get<Attachment>("attachment");
  const Path subject = context.work_dir / fmt::format("channel{}", attachment.channel);
  const FileDescriptor turn =
      access == Access::reads ? FileDescriptor() : TRY(await_earlier_workers(subject));
  return as_json(std::invoke(work, *make_port_fabric(context.settings, context.node), attachment));
}

namespace child {

Result<BoardState> probe(Backend &board, const BoardTask &task) {
  return board.read_back(task.reads);
}

Result<ExtraDevices> find_extra_devices(Backend &board, const BoardTask &task) {
  return sfpga::find_extra_devices(board.model().host, task.extra_devices);
}

Status check(Backend &board, const BoardTask &task) {
  return check_loads(board, task.loads, task.label);
}

Status load(Backend &board, const BoardTask &task) {
  TRY(check(board, task));
  Status loaded = run_loads(board, task.loads, task.label);
  if (!loaded && loaded.error().cause == Cause::unspecified) loaded.error().cause = Cause::refused;
  return loaded;
}

Status reset(Backend &board, const BoardTask &task) { return board.reset(task.part); }

Status clean(Backend &board, const BoardTask &task) { return clean_part(board, task.part); }

Status wipe(Backend &board, const BoardTask &task) { return clean_around_design(board, task.part); }

Status switch_shell(Backend &board, const BoardTask &task) {
  return sfpga::switch_shell(board, task.new_shell);
}
Status rebind(Backend &board, const BoardTask &task) { return rebind_board(board, task.in_use); }

Status begin_restore(Backend &board, const BoardTask & /*task*/) {
  return begin_restoring(board.context());
}

Status end_restore(Backend &board, const BoardTask &task) {
  return end_restoring(board.context(), task.shell);
}

Result<Json> tidy(const Task &task) {
  const auto context = task.get<FabricContext>("fabric");
  return as_json(make_port_fabric(context.settings, context.node)->tidy());
}

Result<Json> sweep(const Task &task) {
  const auto context = task.get<FabricContext>("fabric");
  return as_json(make_port_fabric(context.settings, context.node)
                     ->sweep(task.get<std::set<Channel>>("in_use")));
}

Result<Json> run_action(const Task &task) {
  return as_json(run_site_program(task.get<Strings>("program"), task.get<Fields>("fields")));
}

Result<Json> stage(const Task &task) {
  return as_json(stage_design(task.get<StagingOrder>("order"), task.files));
}

Result<Json> refresh_views(const Task &task) {
  return as_json(refresh_device_views(task.get<Path>("agent_dir"), task.get<Inventory>("before"),
                                      task.get<Inventory>("now")));
}

}  // namespace child

Result<Json> perform(const Message &message) try {
  const std::map<Operation, Result<Json> (*)(const Task &)> operations{
      {Operation::probe, on_board<Access::reads, child::probe>},
      {Operation::find_extra_devices, on_board<Access::reads, child::find_extra_devices>},
      {Operation::check, on_board<Access::reads, child::check>},
      {Operation::load, on_board<Access::writes, child::load>},
      {Operation::reset, on_board<Access::writes, child::reset>},
      {Operation::clean, on_board<Access::writes, child::clean>},
      {Operation::clean_around_design, on_board<Access::writes, child::wipe>},
      {Operation::switch_shell, on_board<Access::writes, child::switch_shell>},
      {Operation::rebind, on_board<Access::writes, child::rebind>},
      {Operation::begin_restore, on_board<Access::writes, child::begin_restore>},
      {Operation::end_restore, on_board<Access::writes, child::end_restore>},
      {Operation::connect, on_fabric<Access::writes, &Fabric::connect>},
      {Operation::disconnect, on_fabric<Access::writes, &Fabric::disconnect>},
      {Operation::check_ports, on_fabric<Access::reads, &Fabric::check>},
      {Operation::tidy, child::tidy},
      {Operation::sweep, child::sweep},
      {Operation::run_action, child::run_action},
      {Operation::stage, child::stage},
      {Operation::refresh_views, child::refresh_views}};
  const Json fields = TRY(decode_document<Json>("the task", task_version, message.text));
  const Task task{fields, message.files};
  return operations.at(task.get<Operation>("operation"))(task);
} catch (const std::exception &problem) {
  return fail("{}", quote(problem.what()));
}

}  // namespace

Result<BoardState> probe(const BoardContext &board, RiskyReads reads) {
  const BoardTask task{.reads = reads};
  return TRY(run(Operation::probe, {{"board", board}, {"task", task}}, probe_timeout_s))
      .get<BoardState>();
}

Result<ExtraDevices> find_extra_devices(const BoardContext &board) {
  const BoardTask task{.extra_devices = board.board.extra_devices_on(board.node)};
  if (task.extra_devices.empty()) return ExtraDevices{};
  return TRY(run(Operation::find_extra_devices, {{"board", board}, {"task", task}},
                 probe_timeout_s))
      .get<ExtraDevices>();
}

Status run_on_board(Operation operation, const BoardContext &board, const BoardTask &task,
                    unsigned timeout_s) {
  return without_value(run(operation, {{"board", board}, {"task", task}}, timeout_s));
}

Status run_on_fabric(Operation operation, const FabricContext &fabric,
                     const Attachment &attachment) {
  return without_value(
      run(operation, {{"fabric", fabric}, {"attachment", attachment}}, fabric.settings.timeout_s));
}

Status tidy(const FabricContext &fabric) {
  if (fabric.settings.bridge.port_namespace.empty()) return {};  // No other leaves anything.
  return without_value(run(Operation::tidy, {{"fabric", fabric}}, fabric.settings.timeout_s));
}

Status sweep(const FabricContext &fabric, const std::set<Channel> &in_use) {
  return without_value(
      run(Operation::sweep, {{"fabric", fabric}, {"in_use", in_use}}, fabric.settings.timeout_s));
}

Result<std::string> run_action(const SiteAction &action, const Fields &fields) {
  return TRY(run(Operation::run_action, {{"program", action.program}, {"fields", fields}},
                 action.timeout_s))
      .get<std::string>();
}

Result<Design> stage(const StagingOrder &order, const std::vector<int> &files) {
  return TRY(run(Operation::stage, {{"order", order}}, copy_timeout_s, files)).get<Design>();
}

Status refresh_views(const Path &agent_dir, const Inventory &before, const Inventory &now) {
  return without_value(run(Operation::refresh_views,
                           {{"agent_dir", agent_dir}, {"before", before}, {"now", now}},
                           probe_timeout_s));
}

int serve() {
  return serve_pool([](const Message &request) {
    const auto outcome = perform(request);
    const Json reply = outcome ? Json{{"value", *outcome}}
                               : Json{{"error", outcome.error().message},
                                      {"cause", static_cast<int>(outcome.error().cause)}};
    return WorkerAnswer{encode_document(task_version, reply), !outcome};
  });
}

}  // namespace worker
}  // namespace sfpga
