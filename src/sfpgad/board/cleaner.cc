// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/cleaner.h"

#include "backend/operations.h"

namespace sfpga {

void Cleaner::start(std::function<bool(const std::string &)> await_off_channel) {
  await_off_channel_ = std::move(await_off_channel);
  thread_ = std::jthread([this](const std::stop_token &stop) {
    while (!stop.stop_requested()) log_if_thrown([&] { clean_until_next_probe(stop); });
  });
}

Result<BoardState> Cleaner::clean(Part part, const JobRun &job) {
  const BoardDriver::Turn turn(driver_);
  TRY(states_.check_held(part, job));
  TRY(states_.close_for_cleaning(part));
  return clean_now(part);
}

bool Cleaner::is_as_cleaned(Part part, const BoardState &state) {
  const Model &model = driver_.model();
  const bool may_differ = may_restore(part) || model.cleaning == Cleaning::between_users;
  if (may_differ && !check_is_itself(state, model, states_.shell_to_restore())) return false;
  // Such a card reads back nothing after a reset, and still has the design that it had before.
  if (model.can.needs_reset_to_load && replaces_design(model) && state.loaded.contains(part) &&
      state.loaded.at(part).empty())
    return false;
  // The reset of another cleaning may mend a fault.
  return state.faults_of(part).empty() && states_.was_cleaned_to(part, state.loaded);
}

bool Cleaner::may_restore(Part part) const {
  return part == whole_board && may_need_restoring(driver_.context());
}

Result<BoardState> Cleaner::clean_now(Part part) {
  states_.begin_cleaning(part);
  Result<BoardState> state = clean_or_restore(part);
  if (part == whole_board) shell_.end_cleaning(state.has_value());
  history_.note(name_of(part), unit_event::clean,
                state ? "" : "failed: " + as_reason(error_of(state)));
  health_.note_cleaning(part, state.map([](const BoardState &) {}),
                        state ? state : prober_.observe());
  // This keeps the part out of service during the next try too, when the driver reports nothing.
  if (!state && states_.is_stuck(part))
    health_.set(part, FaultKind::cleaning, state.error().message);
  TRY(states_.end_cleaning(part, state));
  return state;
}

// The design may be the cause of a failure, so the part is not at fault until a whole cleaning
// fails too. After a timeout, though, that would hold up its neighbours for a second one.
Result<BoardState> Cleaner::wipe_around_design(Part part, bool scrubs) {
  const std::optional<std::string> read_back = states_.begin_wiping(part);
  if (!read_back) return fail("no design is left");
  Result<BoardState> state =
      prober_.observe_after("cannot clean " + name_of(part) + " around its design",
                            driver_.clean_around_design(part, scrubs, exclusive_devices_(part)));
  if (state && (state->loaded_in(part) != read_back || !state->faults_of(part).empty()))
    state = fail("{} is not as it was left, so its design does not stay", name_of(part));
  if (!state) {
    if (state.error().cause == Cause::timeout)
      health_.set(part, FaultKind::cleaning, state.error().message);
    log_line("{}", state.error().message);
    driver_.metrics().note_failed_cleaning();
  }
  const bool stays = states_.end_wiping(part, state.has_value());
  if (stays) history_.note(name_of(part), unit_event::clean, "its design stays");
  return stays || !state ? state : fail("its design was given up");
}

Status Cleaner::rebind_if_stuck(Part part, InUse in_use) {
  if (!states_.is_stuck(part)) return {};
  const Board &board = driver_.board();
  std::vector<Part> stuck = covered_parts(whole_board, region_count(board));
  std::erase_if(stuck, [this](Part other) { return !states_.is_stuck(other); });
  const std::string what = "it is held in reset until its driver is bound again";
  if (!states_.begin_rebinding(part))
    return fail("{}, which must wait for the other jobs on {}", what, board.name);
  log_line("binding the driver of {} again", board.name);
  const Status bound =
      driver_.rebind(in_use, in_use == InUse::no ? exclusive_devices_(part) : DeviceNodes{});
  states_.end_rebinding();
  TRY(prober_.observe_after(what, bound));
  for (const Part mended : stuck) {
    if (!states_.is_stuck(mended)) health_.clear(mended, FaultKind::stuck);
    health_.clear(mended, FaultKind::loading);
    // The cleaning that follows tells this of its own part.
    if (in_use == InUse::yes || !parts_overlap(mended, part))
      health_.clear(mended, FaultKind::cleaning);
  }
  return {};
}

void Cleaner::clean_until_next_probe(const std::stop_token &stop) {
  const auto next_probe = Clock::now() + std::chrono::seconds(driver_.model().probe_interval_s);
  while (states_.await_work(stop, next_probe)) {
    mend_idle_board();
    states_.check_kept_shell([this](const Strings &shell) {
      return check_is_itself(prober_.observe(), driver_.model(), shell).has_value();
    });
    for (const Part part : states_.cleanable_parts()) clean_released_part(part);
  }
  if (stop.stop_requested()) return;
  prober_.look_for_faults();
  if (shell_.is_in_doubt()) mend_idle_board();
}

void Cleaner::clean_released_part(Part part) {
  const std::optional<JobRun> last_job = await_quiet_design(part);
  const BoardDriver::Turn turn(driver_);
  // A job may have claimed the part since, and may even have left it again.
  if (!states_.is_cleanable_after(part, last_job)) return;
  const Result<BoardState> wiped = wipe_around_design(part, true);
  if (!wiped && wiped.error().cause != Cause::timeout)
    log_if_failed(clean_now(part).map([](const BoardState &) {}));
}

// While its ports are on a channel, a design can be sent data that would outlast the scrub. This
// gives the job whose channel the design has left.
std::optional<JobRun> Cleaner::await_quiet_design(Part part) {
  const std::optional<KeptDesign> design = states_.design_in(part);
  if (!design || design->stage != KeptDesign::Stage::left) return std::nullopt;
  if (await_off_channel_(name_of(part))) return design->job;
  states_.forget_design(part);
  return std::nullopt;
}

void Cleaner::mend_idle_board() {
  const auto parts_to_mend = [this] {
    return shell_.is_in_doubt() ? std::set{whole_board} : states_.stuck_parts();
  };
  states_.hold_back_idle_regions();
  if (parts_to_mend().empty() || !states_.owners_overlapping(whole_board).empty() ||
      Clock::now() < next_mending_)
    return;

  const BoardDriver::Turn turn(driver_);
  const auto began = Clock::now();
  for (const Part broken : parts_to_mend()) {
    const std::optional<Part> part = states_.spoil_if_board_is_idle(broken);
    if (!part) break;
    static_cast<void>(clean_now(*part));  // The part's health tells how that went.
  }
  // A card that stays broken must not take up all the time of its other regions.
  constexpr int rest_per_try = 5;
  if (!parts_to_mend().empty())
    next_mending_ = Clock::now() + (Clock::now() - began) * rest_per_try;
}

Status Cleaner::give_shell() {
  if (!shell_.is_in_doubt()) {
    const Result<BoardState> state = prober_.observe();
    if (shell_.is_shown_by(state ? state->shell : ShellFacts{})) return {};
  }
  const std::string name = name_of(whole_board);
  TRY(prober_.observe_after(fmt::format("cannot switch {} to the shell {}", name, shell_.name()),
                            driver_.switch_shell(exclusive_devices_(whole_board))));
  log_line("switched {} to the shell {}", name, shell_.name());
  history_.note(name, unit_event::shell, shell_.name());
  return {};
}

Result<BoardState> Cleaner::clean_or_restore(Part part) {
  const Strings shell = states_.shell_to_restore();
  const auto clean = [&]() -> Result<BoardState> {
    if (part == whole_board && shell_.has_choices()) TRY(give_shell());
    BoardState state = TRY(clean_or_rebind(part));
    if (!shell.empty())
      TRY(within("cannot clean " + name_of(part), check_is_itself(state, driver_.model(), shell)));
    return state;
  };
  if (!may_restore(part)) return clean();

  // A card that was loaded by JTAG may have gone, or may only seem to be there.
  Status is_sound = check_is_itself(prober_.observe(), driver_.model(), shell);
  if (is_sound) {
    Result<BoardState> state = clean();
    if (state && state->faults_of(part).empty()) return state;
    is_sound = fail("{}", state ? join(state->faults_of(part), "; ") : state.error().message);
  }
  log_line("restoring {}: {}", name_of(part), is_sound.error().message);
  TRY(prober_.observe_after("cannot restore " + name_of(part),
                            driver_.restore(shell, exclusive_devices_(part))));
  return clean();
}

// A part can have got stuck since the last probe, which only the cleaning then shows.
Result<BoardState> Cleaner::clean_or_rebind(Part part) {
  const std::string what = "cannot clean " + name_of(part);
  const auto clean = [&] {
    return prober_.observe_after(what, driver_.clean(part, exclusive_devices_(part)));
  };
  if (!states_.is_stuck(part)) {
    Result<BoardState> state = clean();
    if (!states_.is_stuck(part) || (!state && state.error().cause == Cause::timeout)) return state;
  }
  TRY(within(what, rebind_if_stuck(part, InUse::no)));
  return clean();
}

}  // namespace sfpga
