// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/slot_allocator.h"

namespace sfpga {
namespace {

// For a node to ask for its chore, and for its last word to arrive.
constexpr std::int64_t patience_s = 10;

// fpga.yaml may have changed under the job: a board renamed, or cut into other slots.
bool is_the_same(const Slot &held, const Slot &slot, bool is_board_gone) {
  const bool is_on_its_board =
      is_board_gone ? held.address() == slot.address() : held.board == slot.board;
  return is_on_its_board && parts_overlap(held.part(), slot.part());
}

// The first watcher after `node` that is up, or else `node` again.
std::string next_to_try(const Pool &pool, const std::string &node, const NodeViews &view) {
  const Strings &watchers = pool.watchers;
  const auto last = static_cast<std::size_t>(std::ranges::find(watchers, node) - watchers.begin());
  const std::size_t first = last < watchers.size() ? last + 1 : 0;
  for (std::size_t step = 0; step < watchers.size(); ++step) {
    const std::string &watcher = watchers[(first + step) % watchers.size()];
    if (view(watcher).is_up) return watcher;
  }
  return pool.nodes.contains(node) ? node : watchers.front();
}

// What was said of the last one does not count for it.
Chore renewed(Chore chore, std::int64_t until) {
  chore.id = fresh_number();
  chore.granted = 0;
  chore.until = until;
  return chore;
}

}  // namespace

Outages lost_in(const Pool &pool, const NodeViews &view) {
  const bool is_any_in_service = std::ranges::any_of(pool.watchers, [&](const std::string &name) {
    const NodeView node = view(name);
    return node.is_up && !node.is_drained;
  });
  Outages lost;
  for (const std::string &watcher : pool.watchers) {
    const NodeView node = view(watcher);
    const bool has_a_say = node.is_up && (!node.is_drained || !is_any_in_service);
    for (Outage loss : has_a_say ? node.findings.lost : Outages{}) {
      loss.reason = fmt::format("{}: {}", watcher, loss.reason);
      lost.push_back(std::move(loss));
    }
  }
  return lost;
}

const Outage *find_loss(const Outages &lost, const Slot &slot) {
  const auto found = std::ranges::find_if(lost, [&slot](const Outage &loss) {
    return loss.unit == slot.name || loss.unit == slot.board;
  });
  return found != lost.end() ? &*found : nullptr;
}

SlotBook::SlotBook(const Pools &pools) {
  for (const auto &[name, pool] : pools) {
    Shelf &shelf = shelves_[name];
    shelf.pool = pool;
    for (const Slot &slot : pool.slots()) shelf.states.push_back({slot});
    shelf.ids = ChannelPool(1, static_cast<std::uint32_t>(shelf.states.size()));
  }
}

void SlotBook::recall(const std::string &node, const Chores &chores) {
  for (const Chore &chore : chores) {
    for (auto &entry : shelves_) {
      for (State &state : entry.second.states) {
        if (state.slot.name != chore.slot || (state.chore && state.chore->until >= chore.until))
          continue;
        state.node = node;
        state.chore = chore;
        state.must_load = chore.must_load;
      }
    }
  }
}

void SlotBook::hold(std::uint32_t job, const SlotGrant &grant) {
  if (grant.empty() || holdings_.contains(job)) return;
  Holding &holding = holdings_[job] = {grant};
  for (const Slot &held : grant.slots) {
    const bool is_board_gone = std::ranges::none_of(shelves_, [&held](const auto &entry) {
      const std::vector<PoolBoard> &boards = entry.second.pool.boards;
      return std::ranges::find(boards, held.board, &PoolBoard::name) != boards.end();
    });
    for (auto &[name, shelf] : shelves_) {
      for (Channel id = 1; id <= shelf.states.size(); ++id) {
        State &state = shelf.states[id - 1];
        if (!is_the_same(held, state.slot, is_board_gone)) continue;
        shelf.ids.hold(id);
        holding.ids.emplace_back(name, id);
        state.is_clean = false;
      }
    }
  }
}

void SlotBook::note_busy(const std::string &node, const Strings &slots) {
  for (auto &entry : shelves_) {
    for (State &state : entry.second.states) {
      if (contains(slots, state.slot.name)) state.busy_at = node;
    }
  }
}

Result<SlotGrant> SlotBook::acquire(std::uint32_t job, const SlotRequest &request,
                                    const Strings &nodes, const Strings &avoided) {
  Shelf &shelf = shelves_.at(request.pool);
  const auto is_out = [&](Channel id) {
    return shelf.states[id - 1].is_out() || shelf.states[id - 1].is_among(avoided);
  };
  // One that has failed a cleaning may be about to go offline.
  std::set<std::string> doubted;
  for (const State &state : shelf.states) {
    if (state.goes_last || (state.chore && !state.chore->reason.empty()))
      doubted.insert(state.slot.board);
  }
  const auto is_doubted = [&](Channel id) {
    return is_out(id) || doubted.contains(shelf.states[id - 1].slot.board);
  };
  const auto is_not_best = [&](Channel id) {
    return is_doubted(id) || !shelf.states[id - 1].is_clean;
  };
  std::set<Channel> ids;
  for (const ChannelPool::IsWithheld &passed_over :
       std::initializer_list<ChannelPool::IsWithheld>{is_not_best, is_doubted, is_out}) {
    while (ids.size() < request.count) {
      const auto id = shelf.ids.acquire(passed_over);
      if (!id) break;
      ids.insert(*id);
    }
  }
  if (ids.size() < request.count) {
    for (const Channel id : ids) shelf.ids.release(id);
    return fail("the pool {} has {} free and in service, although Slurm had licences for {}",
                request.pool, counted(ids.size(), "slot"), request.count);
  }

  Holding &holding = holdings_[job] = {};
  SlotGrant &grant = holding.grant;
  grant.pool = request.pool;
  grant.nodes = nodes;
  grant.prepare_s = shelf.pool.prepare_s(request.count);
  for (const Channel id : ids) {
    State &state = shelf.states[id - 1];
    holding.ids.emplace_back(request.pool, id);
    grant.slots.push_back(state.slot);
    if (!std::exchange(state.is_clean, false)) grant.unclean.push_back(state.slot.name);
    state.node.clear();
  }
  return grant;
}

std::vector<SlotBook::State *> SlotBook::states_of(std::uint32_t job) {
  std::vector<State *> states;
  const auto holding = holdings_.find(job);
  if (holding == holdings_.end()) return states;
  for (const auto &[pool, id] : holding->second.ids)
    states.push_back(&shelves_.at(pool).states[id - 1]);
  return states;
}

void SlotBook::note_failed_load(std::uint32_t job, const std::string &slot, bool must_load) {
  for (State *state : states_of(job)) {
    if (state->slot.name == slot) (must_load ? state->must_load : state->goes_last) = true;
  }
}

void SlotBook::note_loaded(std::uint32_t job) {
  for (State *state : states_of(job)) state->must_load = state->goes_last = false;
}

bool SlotBook::can_do_without(const SlotRequest &request, const Strings &avoided) const {
  const auto will_do = [&avoided](const State &state) {
    return !state.is_out_of_service() && !state.is_among(avoided);
  };
  return std::cmp_greater_equal(std::ranges::count_if(shelves_.at(request.pool).states, will_do),
                                request.count);
}

void SlotBook::note_ending(std::uint32_t job, Ending ending) {
  if (const auto found = holdings_.find(job); found != holdings_.end())
    found->second.ending = ending;
}

void SlotBook::release(std::uint32_t job, Ending ending, std::int64_t now) {
  const auto released = holdings_.extract(job);
  if (!released) return;
  const Holding &holding = released.mapped();
  ending = holding.ending.value_or(ending);
  for (const auto &[pool, id] : holding.ids) {
    Shelf &shelf = shelves_.at(pool);
    State &state = shelf.states[id - 1];
    shelf.ids.release(id);
    if (state.chore) {  // From before a restart, and perhaps under way.
      state.chore = renewed(*state.chore, std::max(state.chore->until, now + patience_s));
      continue;
    }
    const Strings &nodes = holding.grant.nodes;
    const bool can_lead_clean = !nodes.empty() && shelf.pool.nodes.contains(nodes[0]);
    state.node = can_lead_clean ? nodes[0] : shelf.pool.watchers.front();
    // After a failure the next job would meet the same. And a load may still be running, which only
    // its own node can wait for.
    if (ending == Ending::failed) state.chore = renewed({state.slot.name}, now + patience_s);
    if (ending == Ending::unknown)
      state.chore = renewed({state.slot.name}, now + patience_s + holding.grant.prepare_s);
  }
}

Strings SlotBook::tend(const NodeViews &view, std::int64_t now) {
  Strings log;
  is_waiting_ = false;
  drop_chores_of_running_jobs();
  mind_leftovers(view, now);
  for (auto &[name, shelf] : shelves_) {
    const Outages lost = lost_in(shelf.pool, view);
    for (Channel id = 1; id <= shelf.states.size(); ++id) {
      State &state = shelf.states[id - 1];
      const Outage *loss = find_loss(lost, state.slot);
      if (std::exchange(state.is_lost, loss != nullptr) != (loss != nullptr)) {
        log.push_back(loss != nullptr ? fmt::format("{} {} goes offline: {}", name, state.slot.name,
                                                    loss->reason)
                                      : fmt::format("{} {} is back", name, state.slot.name));
      }
      if (state.is_lost) state.is_clean = false;  // It may come back with anything in it.
      if (!shelf.ids.is_held(id)) tend_chore(shelf.pool, state, view, now, log);
      is_waiting_ = is_waiting_ || state.chore || state.quiet_at != 0;
    }
    const auto has_lost = [&view](const std::string &node) {
      return !view(node).findings.lost.empty();
    };
    is_waiting_ = is_waiting_ || std::ranges::any_of(shelf.pool.watchers, has_lost);
  }
  return log;
}

// While a job ends, since Slurm can give its licences to another as soon as it is gone.
void SlotBook::mind_leftovers(const NodeViews &view, std::int64_t now) {
  for (const auto &[job, holding] : holdings_) {
    for (const std::string &name : holding.ending ? holding.grant.nodes : Strings{}) {
      const NodeView node = view(name);
      for (State *state : states_of(job)) {
        if (contains(node.findings.stuck, state->slot.name)) state->busy_at = name;
        // A node that is down needs some seconds to see that, and to close the slots to the job.
        if (!node.is_up && !node.is_off) state->quiet_at = now + patience_s;
      }
    }
  }
}

// Slurm saves nodes and jobs apart, so a chore can be older than a running job.
void SlotBook::drop_chores_of_running_jobs() {
  for (const auto &entry : holdings_) {
    if (entry.second.ending) continue;
    for (const auto &[pool, id] : entry.second.ids) {
      State &state = shelves_.at(pool).states[id - 1];
      state.chore.reset();
      state.node.clear();
    }
  }
}

void SlotBook::tend_chore(const Pool &pool, State &state, const NodeViews &view, std::int64_t now,
                          Strings &log) {
  if (now < state.quiet_at) return;
  state.quiet_at = 0;
  if (std::string busy_at = std::exchange(state.busy_at, {});
      !busy_at.empty() && (!state.chore || state.node != busy_at)) {
    state.node = std::move(busy_at);
    state.chore = renewed({state.slot.name}, now + patience_s + pool.prepare_s(most_regions));
  }
  if (state.node.empty()) return;
  const NodeView node = view(state.node);
  if (!state.chore) state.chore = renewed({state.slot.name}, node.is_up ? now + patience_s : now);
  Chore &chore = *state.chore;
  chore.must_load = state.must_load;
  if (node.is_up && contains(node.findings.stuck, chore.slot)) return;
  const std::vector<ChoreWord> &words = node.findings.words;
  const auto word = std::ranges::find(words, chore.id, &ChoreWord::chore);
  const bool is_granted = word != words.end() && word->token == chore.granted;
  if (word != words.end() && !is_granted && word->state == chore_state::asks) {
    chore.granted = word->token;
    chore.until = now + chore_start_s + pool.model().clean_timeout_s + patience_s;
    if (chore.must_load)
      chore.until += pool.prepare_s(1) + most_trials * pool.model().load_timeout_s;
  } else if (is_granted && word->state == chore_state::done) {
    if (!chore.reason.empty()) log.push_back(fmt::format("{} {} is clean", pool.name, chore.slot));
    state.is_clean = true;
    state.must_load = false;
    state.chore.reset();
    state.node.clear();
  } else if (is_granted && word->state == chore_state::failed) {
    const std::string reason = fmt::format("{}: {}", state.node, word->reason);
    if (std::exchange(chore.reason, reason).empty()) {
      chore.since = now;
      log.push_back(fmt::format("{} {} cannot be cleaned: {}", pool.name, chore.slot, reason));
    }
    chore.granted = 0;
    chore.until = now + pool.model().probe_interval_s;
  } else if (now >= chore.until || node.is_off) {
    pass_chore_on(pool, state, chore, view, now);
  }
}

void SlotBook::pass_chore_on(const Pool &pool, State &state, Chore &chore, const NodeViews &view,
                             std::int64_t now) {
  state.node = next_to_try(pool, state.node, view);
  chore = renewed(chore, now + patience_s);
  if (view(state.node).is_up) return;
  // Only a job wakes a node that is powered down, and its first node cleans the slot.
  state.goes_last = state.goes_last || state.must_load || !chore.reason.empty();
  state.chore.reset();
  state.node.clear();
}

std::size_t SlotBook::usable(const std::string &pool) const {
  const Shelf &shelf = shelves_.at(pool);
  std::size_t count = 0;
  for (Channel id = 1; id <= shelf.states.size(); ++id) {
    if (!shelf.ids.is_held(id) && !shelf.states[id - 1].is_out()) ++count;
  }
  for (const auto &entry : holdings_) {
    const Holding &holding = entry.second;
    if (holding.grant.pool != pool) continue;
    // Slurm takes an ending job's licences back without a word, and may start another job at once.
    const auto would_serve = [&](const std::pair<std::string, Channel> &held) {
      return holding.ending == Ending::ready && held.first == pool &&
             !shelf.states[held.second - 1].is_out();
    };
    const auto serving = static_cast<std::size_t>(std::ranges::count_if(holding.ids, would_serve));
    const std::size_t licenses = holding.grant.slots.size();
    count += holding.ending ? std::min(licenses, serving) : licenses;
  }
  return count;
}

std::map<std::string, std::size_t> SlotBook::out_of_service() const {
  std::map<std::string, std::size_t> counts;
  for (const auto &[name, shelf] : shelves_) {
    for (const State &state : shelf.states) {
      if (state.is_out_of_service()) ++counts[name];
    }
  }
  return counts;
}

Strings SlotBook::held_in(const std::string &pool) const {
  const Shelf &shelf = shelves_.at(pool);
  Strings held;
  for (Channel id = 1; id <= shelf.states.size(); ++id) {
    if (shelf.ids.is_held(id)) held.push_back(shelf.states[id - 1].slot.name);
  }
  return held;
}

std::map<std::string, Chores> SlotBook::chores_by_node() const {
  std::map<std::string, Chores> chores;
  for (const auto &entry : shelves_) {
    for (const State &state : entry.second.states) {
      if (state.chore) chores[state.node].push_back(*state.chore);
    }
  }
  return chores;
}

}  // namespace sfpga
