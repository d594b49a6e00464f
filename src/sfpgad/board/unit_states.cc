// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/unit_states.h"

#include <algorithm>
#include <functional>

#include "sfpgad/hardware/store.h"

namespace sfpga {
namespace {

Failure job_has_ended(const Board &board, Part part) {
  return fail("the job ended before {} was ready", unit_name(board, part));
}

}  // namespace

UnitStates::UnitStates(const Board &board, const Path &state_dir, const Path &ledger_file,
                       DeviceFiles &files, BoardHealth &health)
    : board_(board),
      state_dir_(state_dir),
      files_(files),
      health_(health),
      ledger_(ledger_file, region_count(board), current_boot().value_or("")) {
  if (const Status loaded = ledger_.load(end_of_keeping()); !loaded) {
    log_line("error: {}; each unit of {} will be cleaned before its next job",
             loaded.error().message, board_.name);
  }
  if (board_.model.cleaning != Cleaning::between_users) ledger_.stop_keeping();
  files_.start_with(uses());
}

std::vector<Owner> UnitStates::owners_overlapping(Part part) {
  const std::scoped_lock lock(mutex_);
  return ledger_.owners_overlapping(part);
}

std::map<Part, Owner> UnitStates::parts_of(std::uint32_t job_id) {
  const std::scoped_lock lock(mutex_);
  std::map<Part, Owner> parts;
  for (const Part part : covered_parts(whole_board, region_count(board_))) {
    const auto owner = ledger_.owner_of(part);
    if (owner && owner->job.id == job_id) parts[part] = *owner;
  }
  return parts;
}

Status UnitStates::claim(Part part, const Owner &owner) {
  const std::scoped_lock lock(mutex_);
  if (ledger_.is_held_by(part, owner.job)) return {};
  const Status claimed = ledger_.claim(part, owner);
  if (!claimed && ledger_.owners_overlapping(part).empty()) note_state_of_disk();
  TRY(within("cannot claim " + unit_name(board_, part), claimed));
  const bool has_traces = ledger_.was_left_dirty(part) || ledger_.cleaning_before(part);
  return has_traces ? files_.close(part, uses()) : Status{};
}

void UnitStates::readmit(Part part, const Owner &owner) {
  const std::scoped_lock lock(mutex_);
  opened_to_.insert(owner.job.id);
  if (ledger_.is_held_by(part, owner.job)) return;
  log_line("job {}: the ledger had lost its claim on {}", owner.job.id, unit_name(board_, part));
  ledger_.readmit(part, owner);
  files_.follow(uses());
  log_if_failed(ledger_.save());
}

Status UnitStates::check_held(Part part, const JobRun &job) {
  const std::scoped_lock lock(mutex_);
  if (ledger_.is_held_by(part, job) || ledger_.is_held_by(whole_board, job)) return {};
  return job_has_ended(board_, part);
}

Status UnitStates::open(Part part, const JobRun &job, const Strings &shell) {
  const std::scoped_lock lock(mutex_);
  if (!ledger_.is_held_by(part, job)) return job_has_ended(board_, part);
  opened_to_.insert(job.id);
  TRY(ledger_.remember_shell(shell));
  return files_.reopen(part, uses());
}

void UnitStates::release(std::uint32_t job_id, bool is_at_rest) {
  const std::scoped_lock lock(mutex_);
  opened_to_.erase(job_id);
  const auto is_its = [job_id](const Owner &owner) { return owner.job.id == job_id; };
  if (std::ranges::none_of(ledger_.owners_overlapping(whole_board), is_its)) return;
  // A load that is still under way, or a board that has gone, is nothing to leave to the next job.
  const bool keeps = board_.model.cleaning == Cleaning::between_users && is_at_rest &&
                     files_.devices().error.empty();
  log_if_failed(ledger_.release(job_id, keeps, end_of_keeping()));
  files_.follow(uses());
  // Without the kernel's filter, a login session could use an idle design.
  for (const Part part : covered_parts(whole_board, region_count(board_))) {
    if (ledger_.has_design_at(part, KeptDesign::Stage::left) &&
        ledger_.owners_overlapping(part).empty())
      log_if_failed(files_.close(part, uses()));
  }
  ++releases_;
  wake_cleaner();
}

void UnitStates::withdraw(Part part, const JobRun &job) {
  const std::scoped_lock lock(mutex_);
  if (ledger_.is_held_by(part, job)) log_if_failed(ledger_.withdraw(part));
}

bool UnitStates::has_other_jobs(Part part) {
  const std::scoped_lock lock(mutex_);
  return others_hold(part);
}

Status UnitStates::close_for_switch(const JobRun &job) {
  const std::scoped_lock lock(mutex_);
  for (const Owner &owner : ledger_.owners_overlapping(whole_board)) {
    if (owner.job != job && opened_to_.contains(owner.job.id))
      return fail("another job runs on it");
  }
  ledger_.mark_dirty(whole_board);
  return files_.close(whole_board, uses());
}

bool UnitStates::is_used_or_unchecked() {
  const std::scoped_lock lock(mutex_);
  return !ledger_.owners_overlapping(whole_board).empty() || !ledger_.awaiting_cleaning().empty() ||
         ledger_.awaits_shell_check();
}

void UnitStates::keep_modes() {
  const std::scoped_lock lock(mutex_);
  files_.follow(uses());
}

void UnitStates::distrust(Part part) {
  const std::scoped_lock lock(mutex_);
  if (!ledger_.mark_dirty_if_idle(part)) return;
  log_if_failed(ledger_.save());
  wake_cleaner();
}

void UnitStates::distrust_all() {
  const std::scoped_lock lock(mutex_);
  for (const Part part : covered_parts(whole_board, region_count(board_))) {
    if (ledger_.mark_dirty_if_idle(part) && part == whole_board) break;
  }
  log_if_failed(ledger_.save());
  wake_cleaner();
}

void UnitStates::take_complaint(Part part, const std::string &complaint) {
  const std::scoped_lock lock(mutex_);
  if (ledger_.mark_dirty_if_idle(part)) {
    log_line("{} is to be cleaned: {}", unit_name(board_, part), complaint);
    wake_cleaner();
  } else if (ledger_.owners_overlapping(part).empty()) {
    // The part has never been ours to clean.
    health_.set(part, FaultKind::reported, complaint);
  }
}

bool UnitStates::await_work(const std::stop_token &stop, Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  cleaning_due_changed_.wait_until(lock, stop, std::min(deadline, ledger_.next_expiry()),
                                   [this] { return is_cleaning_due_; });
  if (stop.stop_requested() || Clock::now() >= deadline) return false;
  for (const Part part : ledger_.expired(Clock::now())) {
    ledger_.forget_design(part);
    if (ledger_.mark_dirty_if_idle(part)) log_if_failed(ledger_.save());
  }
  is_cleaning_due_ = false;
  return true;
}

std::vector<Part> UnitStates::cleanable_parts() {
  const std::scoped_lock lock(mutex_);
  return cleanable();
}

bool UnitStates::is_cleanable_after(Part part, const std::optional<JobRun> &job) {
  const std::scoped_lock lock(mutex_);
  const auto design = ledger_.design_in(part);
  return contains(cleanable(), part) && (!design || design->job == job);
}

std::optional<Part> UnitStates::cleaning_before(Part part) {
  const std::scoped_lock lock(mutex_);
  return ledger_.cleaning_before(part);
}

bool UnitStates::was_cleaned_to(Part part, const Ledger::ReadBack &loaded) {
  const std::scoped_lock lock(mutex_);
  return ledger_.was_cleaned_to(part, loaded);
}

Status UnitStates::close_for_cleaning(Part part) {
  const std::scoped_lock lock(mutex_);
  ledger_.mark_dirty(part);
  return files_.close(part, uses());
}

void UnitStates::begin_cleaning(Part part) {
  const std::scoped_lock lock(mutex_);
  being_cleaned_ = part;
  ledger_.forget_design(part);
}

Status UnitStates::end_cleaning(Part part, const Result<BoardState> &state) {
  const std::scoped_lock lock(mutex_);
  being_cleaned_.reset();
  if (!state) return Failure(state.error());
  log_line("cleaned {}", unit_name(board_, part));
  note_cleaned(part);
  log_if_failed(ledger_.mark_clean(part, state->loaded));
  return files_.reopen(part, uses());
}

Strings UnitStates::units_cleaning() {
  const std::scoped_lock lock(mutex_);
  return transformed(parts_cleaning(), [this](Part part) { return unit_name(board_, part); });
}

std::map<std::string, Clock::time_point> UnitStates::cleanings_seen_since(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  const std::vector<Part> parts = parts_cleaning();
  std::erase_if(cleaning_since_, [&](const auto &seen) { return !contains(parts, seen.first); });
  std::map<std::string, Clock::time_point> since;
  for (const Part part : parts)
    since[unit_name(board_, part)] = cleaning_since_.try_emplace(part, now).first->second;
  return since;
}

std::optional<KeptDesign> UnitStates::design_in(Part part) {
  const std::scoped_lock lock(mutex_);
  return ledger_.design_in(part);
}

void UnitStates::keep_design(Part part, const KeptDesign &design) {
  const std::scoped_lock lock(mutex_);
  if (ledger_.is_held_by(part, design.job)) ledger_.keep_design(part, design);
}

void UnitStates::forget_design(Part part) {
  const std::scoped_lock lock(mutex_);
  ledger_.forget_design(part);
}

std::optional<std::string> UnitStates::begin_wiping(Part part) {
  const std::scoped_lock lock(mutex_);
  const auto design = ledger_.design_in(part);
  if (!design || design->stage != KeptDesign::Stage::left) return std::nullopt;
  being_cleaned_ = part;
  return design->read_back;
}

bool UnitStates::end_wiping(Part part, bool has_worked) {
  const std::scoped_lock lock(mutex_);
  being_cleaned_.reset();
  has_worked ? ledger_.mark_wiped(part) : ledger_.mark_dirty(part);
  if (!ledger_.has_design_at(part, KeptDesign::Stage::wiped)) return false;
  log_line("cleaned {} around its design", unit_name(board_, part));
  note_cleaned(part);
  log_if_failed(ledger_.save());
  return true;
}

bool UnitStates::hand_over_design(Part part, const JobRun &last_job, const Ledger::ReadBack &loaded,
                                  const KeptDesign &design) {
  const std::scoped_lock lock(mutex_);
  const auto last = ledger_.design_in(part);
  if (!ledger_.is_held_by(part, design.job) || !last || last->stage != KeptDesign::Stage::wiped ||
      last->job != last_job)
    return false;
  log_if_failed(ledger_.mark_clean(part, loaded));
  ledger_.keep_design(part, design);
  return true;
}

Strings UnitStates::shell_to_restore() {
  const std::scoped_lock lock(mutex_);
  return ledger_.shell_to_restore();
}

Status UnitStates::remember_shell(const Strings &shell) {
  const std::scoped_lock lock(mutex_);
  return ledger_.remember_shell(shell);
}

void UnitStates::check_kept_shell(const std::function<bool(const Strings &)> &is_itself) {
  std::unique_lock lock(mutex_);
  if (!ledger_.awaits_shell_check()) return;
  const Strings shell = ledger_.shell_to_restore();
  const std::uint64_t releases = releases_;
  lock.unlock();
  const bool is_the_same = is_itself(shell);
  lock.lock();
  // A job may have come, and even gone, during the probe.
  if (releases == releases_ && ledger_.awaits_shell_check())
    log_if_failed(ledger_.settle_shell(is_the_same));
}

void UnitStates::note_stuck_parts(std::set<Part> parts) {
  const std::scoped_lock lock(mutex_);
  if (!stuck_parts_.empty() || !parts.empty()) wake_cleaner();
  stuck_parts_ = std::move(parts);
}

std::set<Part> UnitStates::stuck_parts() {
  const std::scoped_lock lock(mutex_);
  return stuck_parts_;
}

bool UnitStates::is_stuck(Part part) {
  return std::ranges::any_of(stuck_parts(), std::bind_front(parts_overlap, part));
}

bool UnitStates::begin_rebinding(Part part) {
  const std::scoped_lock lock(mutex_);
  is_rebinding_ = !others_hold(part);
  return is_rebinding_;
}

void UnitStates::hold_back_idle_regions() {
  const std::scoped_lock lock(mutex_);
  const bool must_wait = !stuck_parts_.empty() && !ledger_.owners_overlapping(whole_board).empty();
  for (Part region = 0; region < region_count(board_); ++region) {
    if (must_wait && !stuck_parts_.contains(region) && ledger_.owners_overlapping(region).empty()) {
      health_.set(region, FaultKind::held_back,
                  "its board's driver is bound again once the board's jobs have ended");
    } else {
      health_.clear(region, FaultKind::held_back);
    }
  }
}

std::optional<Part> UnitStates::spoil_if_board_is_idle(Part stuck) {
  const std::scoped_lock lock(mutex_);
  if (!ledger_.owners_overlapping(whole_board).empty()) return std::nullopt;
  ledger_.mark_dirty(stuck);
  log_if_failed(ledger_.save());
  return ledger_.cleaning_before(stuck).value_or(stuck);
}

void UnitStates::check_disk() {
  const std::scoped_lock lock(mutex_);
  note_state_of_disk();
}

PartUses UnitStates::uses() const {
  PartUses uses;
  for (const Part part : covered_parts(whole_board, region_count(board_))) {
    if (const auto owner = ledger_.owner_of(part))
      uses[part] = {*owner, ledger_.was_left_dirty(part),
                    ledger_.cleaning_before(part).has_value()};
  }
  return uses;
}

// An internal job opens nothing outside its turn, so it does not count.
bool UnitStates::others_hold(Part part) const {
  const std::vector<Owner> own = ledger_.owners_overlapping(part);
  return std::ranges::any_of(ledger_.owners_overlapping(whole_board), [&own](const Owner &owner) {
    return !is_internal_job(owner.job) && !contains(own, owner.job, &Owner::job);
  });
}

// A part that cannot be cleaned stays dirty until it recovers, since each further try could hold up
// its neighbours for a whole timeout.
std::vector<Part> UnitStates::cleanable() const {
  return filtered(ledger_.awaiting_cleaning(), [this](Part part) {
    return std::ranges::none_of(
        FaultKinds{FaultKind::unreachable, FaultKind::reported, FaultKind::cleaning},
        [&](FaultKind kind) { return health_.has(part, kind) || health_.has(whole_board, kind); });
  });
}

std::vector<Part> UnitStates::parts_cleaning() const {
  std::vector<Part> parts = cleanable();
  for (const Part part : covered_parts(whole_board, region_count(board_))) {
    const auto owner = ledger_.owner_of(part);
    const bool is_ours = part == being_cleaned_ || (owner && is_internal_job(owner->job));
    if (is_ours && !contains(parts, part)) parts.push_back(part);
  }
  return parts;
}

// Short jobs can leave a part dirty at every look, though each cleaning is quick.
void UnitStates::note_cleaned(Part part) {
  for (const Part covered : covered_parts(part, region_count(board_)))
    cleaning_since_.erase(covered);
}

void UnitStates::note_state_of_disk() {
  Status is_usable = within("its ledger cannot be written", ledger_.save());
  if (is_usable) is_usable = within("no design can be stored", check_room(state_dir_, 0));
  health_.set_or_clear(whole_board, FaultKind::disk, error_of(is_usable));
}

void UnitStates::wake_cleaner() {
  is_cleaning_due_ = true;
  cleaning_due_changed_.notify_one();
}

// What is kept for a user may hold a design too, which only its job knew of.
Clock::time_point UnitStates::end_of_keeping() const {
  const unsigned seconds = board_.model.keep_design_s;
  return seconds > 0 ? Clock::now() + std::chrono::seconds(seconds) : Clock::time_point::max();
}

}  // namespace sfpga
