// SPDX-License-Identifier: GPL-2.0-or-later
// How a LocalBoard mends a part that is stuck in its driver, as a DFL port is after a failed load.
//
// Only binding the driver again helps, and that takes the whole board's devices away for a moment.
// So it is done when no other job has a unit of the board: by the part's next cleaning, by its own
// job's next load or reset, or by the upkeep. Until then the part is out of service.
#include "sfpgad/board/local_board.h"
#include "sfpgad/hardware/worker.h"
#include "sfpgad/log.h"

namespace sfpga {

// The caller holds `books_mutex_`.
void LocalBoard::note_stuck_parts(const BoardState &state) {
  const bool had_any = !stuck_parts_.empty();
  stuck_parts_.clear();
  for (const Fault &fault : state.faults) {
    if (fault.needs_rebinding) stuck_parts_.insert(fault.part);
  }
  if (!had_any && stuck_parts_.empty()) return;
  cleaning_due_ = true;
  cleaning_due_changed_.notify_one();
}

bool LocalBoard::is_stuck(Part part) {
  const std::scoped_lock lock(books_mutex_);
  return std::ranges::any_of(stuck_parts_, std::bind_front(parts_overlap, part));
}

// The caller holds `books_mutex_`. Our own stand-ins open nothing outside their turn.
bool LocalBoard::has_other_jobs(Part part) const {
  const std::vector<Owner> own = ledger_.owners_overlapping(part);
  return std::ranges::any_of(ledger_.owners_overlapping(whole_board), [&own](const Owner &owner) {
    return !is_internal_job(owner.job) &&
           std::ranges::find(own, owner.job, &Owner::job) == own.end();
  });
}

// The caller holds `hardware_mutex_`.
Status LocalBoard::rebind_if_stuck(Part part, InUse in_use) {
  if (!is_stuck(part)) return {};
  std::vector<Part> stuck = covered_parts(whole_board, region_count(board()));
  std::erase_if(stuck, [this](Part other) { return !is_stuck(other); });
  const std::string what = "it is held in reset until its driver is bound again";
  {
    const std::scoped_lock lock(books_mutex_);
    if (has_other_jobs(part))
      return fail("{}, which must wait for the other jobs on {}", what, board().name);
    is_rebinding_ = true;
  }
  log_line("binding the driver of {} again", board().name);
  const Status bound = worker::rebind(
      context_, in_use, in_use == InUse::no ? node_.exclusive_devices(part) : DeviceNodes{});
  is_rebinding_ = false;
  TRY(observe_after(what, bound));
  for (const Part mended : stuck) {
    if (!is_stuck(mended)) health_.clear(mended, FaultKind::stuck);
    health_.clear(mended, FaultKind::loading);
    // The cleaning that follows tells this of its own part.
    if (in_use == InUse::yes || !parts_overlap(mended, part))
      health_.clear(mended, FaultKind::cleaning);
  }
  return {};
}

// The caller holds `books_mutex_`. With jobs that come and go in several regions, the board might
// otherwise never be free.
void LocalBoard::hold_back_idle_regions() {
  const bool must_wait = !stuck_parts_.empty() && !ledger_.owners_overlapping(whole_board).empty();
  for (Part region = 0; region < region_count(board()); ++region) {
    if (must_wait && !stuck_parts_.contains(region) && ledger_.owners_overlapping(region).empty()) {
      health_.set(region, FaultKind::held_back,
                  "its board's driver is bound again once the board's jobs have ended");
    } else {
      health_.clear(region, FaultKind::held_back);
    }
  }
}

// `books` is held before and after.
void LocalBoard::mend_stuck_parts(std::unique_lock<std::mutex> &books) {
  const auto is_idle = [this] { return ledger_.owners_overlapping(whole_board).empty(); };
  hold_back_idle_regions();
  if (stuck_parts_.empty() || !is_idle() || Clock::now() < next_mending_) return;
  books.unlock();
  const HardwareTurn turn(*this);
  books.lock();
  const auto began = Clock::now();
  for (const Part stuck : std::set(stuck_parts_)) {
    if (!is_idle()) break;
    ledger_.mark_dirty(stuck);
    log_if_failed(ledger_.save());
    const Part part = ledger_.cleaning_before(stuck).value_or(stuck);
    books.unlock();
    static_cast<void>(clean_now(part));  // Its health tells how that went.
    books.lock();
  }
  // A card that stays broken must not take up all the time of its other regions.
  constexpr int rest_per_try = 5;
  if (!stuck_parts_.empty()) next_mending_ = Clock::now() + (Clock::now() - began) * rest_per_try;
}

}  // namespace sfpga
