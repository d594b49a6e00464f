// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/job/recovery.h"

#include "sfpgad/log.h"

namespace sfpga {

void Recovery::start(const Order &order) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t index = 0; index < boards_.size(); ++index) {
    const auto is_on_board = [&](const std::string &unit) {
      return unit_is_within(unit, boards_.at(index).board().name);
    };
    if (!order.units.empty() && std::ranges::none_of(order.units, is_on_board)) continue;
    Run &run = runs_[index];
    const bool is_waiting = run.orders.size() > 1 && run.orders.back() == order;
    if (is_waiting || (order.is_routine && !run.orders.empty())) continue;
    run.orders.push_back(order);
    if (run.orders.size() == 1)
      run.thread = std::async(std::launch::async, [this, index] { work_through_orders(index); });
  }
}

bool Recovery::await(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  return order_done_.wait_until(lock, deadline, [this] {
    return std::ranges::all_of(runs_, [](const auto &run) { return run.second.orders.empty(); });
  });
}

void Recovery::work_through_orders(std::size_t index) {
  std::unique_lock lock(mutex_);
  std::deque<Order> &orders = runs_.at(index).orders;
  while (!orders.empty()) {
    const Order order = orders.front();
    lock.unlock();
    log_if_thrown([&] { recover_board(index, order); });
    lock.lock();
    orders.pop_front();
  }
  order_done_.notify_all();
}

void Recovery::recover_board(std::size_t index, const Order &order) {
  LocalBoard &board = boards_.at(index);
  // The board's health tells how this went.
  static_cast<void>(channels_.await_clear({board.board().name}));
  channels_.check_ports();
  board.prober().look_for_faults();
  const Result<BoardState> state = board.prober().observe();
  for (const Part part : covered_parts(whole_board, region_count(board.board()))) {
    const bool has_complaint = state && !complaint_about(board.board().model, *state, part).empty();
    if (!has_complaint && !board.health().is_worth_trying(part)) continue;
    const Unit unit{unit_name(board.board(), part), index, part};
    if (!order.units.empty() && !contains(order.units, unit.name)) continue;
    if (order.is_routine && is_resting(unit)) continue;
    const auto began = Clock::now();
    log_if_failed(within(unit.name + " has not recovered", recover_unit(unit, order.is_routine)));
    rest(unit, board.health().is_worth_trying(part) ? Clock::now() - began : Clock::duration{});
  }
  board.health().note_resumed(order.units);
}

bool Recovery::is_resting(const Unit &unit) {
  const std::scoped_lock lock(mutex_);
  return Clock::now() < resting_until_[unit.name];
}

// A board does one thing at a time, so each try at a region that hangs holds up its neighbours.
void Recovery::rest(const Unit &unit, Clock::duration last_try) {
  constexpr int rest_per_try = 20;
  const std::scoped_lock lock(mutex_);
  if (unit.part != whole_board) resting_until_[unit.name] = Clock::now() + last_try * rest_per_try;
}

Status Recovery::recover_unit(const Unit &unit, bool is_routine) {
  JobState state;
  state.job = internal_job_for(gettid());
  state.units.emplace_back().name = unit.name;
  const ProcessIdentity process = TRY(identify_process(getpid()));
  if (!TRY(jobs_.try_claim({unit}, {state.job, process}))) return {};
  log_line("job {}: stands for the recovery of {}", state.job.id, unit.name);
  JobWork work(boards_, jobs_, state);
  Status cleaned = fail("it broke off");
  log_if_thrown([&] { cleaned = clean_and_try(unit, work, is_routine); });
  if (cleaned) boards_.of(unit).states().withdraw(unit.part, state.job);
  jobs_.release(state.job.id);
  return cleaned;
}

// Fails only if the unit is not clean afterwards.
Status Recovery::clean_and_try(const Unit &unit, JobWork &work, bool is_routine) {
  LocalBoard &board = boards_.of(unit);
  BoardHealth &health = board.health();
  const BoardState state = TRY(board.cleaner().clean(unit.part, work.state().job));
  if (!health.has(unit.part, FaultKind::loading) && !health.has(unit.part, FaultKind::load_refused))
    return {};

  const Trial trial = work.try_known_designs(unit, state, current_config_());
  // A load that worked has cleared the fault. If none could be tried, the fault ends when the
  // cleaning has loaded a design, or when an administrator has asked for this try.
  if (!trial.blames_hardware() && (!is_routine || is_cleaned_by_a_load(board.board().model)))
    health.clear(unit.part, FaultKind::loading);
  health.clear(unit.part, FaultKind::load_refused);
  TRY(board.cleaner().clean(unit.part, work.state().job));
  return {};
}

}  // namespace sfpga
