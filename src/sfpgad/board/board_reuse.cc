// SPDX-License-Identifier: GPL-2.0-or-later
// How a LocalBoard lets a design stay from one job to the next. Wherever this gives up, the part
// is still dirty in the ledger, and is cleaned like any other.
#include "sfpgad/board/local_board.h"
#include "sfpgad/hardware/worker.h"
#include "sfpgad/log.h"

namespace sfpga {
namespace {

bool replaces_all_of(Part part, const Loads &loads) {
  return std::ranges::find(loads, part, &Load::part) != loads.end();
}

}  // namespace

void LocalBoard::take_over_design(Part part, const Owner &owner, const Design &design) {
  const std::optional<KeptDesign> found = kept_design_in(part);
  if (!found || found->stage == KeptDesign::Stage::in_use || !found->is_for(owner.uid)) return;
  const Result<BoardState> state = observe();
  if (!state || state->loaded_in(part) != found->read_back) return;
  const Result<Loads> loads = plan_loads(design, board().model, part, state->shell);
  if (!loads) return;
  const bool stays =
      contents_of(*loads) == found->contents && design.may_skip_load(found->uid == owner.uid);
  if (!stays && !replaces_all_of(part, *loads)) return;

  if (found->stage == KeptDesign::Stage::left) {
    const HardwareTurn turn(*this);
    if (!check_held(part, owner.job)) return;
    // A part that was kept for this user only needs its design to start afresh.
    // The upkeep may have done it meanwhile, so it is the stage that tells.
    static_cast<void>(wipe_around_design(part, cleaning_before(part).has_value()));
  }
  const std::scoped_lock lock(books_mutex_);
  KeptDesigns &kept_designs = ledger_.kept_designs();
  if (!ledger_.is_held_by(part, owner.job) || !kept_designs.is_at(part, KeptDesign::Stage::wiped) ||
      kept_designs.find(part)->job != found->job)
    return;
  // make_ready() cleans it after all if it no longer reads back like this.
  log_if_failed(ledger_.mark_clean(part, state->loaded));
  kept_designs.put(part, {stays ? found->contents : "", found->read_back, owner.job, owner.uid});
}

bool LocalBoard::has_design(Part part, const JobRun &job, const Loads &loads) {
  const std::optional<KeptDesign> found = kept_design_in(part);
  return found && found->stage == KeptDesign::Stage::in_use && found->job == job &&
         found->contents == contents_of(loads);
}

void LocalBoard::keep_design(Part part, const Owner &owner, const Design &design,
                             const Loads &loads, const BoardState &state) {
  // Without reading it back, nothing would show that root has loaded another.
  if (!keeps_designs(board(), part) || state.loaded_in(part).empty()) return;
  const std::scoped_lock lock(books_mutex_);
  if (is_internal_job(owner.job) || !ledger_.is_held_by(part, owner.job)) return;
  // Uncleaned after its user's last job, a board may hold that one's design beside a bundle.
  const bool is_alone =
      replaces_all_of(part, loads) || board().model.cleaning != Cleaning::between_users;
  const bool is_for_any_user =
      is_alone && design.is_approved() && board().model.shares_kept_designs;
  ledger_.kept_designs().put(
      part, {contents_of(loads), state.loaded_in(part), owner.job, owner.uid, is_for_any_user});
}

std::optional<KeptDesign> LocalBoard::kept_design_in(Part part) {
  const std::scoped_lock lock(books_mutex_);
  const KeptDesign *kept = ledger_.kept_designs().find(part);
  return kept != nullptr ? std::optional(*kept) : std::nullopt;
}

void LocalBoard::forget_design(Part part) {
  const std::scoped_lock lock(books_mutex_);
  ledger_.kept_designs().forget(part);
}

// While its ports are on a channel, a design can be sent data that would outlast the scrub. Gives
// the job whose channel it has left.
std::optional<JobRun> LocalBoard::await_quiet_design(Part part) {
  const std::optional<KeptDesign> found = kept_design_in(part);
  if (!found || found->stage != KeptDesign::Stage::left) return std::nullopt;
  if (await_off_channel_(unit_name(board(), part))) return found->job;
  forget_design(part);
  return std::nullopt;
}

// The caller holds `hardware_mutex_`. The design may be the cause of a failure, so the part is not
// at fault until a whole cleaning fails too. But that would hold up its neighbours for a second
// timeout.
Status LocalBoard::wipe_around_design(Part part, bool scrubs) {
  std::unique_lock lock(books_mutex_);
  if (!ledger_.kept_designs().is_at(part, KeptDesign::Stage::left))
    return fail("no design is left");
  const std::string read_back = ledger_.kept_designs().find(part)->read_back;
  being_cleaned_ = part;
  lock.unlock();

  BoardContext context = context_;
  if (!scrubs) context.board.model.cleaning = Cleaning::reset_only;
  const std::string name = unit_name(board(), part);
  Result<BoardState> state =
      observe_after("cannot clean " + name + " around its design",
                    worker::clean_around_design(context, part, node_.exclusive_devices(part)));
  if (state && (state->loaded_in(part) != read_back || !state->faults_of(part).empty()))
    state = fail("{} is not as it was left, so its design does not stay", name);
  if (!state && state.error().cause == Cause::timeout)
    health_.set(part, FaultKind::cleaning, state.error().message);

  lock.lock();
  being_cleaned_.reset();
  if (!state) {
    log_line("{}", state.error().message);
    metrics_.note_failed_cleaning();
    ledger_.mark_dirty(part);
    return Failure(state.error());
  }
  ledger_.kept_designs().note_wiped(part);
  if (!ledger_.kept_designs().is_at(part, KeptDesign::Stage::wiped))
    return fail("its design was given up");
  log_line("cleaned {} around its design", name);
  note_cleaned(part);
  log_if_failed(ledger_.save());
  return {};
}

// What is kept for a user may hold a design too, which only its job knew of.
Clock::time_point LocalBoard::end_of_keeping() const {
  const unsigned seconds = board().model.keep_design_s;
  return seconds > 0 ? Clock::now() + std::chrono::seconds(seconds) : Clock::time_point::max();
}

// The caller holds `books_mutex_`.
void LocalBoard::give_up_idle_designs() {
  for (const Part part : ledger_.expired(Clock::now())) {
    ledger_.kept_designs().forget(part);
    if (ledger_.mark_dirty_if_idle(part)) log_if_failed(ledger_.save());
  }
}

}  // namespace sfpga
