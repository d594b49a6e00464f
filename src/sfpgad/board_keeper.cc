// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board_keeper.h"

#include "backend/restore.h"
#include "sfpgad/log.h"
#include "sfpgad/worker.h"

namespace sfpga {
namespace {

Status ensure_device_nodes(const DeviceNodes &nodes) {
  for (const DeviceNode &node : nodes) TRY(ensure_device_node(node));
  return {};
}

// A device-tree path has slashes.
std::string ledger_name(std::string address) {
  std::ranges::replace(address, '/', '!');
  return address;
}

}  // namespace

BoardKeeper::BoardKeeper(BoardContext context, const Path &ledger_dir,
                         std::function<void()> on_new_devices)
    : context_(std::move(context)),
      on_new_devices_(std::move(on_new_devices)),
      ledger_(ledger_dir / ledger_name(board().address), region_count(board()),
              current_boot().value_or("")),
      devices_(unprobed(board())) {
  if (const Status loaded = ledger_.load(); !loaded) {
    log_line("error: {}; each unit of {} will be cleaned before its next job",
             loaded.error().message, board().name);
  }
  if (board().model.cleaning != Cleaning::between_users) ledger_.stop_keeping();
}

void BoardKeeper::start_cleaning() {
  cleaner_ = std::jthread([this](const std::stop_token &stop) { clean_released_parts(stop); });
}

Result<BoardState> BoardKeeper::probe() {
  const std::scoped_lock probing(probe_mutex_);
  Result<BoardState> state = worker::probe(context_);
  find_extra_devices();
  const std::scoped_lock lock(books_mutex_);
  const std::string last_error = devices_.error;
  // A board that does not answer keeps its last known devices, so that they stay denied to jobs.
  if (state) {
    state->devices.extra = devices_.extra;
    devices_ = state->devices;
  }
  // The site may list a cable that the driver has, and that is otherwise closed.
  const auto is_extra = [this](const DeviceNode &node) {
    return contains(paths_of(devices_.extra.nodes), node.path);
  };
  std::erase_if(devices_.management, is_extra);
  std::erase_if(devices_.whole, is_extra);
  devices_.address = board().address;
  if (state && !devices_.error.empty()) state = fail("{}", devices_.error);
  if (const Status made = state ? ensure_device_nodes(devices_.all()) : Status{}; !made) {
    state = Failure(made.error());
  }
  state = within(fmt::format("board {} at {}", board().name, board().address), std::move(state));
  devices_.error = state ? "" : state.error().message;
  if (!state && devices_.error != last_error) log_line("error: {}", devices_.error);
  return state;
}

Result<BoardState> BoardKeeper::observe() {
  const BoardDevices before = devices();
  Result<BoardState> state = probe();
  if (devices() != before) on_new_devices_();
  return state;
}

void BoardKeeper::observe_extra_devices() {
  const ExtraDevices before = devices().extra;
  {
    const std::scoped_lock probing(probe_mutex_);
    find_extra_devices();
  }
  if (devices().extra != before) on_new_devices_();
}

// The caller holds `probe_mutex_`. They are found also while the board is not: that is when its
// owner needs them.
void BoardKeeper::find_extra_devices() {
  const Result<ExtraDevices> extra = worker::find_extra_devices(context_);
  const std::scoped_lock lock(books_mutex_);
  if (extra) devices_.extra = *extra;
}

BoardDevices BoardKeeper::devices() {
  const std::scoped_lock lock(books_mutex_);
  return devices_;
}

void BoardKeeper::recall(const BoardDevices &devices) {
  const std::scoped_lock lock(books_mutex_);
  devices_ = devices;
}

std::vector<Owner> BoardKeeper::owners_overlapping(Part part) {
  const std::scoped_lock lock(books_mutex_);
  return ledger_.owners_overlapping(part);
}

Status BoardKeeper::claim(Part part, const Owner &owner) {
  const std::scoped_lock lock(books_mutex_);
  if (ledger_.is_held_by(part, owner.job)) return {};
  TRY(within("cannot claim " + unit_name(board(), part), ledger_.claim(part, owner)));
  return ledger_.was_left_dirty(part) ? closed_.close(devices_.of_part(part)) : Status{};
}

void BoardKeeper::release(std::uint32_t job_id) {
  // A load that is still under way, or a board that has gone, is nothing to leave to the next job.
  const std::unique_lock idle(hardware_mutex_, std::try_to_lock);
  const std::scoped_lock lock(books_mutex_);
  log_if_failed(ledger_.release(
      job_id, board().model.cleaning == Cleaning::between_users && idle && devices_.error.empty()));
  cleaning_due_ = !ledger_.awaiting_cleaning().empty() || ledger_.awaits_shell_check();
  ++releases_;
  cleaning_due_changed_.notify_one();
}

void BoardKeeper::withdraw(Part part, const JobRun &job) {
  const std::scoped_lock lock(books_mutex_);
  if (ledger_.is_held_by(part, job)) log_if_failed(ledger_.withdraw(part));
}

Result<BoardState> BoardKeeper::make_ready(Part part, const JobRun &job) {
  if (!devices().error.empty() && !may_need_restoring(context_)) TRY(observe());  // It may be back.
  std::optional<BoardState> state;
  if (cleaning_before(part)) {
    const std::scoped_lock hardware(hardware_mutex_);
    TRY(check_held(part, job));
    if (const auto due = cleaning_before(part)) state = TRY(clean_now(*due));
  }
  if (!state) {
    Result<BoardState> seen = observe();
    if (!seen && !may_restore(part)) return seen;
    if (seen) state = *seen;
  }
  if (!state || !is_as_cleaned(part, *state)) {
    log_line("{} is not as it was left, so it is cleaned again", unit_name(board(), part));
    state = TRY(clean(part, job));
  }
  const std::string unfit = unit_name(board(), part) + " is not fit for a job";
  if (const Strings faults = state->faults_of(part); !faults.empty()) {
    return fail("{}: {}", unfit, join(faults, "; "));
  }
  TRY(within(unfit, check_declared_shell(board().model, state->shell)));
  const std::scoped_lock lock(books_mutex_);
  if (may_restore(part)) TRY(ledger_.remember_shell(state->shell.names));
  TRY(closed_.reopen(devices_.of_part(part)));
  return *state;
}

Result<BoardState> BoardKeeper::clean(Part part, const JobRun &job) {
  const std::scoped_lock hardware(hardware_mutex_);
  TRY(check_held(part, job));
  {
    const std::scoped_lock lock(books_mutex_);
    ledger_.mark_dirty(part);
    TRY(closed_.close(devices_.of_part(part)));
  }
  return clean_now(part);
}

Status BoardKeeper::check(const Loads &loads, const std::string &label) const {
  return worker::check(context_, loads, label);
}

Result<BoardState> BoardKeeper::load(Part part, const JobRun &job, const Loads &loads,
                                     const std::string &label) {
  const std::scoped_lock hardware(hardware_mutex_);
  TRY(check_held(part, job));
  return observe_after(fmt::format("cannot load {} into {}", label, unit_name(board(), part)),
                       worker::load(context_, loads, label));
}

Result<BoardState> BoardKeeper::reset(Part part, const JobRun &job) {
  const std::scoped_lock hardware(hardware_mutex_);
  TRY(check_held(part, job));
  return observe_after("cannot reset " + unit_name(board(), part), worker::reset(context_, part));
}

Result<BoardState> BoardKeeper::run(const SiteAction &action, const JobRun &job, Fields fields,
                                    std::string &output) {
  const std::scoped_lock hardware(hardware_mutex_);
  TRY(check_held(whole_board, job));
  if (const auto before = observe()) {
    const std::scoped_lock lock(books_mutex_);
    TRY(ledger_.remember_shell(before->shell.names));
  }
  fields.merge(board_fields(context_));
  const Result<std::string> printed = worker::run_action(action, fields);
  output += printed.value_or("");
  // It may have been meant to take the board away.
  const Result<BoardState> state = observe();
  TRY(printed);
  return state.value_or(BoardState{});
}

// A job can be cancelled, and its units given away, while it waits for the hardware.
Status BoardKeeper::check_held(Part part, const JobRun &job) {
  const std::scoped_lock lock(books_mutex_);
  if (ledger_.is_held_by(part, job) || ledger_.is_held_by(whole_board, job)) return {};
  return fail("the job ended before {} was ready", unit_name(board(), part));
}

std::optional<Part> BoardKeeper::cleaning_before(Part part) {
  const std::scoped_lock lock(books_mutex_);
  return ledger_.cleaning_before(part);
}

// Root can load or reset a board behind our back. And a reset may mend a fault.
bool BoardKeeper::is_as_cleaned(Part part, const BoardState &state) {
  const bool may_differ = may_restore(part) || board().model.cleaning == Cleaning::between_users;
  if (may_differ && !check_is_itself(state, board().model, shell_to_restore())) return false;
  const std::scoped_lock lock(books_mutex_);
  return state.faults_of(part).empty() && ledger_.was_cleaned_to(part, state.loaded);
}

// The caller holds `hardware_mutex_`.
Result<BoardState> BoardKeeper::clean_now(Part part) {
  BoardState state = TRY(clean_or_restore(part));
  log_line("cleaned {}", unit_name(board(), part));
  const std::scoped_lock lock(books_mutex_);
  log_if_failed(ledger_.mark_clean(part, state.loaded));
  TRY(closed_.reopen(devices_.of_part(part)));
  return state;
}

Result<BoardState> BoardKeeper::clean_or_restore(Part part) {
  const Strings shell = shell_to_restore();
  const auto clean = [&]() -> Result<BoardState> {
    const std::string what = "cannot clean " + unit_name(board(), part);
    BoardState state = TRY(observe_after(what, worker::clean(context_, part)));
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
  TRY(observe_after("cannot restore " + board().name, worker::restore(context_, shell)));
  return clean();
}

Strings BoardKeeper::shell_to_restore() {
  const std::scoped_lock lock(books_mutex_);
  return ledger_.shell_to_restore();
}

bool BoardKeeper::may_restore(Part part) const {
  return part == whole_board && may_need_restoring(context_);
}

// Work that failed half way can have changed the devices too.
Result<BoardState> BoardKeeper::observe_after(const std::string &what, const Status &done) {
  Result<BoardState> state = observe();
  TRY(within(what, done));
  return within(what, std::move(state));
}

// `books` is held before and after. A job may come, and even go, in between.
void BoardKeeper::check_kept_shell(std::unique_lock<std::mutex> &books) {
  const Strings shell = ledger_.shell_to_restore();
  const std::uint64_t releases = releases_;
  books.unlock();
  const bool is_the_same = check_is_itself(observe(), board().model, shell).has_value();
  books.lock();
  if (releases == releases_ && ledger_.awaits_shell_check())
    log_if_failed(ledger_.settle_shell(is_the_same));
}

// A part that cannot be cleaned stays dirty, and is tried again before its next job.
void BoardKeeper::clean_released_parts(const std::stop_token &stop) {
  std::unique_lock lock(books_mutex_);
  while (cleaning_due_changed_.wait(lock, stop, [this] { return cleaning_due_; })) {
    cleaning_due_ = false;
    if (ledger_.awaits_shell_check()) check_kept_shell(lock);
    for (const Part part : ledger_.awaiting_cleaning()) {
      lock.unlock();
      const std::scoped_lock hardware(hardware_mutex_);
      lock.lock();
      if (!contains(ledger_.awaiting_cleaning(), part)) continue;  // A job has claimed it since.
      lock.unlock();
      log_if_failed(clean_now(part).map([](const BoardState &) {}));
      lock.lock();
    }
  }
}

}  // namespace sfpga
