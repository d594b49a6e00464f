// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/slot_allocator.h"

namespace sfpga {
namespace {

// A node has so long to ask for its lease, and its last reply has so long to arrive.
constexpr std::int64_t reply_timeout_s = 10;

// fpga.yaml may have changed under the job: a board renamed, or cut into other slots.
bool is_the_same(const Slot &held, const Slot &slot, bool is_board_gone) {
  const bool is_on_its_board =
      is_board_gone ? held.address() == slot.address() : held.board == slot.board;
  return is_on_its_board && parts_overlap(held.part(), slot.part());
}

// Gives the first watcher after `node` that is up, or else `node` again.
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

// The lease gets a new id, so that no reply to the old one counts for it.
SlotLease renewed(SlotLease lease, std::int64_t until) {
  lease.id = fresh_number();
  lease.granted = 0;
  lease.until = until;
  return lease;
}

// A busy node may first have to wait for a job's loads.
std::int64_t time_to_ask_if_busy(const Pool &pool) {
  return reply_timeout_s + pool.prepare_s(most_regions);
}

std::int64_t time_to_clean(const Pool &pool, const SlotLease &lease) {
  const std::int64_t trials_s =
      lease.must_load ? pool.prepare_s(1) + most_trials * pool.model().load_timeout_s : 0;
  return lease_start_s + pool.model().clean_timeout_s + trials_s + reply_timeout_s;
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
    for (Outage loss : has_a_say ? node.status.lost : Outages{}) {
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

SlotAllocator::SlotAllocator(const Pools &pools) {
  for (const auto &[name, pool] : pools) {
    PoolState &pool_state = pools_[name];
    pool_state.pool = pool;
    for (const Slot &slot : pool.slots()) pool_state.states.push_back({slot});
    pool_state.ids = ChannelPool(1, static_cast<std::uint32_t>(pool_state.states.size()));
  }
}

void SlotAllocator::recall(const std::string &node, const SlotLeases &leases) {
  for (const SlotLease &lease : leases) {
    for (auto &entry : pools_) {
      for (Channel id = 1; id <= entry.second.states.size(); ++id) {
        if (entry.second.states[id - 1].slot.name != lease.slot) continue;
        State &state = touch(entry.second, id);
        if (state.lease && state.lease->until >= lease.until) continue;
        state.node = node;
        state.lease = lease;
        state.doubted_lease = lease.id;
        state.must_load = lease.must_load;
      }
    }
  }
}

void SlotAllocator::adopt(std::uint32_t job, const SlotGrant &grant) {
  if (grant.empty() || jobs_.contains(job)) return;
  JobSlots &job_slots = jobs_[job] = {grant};
  adopted_jobs_.insert(job);
  count_as_running(grant, true);
  for (const Slot &held : grant.slots) {
    const bool is_board_gone = std::ranges::none_of(pools_, [&held](const auto &entry) {
      return contains(entry.second.pool.boards, held.board, &PoolBoard::name);
    });
    for (auto &[name, pool_state] : pools_) {
      for (Channel id = 1; id <= pool_state.states.size(); ++id) {
        State &state = pool_state.states[id - 1];
        if (!is_the_same(held, state.slot, is_board_gone)) continue;
        pool_state.ids.mark_used(id);
        job_slots.ids.emplace_back(name, id);
        state.is_clean = false;
      }
    }
  }
}

void SlotAllocator::note_busy(const std::string &node, const Strings &slots) {
  for (auto &entry : pools_) {
    for (Channel id = 1; id <= entry.second.states.size(); ++id) {
      if (contains(slots, entry.second.states[id - 1].slot.name))
        touch(entry.second, id).busy_at = node;
    }
  }
}

void SlotAllocator::doubt_leases() {
  for (auto &entry : pools_) {
    for (const Channel id : entry.second.unsettled) {
      State &state = entry.second.states[id - 1];
      if (state.lease) state.doubted_lease = state.lease->id;
    }
  }
}

Result<SlotGrant> SlotAllocator::acquire(std::uint32_t job, const SlotRequest &request,
                                         const Strings &nodes, const Strings &avoided) {
  PoolState &pool_state = pools_.at(request.pool);
  const auto is_out = [&](Channel id) {
    return pool_state.states[id - 1].is_out() || pool_state.states[id - 1].is_among(avoided);
  };
  // A board that has failed a cleaning or a load goes last, as it may be about to go offline.
  std::set<std::string> doubted;
  for (const Channel id : pool_state.unsettled) {
    const State &state = pool_state.states[id - 1];
    if (state.goes_last || (state.lease && !state.lease->reason.empty()))
      doubted.insert(state.slot.board);
  }
  const auto is_doubted = [&](Channel id) {
    return is_out(id) || doubted.contains(pool_state.states[id - 1].slot.board);
  };
  const auto is_not_best = [&](Channel id) {
    return is_doubted(id) || !pool_state.states[id - 1].is_clean;
  };
  std::set<Channel> ids;
  for (const ChannelPool::IsWithheld &passed_over :
       std::initializer_list<ChannelPool::IsWithheld>{is_not_best, is_doubted, is_out}) {
    while (ids.size() < request.count) {
      const auto id = pool_state.ids.acquire(passed_over);
      if (!id) break;
      ids.insert(*id);
    }
  }
  if (ids.size() < request.count) {
    for (const Channel id : ids) pool_state.ids.release(id);
    return fail("the pool {} has {} free and in service, although Slurm had licences for {}",
                request.pool, counted(ids.size(), "slot"), request.count);
  }

  JobSlots &job_slots = jobs_[job] = {};
  SlotGrant &grant = job_slots.grant;
  grant.pool = request.pool;
  grant.nodes = nodes;
  grant.prepare_s = pool_state.pool.prepare_s(request.count);
  for (const Channel id : ids) {
    State &state = pool_state.states[id - 1];
    job_slots.ids.emplace_back(request.pool, id);
    grant.slots.push_back(state.slot);
    if (!std::exchange(state.is_clean, false)) grant.unclean.push_back(state.slot.name);
    state.node.clear();
  }
  count_as_running(grant, true);
  return grant;
}

SlotAllocator::State &SlotAllocator::touch(PoolState &pool_state, Channel id) {
  pool_state.unsettled.insert(id);
  return pool_state.states[id - 1];
}

void SlotAllocator::count_as_running(const SlotGrant &grant, bool is_running) {
  const auto found = pools_.find(grant.pool);
  if (found == pools_.end()) return;
  std::size_t &licenses = found->second.licenses_of_running;
  licenses = is_running ? licenses + grant.slots.size() : licenses - grant.slots.size();
}

std::vector<SlotAllocator::State *> SlotAllocator::states_of(std::uint32_t job) {
  std::vector<State *> states;
  const auto job_slots = jobs_.find(job);
  if (job_slots == jobs_.end()) return states;
  for (const auto &[pool, id] : job_slots->second.ids)
    states.push_back(&touch(pools_.at(pool), id));
  return states;
}

void SlotAllocator::note_failed_load(std::uint32_t job, const std::string &slot, bool must_load) {
  for (State *state : states_of(job)) {
    if (state->slot.name == slot) (must_load ? state->must_load : state->goes_last) = true;
  }
}

void SlotAllocator::note_loaded(std::uint32_t job) {
  for (State *state : states_of(job)) state->must_load = state->goes_last = false;
}

bool SlotAllocator::can_do_without(const SlotRequest &request, const Strings &avoided) const {
  const auto will_do = [&avoided](const State &state) {
    return !state.is_out_of_service() && !state.is_among(avoided);
  };
  return std::cmp_greater_equal(std::ranges::count_if(pools_.at(request.pool).states, will_do),
                                request.count);
}

void SlotAllocator::note_ending(std::uint32_t job, Ending ending) {
  const auto found = jobs_.find(job);
  if (found == jobs_.end()) return;
  if (ending_jobs_.insert_or_assign(job, ending).second)
    count_as_running(found->second.grant, false);
}

void SlotAllocator::release(std::uint32_t job, Ending ending, std::int64_t now) {
  const auto released = jobs_.extract(job);
  if (!released) return;
  const JobSlots &job_slots = released.mapped();
  if (const auto noted = ending_jobs_.extract(job)) {
    ending = noted.mapped();
  } else {
    count_as_running(job_slots.grant, false);
  }
  for (const auto &[pool, id] : job_slots.ids) {
    PoolState &pool_state = pools_.at(pool);
    State &state = touch(pool_state, id);
    pool_state.ids.release(id);
    if (pool_state.ids.is_held(id)) continue;  // Its board was cut anew under two jobs.
    if (state.lease) {  // The lease is from before a restart, and may be under way.
      state.lease = renewed(*state.lease, std::max(state.lease->until, now + reply_timeout_s));
      continue;
    }
    const Strings &nodes = job_slots.grant.nodes;
    const bool can_lead_clean = !nodes.empty() && pool_state.pool.nodes.contains(nodes[0]);
    state.node = can_lead_clean ? nodes[0] : pool_state.pool.watchers.front();
    // These slots get a lease at once, which keeps them from the next job. After a failure that job
    // would fail too. Otherwise a load may still be running, which only its own node can wait for.
    if (ending == Ending::failed) state.lease = renewed({state.slot.name}, now + reply_timeout_s);
    if (ending == Ending::unknown)
      state.lease = renewed({state.slot.name}, now + reply_timeout_s + job_slots.grant.prepare_s);
  }
}

void SlotAllocator::withhold(WithheldSlots slots) {
  if (slots == withheld_) return;
  withheld_ = std::move(slots);
  for (auto &entry : pools_) {
    for (Channel id = 1; id <= entry.second.states.size(); ++id) {
      State &state = entry.second.states[id - 1];
      state.is_withheld = state.is_long_withheld = false;
      // The board may have been cut into other slots since.
      for (const auto &[slot, is_long] : withheld_) {
        if (!unit_names_overlap(slot, state.slot.name)) continue;
        touch(entry.second, id).is_withheld = true;
        state.is_long_withheld = state.is_long_withheld || is_long;
        state.is_clean = false;
      }
    }
  }
}

Strings SlotAllocator::reconcile(const NodeViews &view, std::int64_t now) {
  Strings log;
  is_waiting_ = false;
  // Slurm saves nodes and jobs apart, so a lease can be older than a running job.
  for (const std::uint32_t job : std::exchange(adopted_jobs_, {})) {
    for (State *state : ending_jobs_.contains(job) ? std::vector<State *>{} : states_of(job)) {
      state->lease.reset();
      state->node.clear();
    }
  }
  watch_ending_jobs(view);
  for (auto &entry : pools_) reconcile_pool(entry.second, view, now, log);
  return log;
}

void SlotAllocator::reconcile_pool(PoolState &pool_state, const NodeViews &view, std::int64_t now,
                                   Strings &log) {
  const Pool &pool = pool_state.pool;
  const Outages lost = lost_in(pool, view);
  for (Channel id = 1; !lost.empty() && id <= pool_state.states.size(); ++id) {
    if (find_loss(lost, pool_state.states[id - 1].slot) != nullptr) touch(pool_state, id);
  }
  for (const Channel id : pool_state.unsettled) {
    State &state = pool_state.states[id - 1];
    const Outage *loss = find_loss(lost, state.slot);
    if (std::exchange(state.is_lost, loss != nullptr) != (loss != nullptr)) {
      log.push_back(loss != nullptr ? fmt::format("{} {} goes offline: {}", pool.name,
                                                  state.slot.name, loss->reason)
                                    : fmt::format("{} {} is back", pool.name, state.slot.name));
    }
    if (state.is_lost) state.is_clean = false;  // It may come back with anything in it.
    if (!pool_state.ids.is_held(id)) reconcile_lease(pool, state, view, now, log);
    is_waiting_ = is_waiting_ || state.lease || state.is_withheld;
  }
  std::erase_if(pool_state.unsettled,
                [&](Channel id) { return pool_state.states[id - 1].is_at_rest(); });
  const auto has_lost = [&view](const std::string &node) {
    return !view(node).status.lost.empty();
  };
  is_waiting_ = is_waiting_ || std::ranges::any_of(pool.watchers, has_lost);
}

// This is done while a job ends, since Slurm can give its licences to another once it is gone.
void SlotAllocator::watch_ending_jobs(const NodeViews &view) {
  for (const auto &[job, ending] : ending_jobs_) {
    for (const std::string &name : jobs_.at(job).grant.nodes) {
      const NodeView node = view(name);
      for (State *state : states_of(job)) {
        if (contains(node.status.stuck, state->slot.name)) state->busy_at = name;
      }
    }
  }
}

void SlotAllocator::reconcile_lease(const Pool &pool, State &state, const NodeViews &view,
                                    std::int64_t now, Strings &log) {
  if (state.is_withheld) return;
  if (!state.busy_at.empty()) lease_to_busy_node(pool, state, now);
  if (state.node.empty()) return;
  const NodeView node = view(state.node);
  if (!state.lease)
    state.lease = renewed({state.slot.name}, node.is_up ? now + reply_timeout_s : now);
  SlotLease &lease = *state.lease;
  lease.must_load = state.must_load;
  if (node.is_up && contains(node.status.stuck, lease.slot)) return;
  const std::vector<LeaseReply> &replies = node.status.replies;
  const auto reply = std::ranges::find(replies, lease.id, &LeaseReply::lease);
  const bool is_granted = reply != replies.end() && reply->token == lease.granted;
  const bool has_no_grant = reply != replies.end() && !is_granted;
  if (has_no_grant && reply->state == lease_state::asks) {
    lease.granted = reply->token;
    lease.until = now + time_to_clean(pool, lease);
  } else if (is_granted && reply->state == lease_state::done) {
    if (!lease.reason.empty()) log.push_back(fmt::format("{} {} is clean", pool.name, lease.slot));
    end_lease(pool, state, node, now);
  } else if (is_granted && reply->state == lease_state::failed) {
    const std::string reason = fmt::format("{}: {}", state.node, reply->reason);
    if (std::exchange(lease.reason, reason).empty()) {
      lease.since = now;
      log.push_back(fmt::format("{} {} cannot be cleaned: {}", pool.name, lease.slot, reason));
    }
    lease.granted = 0;
    lease.until = now + pool.model().probe_interval_s;
  } else if (now >= lease.until || node.is_off) {
    pass_lease_on(pool, state, lease, view, now);
  } else if (has_no_grant) {
    // The node has failed, or has finished under a grant that a killed slurmctld has forgotten.
    lease.until = std::min(lease.until, now + pool.model().probe_interval_s);
  }
}

void SlotAllocator::lease_to_busy_node(const Pool &pool, State &state, std::int64_t now) {
  if (!state.lease || state.node != state.busy_at) state.lease = renewed({state.slot.name}, now);
  state.lease->until = std::max(state.lease->until, now + time_to_ask_if_busy(pool));
  state.node = std::exchange(state.busy_at, {});
}

// A killed slurmctld may have seen a recalled lease end, and have given the slot to a job since.
void SlotAllocator::end_lease(const Pool &pool, State &state, const NodeView &node,
                              std::int64_t now) {
  const bool is_doubted = state.lease && state.lease->id == state.doubted_lease;
  state.must_load = false;
  if (is_doubted && contains(node.status.busy, state.slot.name)) {
    state.lease = renewed({state.slot.name}, now + time_to_ask_if_busy(pool));
    return;
  }
  state.is_clean = !is_doubted;
  state.lease.reset();
  state.node.clear();
}

void SlotAllocator::pass_lease_on(const Pool &pool, State &state, SlotLease &lease,
                                  const NodeViews &view, std::int64_t now) {
  state.node = next_to_try(pool, state.node, view);
  lease = renewed(lease, now + reply_timeout_s);
  if (view(state.node).is_up) return;
  // Only a job wakes a node that is powered down, and its first node cleans the slot.
  state.goes_last = state.goes_last || state.must_load || !lease.reason.empty();
  state.lease.reset();
  state.node.clear();
}

std::size_t SlotAllocator::usable(const std::string &pool) const {
  const PoolState &pool_state = pools_.at(pool);
  std::size_t count =
      pool_state.states.size() - pool_state.ids.held_count() + pool_state.licenses_of_running;
  for (const Channel id : pool_state.unsettled) {
    if (!pool_state.ids.is_held(id) && pool_state.states[id - 1].is_out()) --count;
  }
  for (const auto &[job, ending] : ending_jobs_) {
    const JobSlots &job_slots = jobs_.at(job);
    if (job_slots.grant.pool != pool || ending != Ending::ready) continue;
    // Slurm takes an ending job's licences back unannounced, and may start another job at once.
    const auto would_serve = [&](const std::pair<std::string, Channel> &held) {
      return held.first == pool && !pool_state.states[held.second - 1].is_out();
    };
    const auto serving =
        static_cast<std::size_t>(std::ranges::count_if(job_slots.ids, would_serve));
    count += std::min(job_slots.grant.slots.size(), serving);
  }
  return count;
}

std::map<std::string, std::size_t> SlotAllocator::out_of_service() const {
  std::map<std::string, std::size_t> counts;
  for (const auto &[name, pool_state] : pools_) {
    for (const Channel id : pool_state.unsettled) {
      if (pool_state.states[id - 1].is_out_of_service()) ++counts[name];
    }
  }
  return counts;
}

Strings SlotAllocator::held_in(const std::string &pool) const {
  const PoolState &pool_state = pools_.at(pool);
  Strings held;
  for (Channel id = 1; id <= pool_state.states.size(); ++id) {
    if (pool_state.ids.is_held(id)) held.push_back(pool_state.states[id - 1].slot.name);
  }
  return held;
}

std::map<std::string, SlotLeases> SlotAllocator::leases_by_node() const {
  std::map<std::string, SlotLeases> leases;
  for (const auto &entry : pools_) {
    for (const Channel id : entry.second.unsettled) {
      const State &state = entry.second.states[id - 1];
      if (state.lease) leases[state.node].push_back(*state.lease);
    }
  }
  return leases;
}

}  // namespace sfpga
