// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/local_board.h"

#include "backend/operations.h"
#include "process/message.h"
#include "sfpgad/hardware/store.h"
#include "sfpgad/hardware/worker.h"
#include "sfpgad/log.h"

namespace sfpga {
namespace {

Failure job_has_ended(const Board &board, Part part) {
  return fail("the job ended before {} was ready", unit_name(board, part));
}

// A device-tree path has slashes.
std::string file_name(std::string address) {
  std::ranges::replace(address, '/', '!');
  return address;
}

}  // namespace

LocalBoard::LocalBoard(BoardContext context, const Path &state_dir, Neighbourhood node)
    : context_(std::move(context)),
      node_(std::move(node)),
      state_dir_(state_dir),
      health_(board(), metrics_, state_dir / "faults" / file_name(board().address)),
      ledger_(state_dir / "ledger" / file_name(board().address), region_count(board()),
              current_boot().value_or("")),
      devices_(unprobed(board())) {
  if (const Status loaded = ledger_.load(end_of_keeping()); !loaded) {
    log_line("error: {}; each unit of {} will be cleaned before its next job",
             loaded.error().message, board().name);
  }
  if (board().model.cleaning != Cleaning::between_users) ledger_.stop_keeping();
}

std::vector<Owner> LocalBoard::owners_overlapping(Part part) {
  const std::scoped_lock lock(books_mutex_);
  return ledger_.owners_overlapping(part);
}

Status LocalBoard::claim(Part part, const Owner &owner) {
  const std::scoped_lock lock(books_mutex_);
  if (ledger_.is_held_by(part, owner.job)) return {};
  const Status claimed = ledger_.claim(part, owner);
  if (!claimed && ledger_.owners_overlapping(part).empty()) note_state_of_disk();
  TRY(within("cannot claim " + unit_name(board(), part), claimed));
  const bool has_traces = ledger_.was_left_dirty(part) || ledger_.cleaning_before(part);
  return has_traces ? close(part) : Status{};
}

void LocalBoard::readmit(Part part, const Owner &owner) {
  const std::scoped_lock lock(books_mutex_);
  if (ledger_.is_held_by(part, owner.job)) return;
  log_line("job {}: the ledger had lost its claim on {}", owner.job.id, unit_name(board(), part));
  ledger_.readmit(part, owner);
  follow_owners();
  log_if_failed(ledger_.save());
}

// The caller holds `books_mutex_`.
void LocalBoard::note_state_of_disk() {
  Status is_usable = within("its ledger cannot be written", ledger_.save());
  if (is_usable) is_usable = within("no design can be stored", check_room(state_dir_, 0));
  if (is_usable) {
    health_.clear(whole_board, FaultKind::disk);
  } else {
    health_.set(whole_board, FaultKind::disk, is_usable.error().message);
  }
}

void LocalBoard::check_disk() {
  const std::scoped_lock lock(books_mutex_);
  note_state_of_disk();
}

void LocalBoard::distrust(Part part) {
  const std::scoped_lock lock(books_mutex_);
  if (!ledger_.mark_dirty_if_idle(part)) return;
  log_if_failed(ledger_.save());
  cleaning_due_ = true;
  cleaning_due_changed_.notify_one();
}

void LocalBoard::release(std::uint32_t job_id) {
  // A load that is still under way, or a board that has gone, is nothing to leave to the next job.
  const bool idle = !is_working_;
  const std::scoped_lock lock(books_mutex_);
  log_if_failed(ledger_.release(
      job_id, board().model.cleaning == Cleaning::between_users && idle && devices_.error.empty(),
      end_of_keeping()));
  follow_owners();
  // Without the kernel's filter, a login session could use an idle design.
  for (const Part part : covered_parts(whole_board, region_count(board()))) {
    if (ledger_.kept_designs().is_at(part, KeptDesign::Stage::left) &&
        ledger_.owners_overlapping(part).empty())
      log_if_failed(close(part));
  }
  cleaning_due_ = true;
  ++releases_;
  cleaning_due_changed_.notify_one();
}

void LocalBoard::withdraw(Part part, const JobRun &job) {
  const std::scoped_lock lock(books_mutex_);
  if (ledger_.is_held_by(part, job)) log_if_failed(ledger_.withdraw(part));
}

Result<BoardState> LocalBoard::make_ready(Part part, const JobRun &job) {
  if (is_rebinding_) const HardwareTurn after_that(*this);
  // A cleaning waits for a board that is offline, and mends one that is stuck.
  const auto cleaning_may_help = [&] { return devices().is_offline || is_stuck(part); };
  if (!devices().error.empty() && !may_need_restoring(context_)) {
    Result<BoardState> seen = observe();  // It may be back.
    if (!seen && !cleaning_may_help()) return seen;
  }
  std::optional<BoardState> state;
  if (cleaning_before(part)) {
    const HardwareTurn turn(*this);
    TRY(check_held(part, job));
    // The cleaning that it has waited for may have failed.
    TRY(health_.check(part, {FaultKind::cleaning}));
    if (const auto due = cleaning_before(part)) state = TRY(clean_now(*due));
  }
  if (!state) {
    Result<BoardState> seen = observe();
    if (!seen && !may_restore(part) && !cleaning_may_help()) return seen;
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
  if (!ledger_.is_held_by(part, job)) return job_has_ended(board(), part);
  if (may_restore(part)) TRY(ledger_.remember_shell(state->shell.names));
  TRY(reopen(part));
  return *state;
}

Status LocalBoard::check_after_failure(Part part, const JobRun &job) {
  TRY(health_.check(part, {FaultKind::loading}));
  const Result<BoardState> state = observe();
  if (state && state->faults_of(part).empty()) return {};
  const auto is_other_fault = [part](const Fault &fault) {
    return parts_overlap(fault.part, part) && !fault.needs_rebinding;
  };
  // The card has answered, so it has refused the design. Its mending must wait for those jobs.
  if (state && std::ranges::none_of(state->faults, is_other_fault)) {
    const std::scoped_lock lock(books_mutex_);
    if (has_other_jobs(part)) return {};
  }
  static_cast<void>(clean(part, job));
  return health_.check(part, {FaultKind::unreachable, FaultKind::reported, FaultKind::cleaning});
}

Status LocalBoard::check(const Loads &loads, const std::string &label) const {
  return worker::check(context_, loads, label);
}

Result<BoardState> LocalBoard::load(Part part, const JobRun &job, const Loads &loads,
                                    const std::string &label) {
  const HardwareTurn turn(*this);
  TRY(check_held(part, job));
  const std::string what = fmt::format("cannot load {} into {}", label, unit_name(board(), part));
  TRY(within(what, rebind_if_stuck(part, InUse::yes)));
  forget_design(part);
  const auto began = Clock::now();
  Status loaded = worker::load(context_, loads, label);
  if (!loaded) loaded.error().unit = unit_name(board(), part);
  metrics_.note_load(loaded, began);
  health_.note_load(part, loaded);
  return observe_after(what, loaded);
}

Result<BoardState> LocalBoard::reset(Part part, const JobRun &job) {
  const HardwareTurn turn(*this);
  TRY(check_held(part, job));
  const std::string what = "cannot reset " + unit_name(board(), part);
  TRY(within(what, rebind_if_stuck(part, InUse::yes)));
  const Status done = worker::reset(context_, part);
  if (!done && done.error().cause == Cause::timeout)
    health_.set(part, FaultKind::cleaning, "a reset hung: " + done.error().message);
  return observe_after(what, done);
}

Result<BoardState> LocalBoard::run(const SiteAction &action, const JobRun &job, Fields fields,
                                   std::string &output) {
  const HardwareTurn turn(*this);
  TRY(check_held(whole_board, job));
  forget_design(whole_board);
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
Status LocalBoard::check_held(Part part, const JobRun &job) {
  const std::scoped_lock lock(books_mutex_);
  if (ledger_.is_held_by(part, job) || ledger_.is_held_by(whole_board, job)) return {};
  return job_has_ended(board(), part);
}

}  // namespace sfpga
