// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/local_board.h"

#include <algorithm>

#include "backend/operations.h"

namespace sfpga {
namespace {

// A device-tree path has slashes.
std::string file_name(std::string address) {
  std::ranges::replace(address, '/', '!');
  return address;
}

// Two lists give the same text only if they put the same bytes into the same parts.
std::string contents_of(const Loads &loads) {
  std::string text;
  for (const auto &[part, image] : loads)
    text += fmt::format("{}:{}:{};", part, image.sha256, image.overlay_sha256);
  return text;
}

bool replaces_all_of(Part part, const Loads &loads) { return contains(loads, part, &Load::part); }

}  // namespace

LocalBoard::LocalBoard(BoardContext context, const Node &node)
    : metrics_(context.board.model.probe_interval_s),
      shell_(context.board.model, node.state_dir / "shells" / file_name(context.board.address)),
      driver_(std::move(context), metrics_, &shell_),
      health_(board(), metrics_, node.history,
              node.state_dir / "faults" / file_name(board().address)),
      files_(driver_.context(), node.access, node.index),
      states_(board(), node.state_dir, node.state_dir / "ledger" / file_name(board().address),
              files_, health_),
      prober_(driver_, files_, states_, health_, shell_, node.publish_inventory),
      cleaner_(driver_, states_, prober_, health_, shell_, node.history, node.exclusive_devices) {
  const std::string shell = shell_.unfinished_switch();
  if (shell.empty()) return;
  // A fault that was stored says that the switch had failed before.
  if (!health_.has(whole_board, FaultKind::cleaning)) shell_.allow_repeat();
  health_.set(whole_board, FaultKind::cleaning, "its switch to the shell " + shell + " broke off");
}

Result<std::optional<ShellSwitch>> LocalBoard::switch_shell(Part part, const JobRun &job,
                                                            const std::string &shell) {
  // Only a probe shows that root has changed the shell since the last one.
  if (shell_.is_sure_of(shell)) static_cast<void>(prober_.observe());
  if (shell_.is_sure_of(shell)) return std::nullopt;

  const BoardDriver::Turn turn(driver_);
  TRY(states_.check_held(part, job));
  if (!shell_.may_repeat()) TRY(health_.check(whole_board, {FaultKind::cleaning}));
  // The job may have waited for the same switch for a neighbour.
  if (shell_.is_sure_of(shell)) return std::nullopt;
  const auto began = Clock::now();
  const std::string before = shell_.name();
  const std::string what = fmt::format("cannot switch {} to the shell {}", board().name, shell);
  TRY(within(what, states_.close_for_switch(job)));
  TRY(within(what, shell_.begin_switch(shell)));
  TRY(cleaner_.clean_now(whole_board));
  return ShellSwitch{board().name, before, shell, ms_since(began)};
}

Strings LocalBoard::shell_to_restore(const BoardState &state) const {
  return shell_.has_choices() ? Strings{} : state.shell.names;
}

std::optional<BoardState> LocalBoard::take_over_design(Part part, const Owner &owner,
                                                       const Design &design) {
  const std::optional<KeptDesign> found = states_.design_in(part);
  if (!found || found->stage == KeptDesign::Stage::in_use || !found->is_for(owner.uid))
    return std::nullopt;
  const Result<BoardState> state = prober_.observe(RiskyReads::always);
  if (!state || state->loaded_in(part) != found->read_back) return std::nullopt;
  const Result<Loads> loads = plan_loads(design, shell_.model(), part, state->shell);
  if (!loads) return std::nullopt;
  const bool stays =
      contents_of(*loads) == found->contents && design.may_skip_load(found->uid == owner.uid);
  if (!stays && !replaces_all_of(part, *loads)) return std::nullopt;

  Result<BoardState> latest = state;
  if (found->stage == KeptDesign::Stage::left) {
    const BoardDriver::Turn turn(driver_);
    if (!states_.check_held(part, owner.job)) return std::nullopt;
    // A part that was kept for this user only needs its design to start afresh. The cleaner may
    // have wiped it meanwhile, so the design's stage tells the outcome.
    latest = cleaner_.wipe_around_design(part, states_.cleaning_before(part).has_value());
  }
  // make_ready() cleans the part after all if it no longer reads back like this.
  const bool is_handed_over = states_.hand_over_design(
      part, found->job, state->loaded,
      {stays ? found->contents : "", found->read_back, owner.job, owner.uid});
  return is_handed_over && latest ? std::optional(*latest) : std::nullopt;
}

bool LocalBoard::has_design(Part part, const JobRun &job, const Loads &loads) {
  const std::optional<KeptDesign> found = states_.design_in(part);
  return found && found->stage == KeptDesign::Stage::in_use && found->job == job &&
         found->contents == contents_of(loads);
}

void LocalBoard::keep_design(Part part, const Owner &owner, const Design &design,
                             const Loads &loads, const BoardState &state) {
  // Without reading the design back, nothing would show that root has loaded another.
  if (!keeps_designs(board(), part) || state.loaded_in(part).empty() || is_internal_job(owner.job))
    return;
  // A board that was not cleaned after its user's last job may hold that job's design beside a
  // bundle.
  const bool is_alone =
      replaces_all_of(part, loads) || board().model.cleaning != Cleaning::between_users;
  const bool is_for_any_user =
      is_alone && design.is_approved() && board().model.shares_kept_designs;
  states_.keep_design(
      part, {contents_of(loads), state.loaded_in(part), owner.job, owner.uid, is_for_any_user});
}

Result<BoardState> LocalBoard::make_ready(Part part, const JobRun &job,
                                          std::optional<BoardState> state) {
  if (states_.is_rebinding()) {
    const BoardDriver::Turn after_that(driver_);
    state.reset();
  }
  // A cleaning waits for a board that is offline, and mends one that is stuck.
  const auto cleaning_may_help = [&] {
    return files_.devices().is_offline || states_.is_stuck(part);
  };
  if (!files_.devices().error.empty() && !may_need_restoring(driver_.context())) {
    Result<BoardState> seen = prober_.observe();  // The board may be back.
    if (!seen && !cleaning_may_help()) return seen;
  }

  if (states_.cleaning_before(part)) {
    state.reset();
    const BoardDriver::Turn turn(driver_);
    TRY(states_.check_held(part, job));
    // The cleaning that the job has waited for may have failed.
    TRY(health_.check(part, {FaultKind::cleaning}));
    if (const auto due = states_.cleaning_before(part)) state = TRY(cleaner_.clean_now(*due));
  }
  if (!state) {
    Result<BoardState> seen = prober_.observe(RiskyReads::always);
    if (!seen && !cleaner_.may_restore(part) && !cleaning_may_help()) return seen;
    if (seen) state = *seen;
  }
  if (!state || !cleaner_.is_as_cleaned(part, *state)) {
    log_line("{} is not as it was left, so it is cleaned again", unit_name(board(), part));
    state = TRY(cleaner_.clean(part, job));
  }

  TRY(within(unit_name(board(), part) + " is not fit for a job",
             check_is_fit(board().model, *state, part)));
  TRY(states_.open(part, job, cleaner_.may_restore(part) ? shell_to_restore(*state) : Strings{}));
  return *state;
}

Status LocalBoard::check_after_failure(Part part, const JobRun &job) {
  TRY(health_.check(part, {FaultKind::loading}));
  const Result<BoardState> state = prober_.observe();
  if (state && state->faults_of(part).empty()) return {};
  const auto is_other_fault = [part](const Fault &fault) {
    return parts_overlap(fault.part, part) && !fault.needs_rebinding;
  };
  // The card has answered, so it has refused the design. Its mending must wait for the other jobs.
  if (state && std::ranges::none_of(state->faults, is_other_fault) && states_.has_other_jobs(part))
    return {};
  static_cast<void>(cleaner_.clean(part, job));
  return health_.check(part, {FaultKind::unreachable, FaultKind::reported, FaultKind::cleaning});
}

Result<BoardState> LocalBoard::load(Part part, const JobRun &job, const Loads &loads,
                                    const std::string &label) {
  const BoardDriver::Turn turn(driver_);
  TRY(states_.check_held(part, job));
  const std::string what = fmt::format("cannot load {} into {}", label, unit_name(board(), part));
  TRY(within(what, cleaner_.rebind_if_stuck(part, InUse::yes)));
  states_.forget_design(part);
  const Status loaded = driver_.load(part, loads, label);
  health_.note_load(part, loaded);
  return prober_.observe_after(what, loaded);
}

Result<BoardState> LocalBoard::reset(Part part, const JobRun &job) {
  const BoardDriver::Turn turn(driver_);
  TRY(states_.check_held(part, job));
  const std::string what = "cannot reset " + unit_name(board(), part);
  TRY(within(what, cleaner_.rebind_if_stuck(part, InUse::yes)));
  const Status done = driver_.reset(part);
  if (!done && done.error().cause == Cause::timeout)
    health_.set(part, FaultKind::cleaning, "a reset hung: " + done.error().message);
  return prober_.observe_after(what, done);
}

Result<BoardState> LocalBoard::run(const SiteAction &action, const JobRun &job, Fields fields,
                                   std::string &output) {
  const BoardDriver::Turn turn(driver_);
  TRY(states_.check_held(whole_board, job));
  states_.forget_design(whole_board);
  if (const auto before = prober_.observe()) TRY(states_.remember_shell(shell_to_restore(*before)));
  fields.merge(board_fields(driver_.context()));
  const Result<std::string> printed = worker::run_action(action, fields);
  output += printed.value_or("");
  // The action may have been meant to take the board away.
  const Result<BoardState> state = prober_.observe(RiskyReads::always);
  TRY(printed);
  return state.value_or(BoardState{});
}

}  // namespace sfpga
