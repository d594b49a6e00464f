// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board_keeper.h"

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
}

void BoardKeeper::start_cleaning() {
  cleaner_ = std::jthread([this](const std::stop_token &stop) { clean_released_parts(stop); });
}

Result<BoardState> BoardKeeper::probe() {
  const std::scoped_lock probing(probe_mutex_);
  Result<BoardState> state = worker::probe(context_);
  const std::scoped_lock lock(books_mutex_);
  const std::string last_error = devices_.error;
  // A board that does not answer keeps its last known devices, so that they stay denied to jobs.
  if (state) devices_ = state->devices;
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
  const std::scoped_lock lock(books_mutex_);
  log_if_failed(ledger_.release(job_id));
  cleaning_due_ = !ledger_.awaiting_cleaning().empty();
  cleaning_due_changed_.notify_one();
}

void BoardKeeper::withdraw(Part part, const JobRun &job) {
  const std::scoped_lock lock(books_mutex_);
  if (ledger_.is_held_by(part, job)) log_if_failed(ledger_.withdraw(part));
}

Result<BoardState> BoardKeeper::make_ready(Part part, const JobRun &job) {
  if (!devices().error.empty()) TRY(observe());  // It may be back.
  std::optional<BoardState> state;
  if (cleaning_before(part)) {
    const std::scoped_lock hardware(hardware_mutex_);
    TRY(check_held(part, job));
    if (const auto due = cleaning_before(part)) state = TRY(clean_now(*due));
  }
  if (!state) state = TRY(observe());
  if (!is_as_cleaned(part, *state)) {
    log_line("{} is not as it was left, so it is cleaned again", unit_name(board(), part));
    state = TRY(clean(part, job));
  }
  const std::string unfit = unit_name(board(), part) + " is not fit for a job";
  if (const Strings faults = state->faults_of(part); !faults.empty()) {
    return fail("{}: {}", unfit, join(faults, "; "));
  }
  TRY(within(unfit, check_declared_shell(board().model, state->shell)));
  const std::scoped_lock lock(books_mutex_);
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
  const std::scoped_lock lock(books_mutex_);
  return state.faults_of(part).empty() && ledger_.was_cleaned_to(part, state.loaded);
}

// The caller holds `hardware_mutex_`.
Result<BoardState> BoardKeeper::clean_now(Part part) {
  BoardState state =
      TRY(observe_after("cannot clean " + unit_name(board(), part), worker::clean(context_, part)));
  log_line("cleaned {}", unit_name(board(), part));
  const std::scoped_lock lock(books_mutex_);
  log_if_failed(ledger_.mark_clean(part, state.loaded));
  TRY(closed_.reopen(devices_.of_part(part)));
  return state;
}

// Work that failed half way can have changed the devices too.
Result<BoardState> BoardKeeper::observe_after(const std::string &what, const Status &done) {
  Result<BoardState> state = observe();
  TRY(within(what, done));
  return within(what, std::move(state));
}

// A part that cannot be cleaned stays dirty, and is tried again before its next job.
void BoardKeeper::clean_released_parts(const std::stop_token &stop) {
  std::unique_lock lock(books_mutex_);
  while (cleaning_due_changed_.wait(lock, stop, [this] { return cleaning_due_; })) {
    cleaning_due_ = false;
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
