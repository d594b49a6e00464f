// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/hardware/worker.h"

#include <fcntl.h>
#include <sys/file.h>

#include "backend/description.h"
#include "backend/extra_devices.h"
#include "backend/operations.h"
#include "confine/device_view.h"
#include "model/json.h"
#include "process/child.h"
#include "process/program.h"
#include "records/json.h"
#include "sfpgad/hardware/leftovers.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostDirs, sysfs, dev)
// This has every member but the abilities, which the worker derives again.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Model, name, backend, gres_type, region_types, own_board_type,
                                   own_region_type, always_has_own_types, features, ports,
                                   region_ports, load_timeout_s, clean_timeout_s, probe_interval_s,
                                   max_temperature_c, part, idcode, shells, region_frames, blank,
                                   scrub, scrub_seconds, cleaning, keep_design_s,
                                   shares_kept_designs, restore, withheld, host, settings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Board, name, address, model)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BoardContext, node, board, work_dir, pool, slot_properties)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShellFacts, names, rom_timestamp)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fault, part, text, needs_rebinding)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BoardState, devices, shell, loaded, faults, sensors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoreSettings, root, cache, limit_mib)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StagingOrder, design, targets, folder, catalog_dir,
                                   listed_designs, store, job_id, uid)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BridgeSettings, port_namespace, port_interface, trunk_namespace,
                                   trunk_interface, group)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SwitchProgram, program, settings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FabricSettings, bridge, command)

namespace worker {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FabricContext, node, settings, work_dir)

namespace {

using Json = nlohmann::json;

constexpr unsigned task_version = 1;
constexpr unsigned copy_timeout_s = 300;

enum class Operation {
  probe,
  check,
  load,
  reset,
  clean,
  begin_restore,
  end_restore,
  find_extra,
  action,
  stage,
  refresh_views,
  connect,
  disconnect,
  sweep,
  clean_around_design,
  rebind
};

Result<Json> run(Operation operation, Json task, unsigned timeout_s,
                 const std::vector<int> &files = {}) {
  task["operation"] = operation;
  const std::string reply = TRY(ask_own_binary(option, encode_document(task_version, task), files,
                                               std::chrono::seconds(timeout_s)));
  const Json outcome =
      TRY(decode_document<Json>("the worker's reply", task_version, reply, Numbers::any));
  if (outcome.contains("error"))
    return Failure(Error{outcome["error"], static_cast<Cause>(outcome["cause"].get<int>())});
  return outcome.at("value");
}

Status without_value(const Result<Json> &outcome) {
  return outcome.map([](const Json &) {});
}

// One that is stuck in a driver outlives its timeout, and the agent that started it.
Result<FileDescriptor> await_earlier_workers(const Path &subject) {
  TRY(make_directories(subject.parent_path(), 0700));
  FileDescriptor lock = TRY(open_file(subject.native() + ".lock", O_RDWR | O_CREAT, 0600));
  if (flock(lock.get(), LOCK_EX) != 0)
    return fail_errno("cannot lock {}", subject.filename().native());
  return lock;
}

Status perform_on_fabric(Operation operation, const Json &task) {
  const auto context = task.at("fabric").get<FabricContext>();
  const auto fabric = make_port_fabric(context.settings, context.node);
  if (operation == Operation::sweep)
    return fabric->sweep(task.at("in_use").get<std::set<Channel>>());
  const auto attachment = task.at("attachment").get<Attachment>();
  if (operation == Operation::check) return fabric->check(attachment);
  const FileDescriptor turn =
      TRY(await_earlier_workers(context.work_dir / fmt::format("channel{}", attachment.channel)));
  return operation == Operation::connect ? fabric->connect(attachment)
                                         : fabric->disconnect(attachment);
}

Status run_on_fabric(Operation operation, const FabricContext &fabric, Json task) {
  task["fabric"] = fabric;
  return without_value(run(operation, std::move(task), fabric.settings.timeout_s));
}

Result<Json> perform_on_board(Operation operation, const Json &task) {
  auto board = task.at("board").get<BoardContext>();
  note_abilities(board.board.model);
  if (operation == Operation::find_extra)
    return Json(
        sfpga::find_extra_devices(board.board.model.host, task.at("entries").get<Strings>()));
  const bool only_reads = operation == Operation::probe || operation == Operation::check;
  const FileDescriptor turn =
      only_reads ? FileDescriptor() : TRY(await_earlier_workers(board.work_dir));
  if (task.contains("nodes"))
    TRY(end_holders(task["nodes"].get<DeviceNodes>(), board.board.model.clean_timeout_s / 2));
  if (operation == Operation::begin_restore) TRY(begin_restoring(board));
  if (operation == Operation::end_restore)
    TRY(end_restoring(board, task.at("shell").get<Strings>()));
  const auto backend = make_backend(board);
  if (operation == Operation::probe) return Json(TRY(backend->probe()));
  if (operation == Operation::reset) TRY(backend->reset(task.at("part").get<Part>()));
  if (operation == Operation::rebind) TRY(rebind_board(*backend, task.at("in_use").get<InUse>()));
  if (operation == Operation::clean) TRY(clean_part(*backend, task.at("part").get<Part>()));
  if (operation == Operation::clean_around_design)
    TRY(sfpga::clean_around_design(*backend, task.at("part").get<Part>()));
  if (operation == Operation::check || operation == Operation::load) {
    const auto loads = task.at("loads").get<Loads>();
    const auto label = task.at("label").get<std::string>();
    TRY(check_loads(*backend, loads, label));
    Status loaded = operation == Operation::load ? run_loads(*backend, loads, label) : Status{};
    if (!loaded && loaded.error().cause == Cause::unspecified)
      loaded.error().cause = Cause::refused;
    TRY(loaded);
  }
  return Json();
}

Result<Json> perform(const Message &message) try {
  const Json task = TRY(decode_document<Json>("the task", task_version, message.text));
  const auto operation = task.at("operation").get<Operation>();
  if (operation == Operation::stage) {
    return Json(TRY(stage_design(task.at("order").get<StagingOrder>(), message.files)));
  }
  if (operation == Operation::action) {
    return Json(
        TRY(run_site_program(task.at("program").get<Strings>(), task.at("fields").get<Fields>())));
  }
  if (task.contains("fabric")) return perform_on_fabric(operation, task).map([] { return Json(); });
  if (operation != Operation::refresh_views) return perform_on_board(operation, task);
  refresh_device_views(task.at("agent_dir").get<Path>(), task.at("before").get<Inventory>(),
                       task.at("now").get<Inventory>());
  return Json();
} catch (const std::exception &problem) {
  return fail("{}", quote(problem.what()));
}

}  // namespace

