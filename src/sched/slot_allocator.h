// SPDX-License-Identifier: GPL-2.0-or-later
// Who has each slot of every pool, and which slots are clean.
//
// None of this is stored. After a restart the jobs tell what is held and the nodes what is being
// cleaned, and any other slot is cleaned when it is next given out.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "model/pool.h"
#include "records/node_extra.h"
#include "sched/channel_pool.h"

namespace sfpga {

struct NodeView {
  bool is_up = false;
  bool is_drained = false;
  PoolStatus status = {};
  bool is_off = false;  // Slurm has powered it down, so nothing runs there.
};

using NodeViews = std::function<NodeView(const std::string &node)>;

// Gives what the pool's watchers that are up have lost. Drained ones count only if all are drained.
Outages lost_in(const Pool &pool, const NodeViews &view);
// Finds the loss of the slot or of its board, or gives null.
const Outage *find_loss(const Outages &lost, const Slot &slot);

// The slots that an ended job or a cleaning may reach. Those with true count as out of service.
using WithheldSlots = std::map<std::string, bool>;

// How far the node that prepares a job's slots had come when the job ended.
enum class Ending { ready, failed, unknown };

class SlotAllocator {
 public:
  SlotAllocator() = default;
  explicit SlotAllocator(const Pools &pools);

  // These four are for what is found after a restart.
  void recall(const std::string &node, const SlotLeases &leases);
  void adopt(std::uint32_t job, const SlotGrant &grant);
  // `node` works on these slots, perhaps for a job or lease that Slurm lost. It is to clean them.
  void note_busy(const std::string &node, const Strings &slots);
  // Jobs that Slurm has forgotten may live on, so no present lease will prove its slot clean.
  void doubt_leases();

  // Gives a job on `nodes` all its slots or none, and none of the boards or slots in `avoided`.
  Result<SlotGrant> acquire(std::uint32_t job, const SlotRequest &request, const Strings &nodes,
                            const Strings &avoided = {});
  // Notes a failed load. If `must_load`, designs are tried in the slot before its next job. If not,
  // the design may be the cause, and the slot only goes last until a load works there.
  void note_failed_load(std::uint32_t job, const std::string &slot, bool must_load);
  void note_loaded(std::uint32_t job);
  // Tells whether the pool has enough other slots in service.
  bool can_do_without(const SlotRequest &request, const Strings &avoided) const;
  // Notes that a job is ending, though its processes may live on. It ignores a job without slots.
  void note_ending(std::uint32_t job, Ending ending);
  // Frees a job's slots, if any. Until reconcile() another job can take them, and clean them
  // itself.
  void release(std::uint32_t job, Ending ending, std::int64_t now);

  // From now on it is these slots that are neither cleaned nor given out.
  void withhold(WithheldSlots slots);

  // Reads what the nodes say, and has the slots cleaned that are left. Gives lines for the log.
  Strings reconcile(const NodeViews &view, std::int64_t now);
  // Tells whether the passing of time, or a node going down, would give reconcile() work to do.
  bool is_waiting() const { return is_waiting_; }

  // Gives how many of the pool's licences jobs may have in all, including those that they have now.
  std::size_t usable(const std::string &pool) const;
  // Counts the slots that are offline, cannot be cleaned or are long withheld, by their pools.
  std::map<std::string, std::size_t> out_of_service() const;
  std::map<std::string, SlotLeases> leases_by_node() const;
  bool has_slots(std::uint32_t job) const { return jobs_.contains(job); }
  // Gives the slots that jobs hold, including jobs that are ending.
  Strings held_in(const std::string &pool) const;

 private:
  struct State {
    Slot slot;
    bool is_clean = false;
    bool is_lost = false;
    std::string busy_at = {};
    std::string node = {};  // This node has the lease, or is to get it. It is empty if none is due.
    std::optional<SlotLease> lease = {};
    std::uint64_t doubted_lease = 0;  // A forgotten job may use the slot after this cleaning.

    bool must_load = false;
    bool goes_last = false;
    bool is_withheld = false;
    bool is_long_withheld = false;

    bool is_out() const { return is_lost || lease || !busy_at.empty() || is_withheld; }
    bool is_out_of_service() const {
      return is_lost || is_long_withheld || (lease && !lease->reason.empty());
    }
    bool is_at_rest() const { return !is_out() && node.empty() && !goes_last; }
    bool is_among(const Strings &names) const {
      return contains(names, slot.name) || contains(names, slot.board);
    }
  };

  struct PoolState {
    Pool pool;
    std::vector<State> states;
    ChannelPool ids;  // Each id is an index of `states`, plus one.
    // Every slot whose state is not is_at_rest() is listed, so nothing has to visit all of them.
    std::set<Channel> unsettled = {};
    std::size_t licenses_of_running = 0;  // Jobs that are not ending have so many.
  };

  struct JobSlots {
    SlotGrant grant;
    std::vector<std::pair<std::string, Channel>> ids = {};  // Each id has its pool's name.
  };

  // These two give states to change, and so list them as unsettled.
  static State &touch(PoolState &pool_state, Channel id);
  std::vector<State *> states_of(std::uint32_t job);
  void count_as_running(const SlotGrant &grant, bool is_running);
  void reconcile_pool(PoolState &pool_state, const NodeViews &view, std::int64_t now, Strings &log);
  void watch_ending_jobs(const NodeViews &view);
  void reconcile_lease(const Pool &pool, State &state, const NodeViews &view, std::int64_t now,
                       Strings &log);
  static void lease_to_busy_node(const Pool &pool, State &state, std::int64_t now);
  static void end_lease(const Pool &pool, State &state, const NodeView &node, std::int64_t now);
  static void pass_lease_on(const Pool &pool, State &state, SlotLease &lease, const NodeViews &view,
                            std::int64_t now);

  std::map<std::string, PoolState> pools_;
  std::map<std::uint32_t, JobSlots> jobs_;
  std::map<std::uint32_t, Ending> ending_jobs_;
  std::set<std::uint32_t> adopted_jobs_;  // reconcile() has yet to see these.
  WithheldSlots withheld_;
  bool is_waiting_ = false;
};

}  // namespace sfpga
