// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/prober.h"

#include "backend/operations.h"

namespace sfpga {

Result<BoardState> Prober::probe(RiskyReads reads) {
  const std::scoped_lock lock(mutex_);
  const bool was_working = driver_.is_working();
  Result<BoardState> state = driver_.probe(reads);
  find_extra_devices();
  std::set<Part> stuck;
  for (const Fault &fault : state ? state->faults : std::vector<Fault>{}) {
    if (fault.needs_rebinding) stuck.insert(fault.part);
  }
  const bool has_answered = state.has_value();
  const std::string last_error = files_.devices().error;
  state = files_.take_probe(std::move(state));
  if (!state && state.error().message != last_error && !is_being_reset())
    log_line("error: {}", state.error().message);
  driver_.metrics().note_probe(state);

  // A cleaning may have failed for want of the right shell, as before a two-stage shell is whole.
  const Strings last_shell = state ? std::exchange(last_shell_, state->shell.names) : Strings{};
  const bool has_new_shell =
      !last_shell.empty() && last_shell != last_shell_ && !driver_.is_working();
  const bool is_mended = has_new_shell && health_.clear(whole_board, FaultKind::cleaning);
  const bool was_switched =
      state && !was_working && !driver_.is_working() && shell_.follow(state->shell);
  if (was_switched)
    log_line("{} has been given the shell {} without us", driver_.board().name, shell_.name());
  const bool is_back =
      health_.note_probe(state, was_working || may_be_away()) || is_mended || was_switched;
  // These two come last because they wake the cleaner, which must find the faults noted.
  if (has_answered) states_.note_stuck_parts(std::move(stuck));
  if (is_back) states_.distrust_all();  // Nobody knows what has happened to the board meanwhile.
  return state;
}

Result<BoardState> Prober::observe(RiskyReads reads) {
  Result<BoardState> state = probe(reads);
  // Another thread may have seen the change first, and still be publishing it.
  if (!files_.is_published()) publish_();
  return state;
}

Result<BoardState> Prober::observe_after(const std::string &what, const Status &done) {
  Result<BoardState> state = observe(RiskyReads::always);
  TRY(within(what, done));
  return within(what, std::move(state));
}

void Prober::observe_extra_devices() {
  {
    const std::scoped_lock lock(mutex_);
    find_extra_devices();
  }
  if (!files_.is_published()) publish_();
}

void Prober::look_for_faults() {
  const Result<BoardState> state = observe();
  if (health_.has(whole_board, FaultKind::disk)) states_.check_disk();
  for (const Part part : covered_parts(whole_board, region_count(driver_.board()))) {
    if (!state || driver_.is_working()) return;
    const std::string complaint = complaint_about(driver_.model(), *state, part);
    if (!complaint.empty() && !health_.has(part, FaultKind::reported))
      states_.take_complaint(part, complaint);
  }
}

// The cables are found also while the board is not, which is when its owner needs them.
void Prober::find_extra_devices() {
  if (const auto extra = worker::find_extra_devices(driver_.context()))
    files_.take_extra_devices(*extra);
}

// A reset by us, by the board's job or by its driver is no fault unless it lasts.
bool Prober::is_being_reset() { return states_.is_rebinding() || files_.is_briefly_offline(); }

// An owner with a cable can take the board off the bus, and it is restored after that job.
bool Prober::may_be_away() {
  return driver_.is_working() || is_being_reset() ||
         (may_need_restoring(driver_.context()) && states_.is_used_or_unchecked());
}

}  // namespace sfpga