Result<BoardState> probe(const BoardContext &board) {
  return TRY(run(Operation::probe, {{"board", board}}, probe_timeout_s)).get<BoardState>();
}

Result<ExtraDevices> find_extra_devices(const BoardContext &board) {
  const Strings entries = board.board.extra_devices_on(board.node);
  if (entries.empty()) return ExtraDevices{};
  return TRY(run(Operation::find_extra, {{"board", board}, {"entries", entries}}, probe_timeout_s))
      .get<ExtraDevices>();
}

Status check(const BoardContext &board, const Loads &loads, const std::string &label) {
  return without_value(run(Operation::check, {{"board", board}, {"loads", loads}, {"label", label}},
                           board.board.model.load_timeout_s));
}

Status load(const BoardContext &board, const Loads &loads, const std::string &label) {
  return without_value(run(Operation::load, {{"board", board}, {"loads", loads}, {"label", label}},
                           board.board.model.load_timeout_s));
}

Status reset(const BoardContext &board, Part part) {
  return without_value(
      run(Operation::reset, {{"board", board}, {"part", part}}, board.board.model.clean_timeout_s));
}

Status clean(const BoardContext &board, Part part, const DeviceNodes &nodes) {
  return without_value(run(Operation::clean, {{"board", board}, {"part", part}, {"nodes", nodes}},
                           board.board.model.clean_timeout_s));
}

Status clean_around_design(const BoardContext &board, Part part, const DeviceNodes &nodes) {
  return without_value(run(Operation::clean_around_design,
                           {{"board", board}, {"part", part}, {"nodes", nodes}},
                           board.board.model.clean_timeout_s));
}

Status rebind(const BoardContext &board, InUse in_use, const DeviceNodes &nodes) {
  return without_value(run(Operation::rebind,
                           {{"board", board}, {"in_use", in_use}, {"nodes", nodes}},
                           board.board.model.clean_timeout_s));
}

Status restore(const BoardContext &board, const Strings &shell, const DeviceNodes &nodes) {
  const unsigned timeout_s = board.board.model.clean_timeout_s;
  const Status begun =
      without_value(run(Operation::begin_restore, {{"board", board}, {"nodes", nodes}}, timeout_s));
  // Also after a failure or a hang, so that the card is no worse off than it was.
  Status ended =
      without_value(run(Operation::end_restore, {{"board", board}, {"shell", shell}}, timeout_s));
  TRY(begun);
  return ended;
}

Result<std::string> run_action(const SiteAction &action, const Fields &fields) {
  return TRY(run(Operation::action, {{"program", action.program}, {"fields", fields}},
                 action.timeout_s))
      .get<std::string>();
}

Status connect(const FabricContext &fabric, const Attachment &attachment) {
  return run_on_fabric(Operation::connect, fabric, {{"attachment", attachment}});
}

Status disconnect(const FabricContext &fabric, const Attachment &attachment) {
  return run_on_fabric(Operation::disconnect, fabric, {{"attachment", attachment}});
}

Status check(const FabricContext &fabric, const Attachment &attachment) {
  return run_on_fabric(Operation::check, fabric, {{"attachment", attachment}});
}

Status sweep(const FabricContext &fabric, const std::set<Channel> &in_use) {
  return run_on_fabric(Operation::sweep, fabric, {{"in_use", in_use}});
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
  return answer_parent([](const Message &request) {
    const auto outcome = perform(request);
    return encode_document(task_version,
                           outcome ? Json{{"value", *outcome}}
                                   : Json{{"error", outcome.error().message},
                                          {"cause", static_cast<int>(outcome.error().cause)}});
  });
}

}  // namespace worker
}  // namespace sfpga
