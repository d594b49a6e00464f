// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/pool/pool_watch.h"

#include "sfpgad/log.h"
#include "util/clock.h"

namespace sfpga {

PoolWatch::PoolWatch(const std::string &node, const Config &config, const SlotWork &work)
    : work_(work) {
  for (const auto &entry : config.pools) {
    if (!contains(entry.second.watchers, node)) continue;
    for (const PoolBoard &board : entry.second.boards) boards_.emplace_back(&entry.second, &board);
  }
}

void PoolWatch::start(const Outages &known) {
  const std::scoped_lock lock(mutex_);
  for (const auto &[pool, board] : boards_) {
    for (const Outage &outage : known) {
      if (outage.unit == board->name || pool->board_of(outage.unit) == board)
        lost_[outage.unit] = outage;
    }
    threads_.emplace_back([this, &pool = *pool, &board = *board](const std::stop_token &stop) {
      watch(pool, board, stop);
    });
  }
}

Outages PoolWatch::lost() const {
  const std::scoped_lock lock(mutex_);
  return transformed(lost_, [](const auto &entry) { return entry.second; });
}

void PoolWatch::watch(const Pool &pool, const PoolBoard &board, const std::stop_token &stop) {
  std::string heat;
  do {
    log_if_thrown([&] {
      const Result<BoardState> state = work_.probe(pool, board);
      if (!state)
        return note(pool, board, board.name, "it fails its probe: " + state.error().message,
                    pool.grace_s);
      // The grace is for a network that drops out. What the board itself reports counts at once.
      heat = heat_complaint(board.model, *state, heat);
      std::string faults = complaint_about(board.model, *state, whole_board);
      // A job that gets a whole board gets its regions too.
      if (faults.empty() && !pool.shares_boards())
        faults = join(state->faults_of(whole_board), "; ");
      note(pool, board, board.name, faults.empty() ? heat : faults, 0);
      if (!faults.empty() || !pool.shares_boards()) return;
      for (const Slot &slot : board.slots)
        note(pool, board, slot.name, complaint_about(board.model, *state, slot.part()), 0);
    });
  } while (pause_for(std::chrono::seconds(board.model.probe_interval_s), stop));
}

// An empty `reason` is for a probe that has passed.
void PoolWatch::note(const Pool &pool, const PoolBoard &board, const std::string &name,
                     const std::string &reason, unsigned grace_s) {
  const std::scoped_lock lock(mutex_);
  if (reason.empty()) {
    if (failing_.erase(name) + lost_.erase(name) > 0)
      log_line("{} of the pool {} is well again", name, pool.name);
    return;
  }
  const auto [entry, is_new] = failing_.try_emplace(
      name, Failing{{name, "", time(nullptr)}, Clock::now() + std::chrono::seconds(grace_s)});
  if (is_new) log_line("{} of the pool {}: {}", name, pool.name, reason);
  entry->second.outage.reason = as_reason(reason);
  if ((grace_s == 0 || Clock::now() >= entry->second.lost_at) &&
      lost_.try_emplace(name, entry->second.outage).second)
    work_.metrics_of(board).note_fault();
}

}  // namespace sfpga
