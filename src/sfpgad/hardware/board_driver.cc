// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/hardware/board_driver.h"

#include <future>

#include "bitstream/resolve.h"

namespace sfpga {

using worker::Operation;

std::string complaint_about(const Model &model, const BoardState &state, Part part) {
  const auto is_its = [part](const Fault &fault) { return fault.part == part; };
  Strings texts = transformed(filtered(state.faults, is_its), &Fault::text);
  const Status shell = part == whole_board ? check_declared_shell(model, state.shell) : Status{};
  if (!shell) texts.push_back(shell.error().message);
  return join(texts, "; ");
}

Status check_is_fit(const Model &model, const BoardState &state, Part part) {
  const Strings faults = state.faults_of(part);
  return faults.empty() ? check_declared_shell(model, state.shell) : fail("{}", join(faults, "; "));
}

std::string heat_complaint(const Model &model, const BoardState &state, const std::string &last) {
  // Without this margin, a board near its limit would come and go with each probe.
  constexpr double cooling_c = 5;
  const double limit = model.max_temperature_c;
  const auto heat = state.sensors.find(sensor::temperature);
  if (limit == 0 || heat == state.sensors.end() || heat->second <= limit - cooling_c) return "";
  if (!last.empty() || heat->second <= limit) return last;
  return fmt::format("it overheated: {:.0f} C, and max_temperature is {:.0f}", heat->second, limit);
}

BoardDriver::Turn::Turn(BoardDriver &driver) : driver_(driver) {
  ++driver_.contenders_;
  driver_.turn_.lock();
  driver_.working_since_ = Clock::now();
  driver_.is_working_ = true;
}

BoardDriver::Turn::~Turn() {
  driver_.is_working_ = false;
  driver_.turn_.unlock();
  --driver_.contenders_;
}

Status BoardDriver::check(const Loads &loads, const std::string &label) const {
  return run(Operation::check, {.loads = loads, .label = label});
}

Status BoardDriver::load(Part part, const Loads &loads, const std::string &label) const {
  const auto began = Clock::now();
  Status loaded = run(Operation::load, {.loads = loads, .label = label});
  if (!loaded) loaded.error().unit = unit_name(board(), part);
  metrics_.note_load(loaded, began);
  return loaded;
}

Status BoardDriver::reset(Part part) const { return run(Operation::reset, {part}); }

Status BoardDriver::clean(Part part, const DeviceNodes &devices) const {
  return run(Operation::clean, {part, devices});
}

Status BoardDriver::clean_around_design(Part part, bool scrubs, const DeviceNodes &devices) const {
  BoardContext context = fitted_context();
  if (!scrubs) context.board.model.cleaning = Cleaning::reset_only;
  return worker::run_on_board(Operation::clean_around_design, context, {part, devices},
                              model().clean_timeout_s);
}

Status BoardDriver::switch_shell(const DeviceNodes &devices) const {
  return run(Operation::switch_shell, {.devices = devices, .new_shell = shell_->choice()});
}

Status BoardDriver::rebind(InUse in_use, const DeviceNodes &devices) const {
  return run(Operation::rebind, {.devices = devices, .in_use = in_use});
}

Status BoardDriver::restore(const Strings &shell, const DeviceNodes &devices) const {
  const Status begun = run(Operation::begin_restore, {.devices = devices});
  // The second half runs even after a failure or a hang, so that the card is left no worse off.
  Status ended = run(Operation::end_restore, {.shell = shell});
  TRY(begun);
  return ended;
}

BoardContext BoardDriver::fitted_context() const {
  BoardContext context = context_;
  if (shell_ != nullptr && shell_->has_choices()) context.board.model = shell_->model();
  return context;
}

Status BoardDriver::run(Operation operation, const worker::BoardTask &task) const {
  const bool is_load =
      contains(std::array{Operation::check, Operation::load, Operation::switch_shell}, operation);
  // A restored board may have any of its shells.
  return worker::run_on_board(operation,
                              operation == Operation::end_restore ? context_ : fitted_context(),
                              task, is_load ? model().load_timeout_s : model().clean_timeout_s);
}

Status on_each_board(const std::vector<Unit> &units,
                     const std::function<Status(std::size_t)> &work) {
  std::map<std::size_t, std::vector<std::size_t>> by_board;
  for (std::size_t index = 0; index < units.size(); ++index)
    by_board[units[index].board].push_back(index);
  std::vector<std::future<Status>> runs;
  runs.reserve(by_board.size());
  for (const auto &entry : by_board) {
    runs.push_back(std::async(by_board.size() > 1 ? std::launch::async : std::launch::deferred,
                              [&work, &indexes = entry.second]() -> Status {
                                for (const std::size_t index : indexes) TRY(work(index));
                                return {};
                              }));
  }
  for (const auto &run : runs) run.wait();
  for (auto &run : runs) TRY(run.get());
  return {};
}

Trial try_known_designs(const Config &config, const Model &model, Part part,
                        const std::function<Status(const Design &)> &load) {
  // An entry of the catalogue can be the one at fault, and so can a second.
  constexpr std::size_t enough_refusals = 2;
  Strings refusals;
  for (const Design &design : designs_to_try(config, model, part, most_trials)) {
    const Status loaded = load(design);
    if (loaded) return {Trial::Verdict::loads};
    if (loaded.error().cause == Cause::timeout)
      return {Trial::Verdict::hangs, loaded.error().message};
    if (loaded.error().cause == Cause::refused) refusals.push_back(loaded.error().message);
  }
  if (refusals.size() < enough_refusals) return {};
  return {Trial::Verdict::refuses, "it refuses the catalogue's designs: " + refusals.front()};
}

Cause cause_of_refusal(const Trial &trial, const Model &model, const std::function<bool()> &clean) {
  if (trial.blames_hardware()) return Cause::node;
  if (trial.verdict != Trial::Verdict::loads && !is_cleaned_by_a_load(model)) return Cause::refused;
  // A part that loads another design has refused this one for the design's own sake.
  return clean() ? Cause::unspecified : Cause::node;
}

}  // namespace sfpga
