// SPDX-License-Identifier: GPL-2.0-or-later
// How a LocalBoard cleans what jobs have left, and the thread that does it between jobs.
#include "backend/operations.h"
#include "sfpgad/board/local_board.h"
#include "sfpgad/hardware/worker.h"
#include "sfpgad/log.h"

namespace sfpga {

void LocalBoard::start_upkeep(std::function<bool(const std::string &)> await_off_channel) {
  await_off_channel_ = std::move(await_off_channel);
  upkeep_ = std::jthread([this](const std::stop_token &stop) {
    while (!stop.stop_requested()) log_if_thrown([&] { keep_up(stop); });
  });
}

Strings LocalBoard::units_cleaning() {
  const std::scoped_lock lock(books_mutex_);
  Strings names;
  for (const Part part : parts_cleaning()) names.push_back(unit_name(board(), part));
  return names;
}

std::map<std::string, Clock::time_point> LocalBoard::cleanings_seen_since(Clock::time_point now) {
  const std::scoped_lock lock(books_mutex_);
  const std::vector<Part> parts = parts_cleaning();
  std::erase_if(cleaning_since_, [&](const auto &seen) { return !contains(parts, seen.first); });
  std::map<std::string, Clock::time_point> since;
  for (const Part part : parts)
    since[unit_name(board(), part)] = cleaning_since_.try_emplace(part, now).first->second;
  return since;
}

// The caller of these two holds `books_mutex_`.
std::vector<Part> LocalBoard::parts_cleaning() {
  std::vector<Part> parts = cleanable_parts();
  for (const Part part : covered_parts(whole_board, region_count(board()))) {
    const auto owner = ledger_.owner_of(part);
    const bool is_ours = part == being_cleaned_ || (owner && is_internal_job(owner->job));
    if (is_ours && !contains(parts, part)) parts.push_back(part);
  }
  return parts;
}

// Short jobs can leave a part dirty at every look, though each cleaning is quick.
void LocalBoard::note_cleaned(Part part) {
  for (const Part covered : covered_parts(part, region_count(board())))
    cleaning_since_.erase(covered);
}

Result<BoardState> LocalBoard::clean(Part part, const JobRun &job) {
  const HardwareTurn turn(*this);
  TRY(check_held(part, job));
  {
    const std::scoped_lock lock(books_mutex_);
    ledger_.mark_dirty(part);
    TRY(close(part));
  }
  return clean_now(part);
}

std::optional<Part> LocalBoard::cleaning_before(Part part) {
  const std::scoped_lock lock(books_mutex_);
  return ledger_.cleaning_before(part);
}

// Root can load or reset a board behind our back. And a reset may mend a fault.
bool LocalBoard::is_as_cleaned(Part part, const BoardState &state) {
  const bool may_differ = may_restore(part) || board().model.cleaning == Cleaning::between_users;
  if (may_differ && !check_is_itself(state, board().model, shell_to_restore())) return false;
  // An Alveo reads back nothing after a reset, and still has the design that it had before.
  if (board().model.can.needs_reset_to_load && replaces_design(board().model) &&
      state.loaded.contains(part) && state.loaded.at(part).empty())
    return false;
  const std::scoped_lock lock(books_mutex_);
  return state.faults_of(part).empty() && ledger_.was_cleaned_to(part, state.loaded);
}

// The caller holds `hardware_mutex_`.
Result<BoardState> LocalBoard::clean_now(Part part) {
  std::unique_lock lock(books_mutex_);
  being_cleaned_ = part;
  ledger_.kept_designs().forget(part);
  lock.unlock();
  Result<BoardState> state = clean_or_restore(part);
  health_.note_cleaning(part, state.map([](const BoardState &) {}), state ? state : observe());
  // This keeps it out of service during the next try too, when the driver reports nothing.
  if (!state && is_stuck(part)) health_.set(part, FaultKind::cleaning, state.error().message);
  lock.lock();
  being_cleaned_.reset();
  if (!state) return state;
  log_line("cleaned {}", unit_name(board(), part));
  note_cleaned(part);
  log_if_failed(ledger_.mark_clean(part, state->loaded));
  TRY(reopen(part));
  return state;
}

// A part can have got stuck since the last probe, which only the cleaning then shows.
Result<BoardState> LocalBoard::clean_or_rebind(Part part) {
  const std::string what = "cannot clean " + unit_name(board(), part);
  const auto clean = [&] {
    return observe_after(what, worker::clean(context_, part, node_.exclusive_devices(part)));
  };
  if (!is_stuck(part)) {
    Result<BoardState> state = clean();
    if (!is_stuck(part) || (!state && state.error().cause == Cause::timeout)) return state;
  }
  TRY(within(what, rebind_if_stuck(part, InUse::no)));
  return clean();
}

Result<BoardState> LocalBoard::clean_or_restore(Part part) {
  const Strings shell = shell_to_restore();
  const auto clean = [&]() -> Result<BoardState> {
    const std::string what = "cannot clean " + unit_name(board(), part);
    BoardState state = TRY(clean_or_rebind(part));
    if (!shell.empty()) TRY(within(what, check_is_itself(state, board().model, shell)));
    return state;
  };
  if (!may_restore(part)) return clean();
  // A card that was loaded by JTAG may have gone, or may only seem to be there.
  Status is_sound = check_is_itself(observe(), board().model, shell);
  if (is_sound) {
    Result<BoardState> state = clean();
    if (state && state->faults_of(part).empty()) return state;
    is_sound = fail("{}", state ? join(state->faults_of(part), "; ") : state.error().message);
  }
  log_line("restoring {}: {}", board().name, is_sound.error().message);
  TRY(observe_after("cannot restore " + board().name,
                    worker::restore(context_, shell, node_.exclusive_devices(part))));
  return clean();
}

Strings LocalBoard::shell_to_restore() {
  const std::scoped_lock lock(books_mutex_);
  return ledger_.shell_to_restore();
}

bool LocalBoard::may_restore(Part part) const {
  return part == whole_board && may_need_restoring(context_);
}

// `books` is held before and after. A job may come, and even go, in between.
void LocalBoard::check_kept_shell(std::unique_lock<std::mutex> &books) {
  const Strings shell = ledger_.shell_to_restore();
  const std::uint64_t releases = releases_;
  books.unlock();
  const bool is_the_same = check_is_itself(observe(), board().model, shell).has_value();
  books.lock();
  if (releases == releases_ && ledger_.awaits_shell_check())
    log_if_failed(ledger_.settle_shell(is_the_same));
}

// The caller holds `books_mutex_`. A part that cannot be cleaned stays dirty until it recovers:
// each further try could hold up its neighbours for a whole timeout.
std::vector<Part> LocalBoard::cleanable_parts() {
  std::vector<Part> parts = ledger_.awaiting_cleaning();
  std::erase_if(parts, [this](Part part) {
    return std::ranges::any_of(
        FaultKinds{FaultKind::unreachable, FaultKind::reported, FaultKind::cleaning},
        [&](FaultKind kind) { return health_.has(part, kind) || health_.has(whole_board, kind); });
  });
  return parts;
}

// `books` is held before and after.
void LocalBoard::clean_released_parts(std::unique_lock<std::mutex> &books) {
  mend_stuck_parts(books);
  if (ledger_.awaits_shell_check()) check_kept_shell(books);
  for (const Part part : cleanable_parts()) {
    books.unlock();
    const std::optional<JobRun> is_quiet_after = await_quiet_design(part);
    const HardwareTurn turn(*this);
    books.lock();
    if (!contains(cleanable_parts(), part)) continue;  // A job has claimed it since.
    const KeptDesign *kept = ledger_.kept_designs().find(part);
    if (kept != nullptr && kept->job != is_quiet_after) continue;  // And has left again.
    books.unlock();
    const Status wiped = wipe_around_design(part, true);
    if (!wiped && wiped.error().cause != Cause::timeout)
      log_if_failed(clean_now(part).map([](const BoardState &) {}));
    books.lock();
  }
}

// What the driver reports of an idle part counts only once a cleaning has not mended it.
void LocalBoard::look_for_faults() {
  const Result<BoardState> state = observe();
  const std::scoped_lock lock(books_mutex_);
  if (health_.has(whole_board, FaultKind::disk)) note_state_of_disk();
  if (!state || is_working_) return;
  for (const Part part : covered_parts(whole_board, region_count(board()))) {
    if (health_.has(part, FaultKind::reported) || health_.complaint(*state, part).empty()) continue;
    if (ledger_.mark_dirty_if_idle(part)) {
      log_line("{} is to be cleaned: {}", unit_name(board(), part),
               health_.complaint(*state, part));
      cleaning_due_ = true;
    } else if (ledger_.owners_overlapping(part).empty()) {
      // It has never been ours to clean.
      health_.set(part, FaultKind::reported, health_.complaint(*state, part));
    }
  }
  cleaning_due_changed_.notify_one();
}

void LocalBoard::keep_up(const std::stop_token &stop) {
  const auto next_probe = Clock::now() + std::chrono::seconds(board().model.probe_interval_s);
  std::unique_lock lock(books_mutex_);
  for (;;) {
    cleaning_due_changed_.wait_until(lock, stop, std::min(next_probe, ledger_.next_expiry()),
                                     [this] { return cleaning_due_; });
    if (stop.stop_requested() || Clock::now() >= next_probe) break;
    give_up_idle_designs();
    cleaning_due_ = false;
    clean_released_parts(lock);
  }
  lock.unlock();
  if (!stop.stop_requested()) look_for_faults();
}

}  // namespace sfpga
