// SPDX-License-Identifier: GPL-2.0-or-later
// How slurmctld has a node clean a slot of a pool after its job.
//
// Any node of the pool could do that, and one that did it late would wipe the next job's design. So
// the node asks before it begins, and no job gets a slot while it has a lease. The first offer goes
// to the job's first node. Both sides write into that node's Extra: slurmctld a SlotLease
// (sched/slot_allocator.h), and sfpgad a LeaseReply (sfpgad/pool/pool_agent.h).
//
//   State    Written by  As                       What comes next
//   offered  slurmctld   a lease with a fresh     The node has 10 s to ask, plus as long as the
//                        `id`                     last job's load may still take.
//   asked    the node    `asks`, with a fresh     The node may begin for lease_start_s, by its own
//                        `token`                  clock. After that it asks anew.
//   granted  slurmctld   that token in `granted`  The lease lasts for lease_start_s, clean_timeout
//                                                 and 10 s, and longer if designs must be tried.
//   done     the node    `done`                   slurmctld drops the lease. The slot is clean.
//   failed   the node    `failed`, with a reason  The slot is out of service, and the lease runs
//                                                 out after the probe_interval.
//
// A node does not ask while a job still uses the slot there, and the lease does not run out while
// the node lists the slot as stuck. A lease that runs out, or whose node is powered down, is
// offered to the next watcher that is up, or else to the same node again. It gets a new id, so that
// no reply to the old one counts. If that node is down too, the lease is dropped, and the first
// node of the slot's next job cleans it. A slurmctld that restarts finds its leases in Extra.
// Those, and any during its roll call, leave the slot to be cleaned again for its next job.
// After a kill, a slot whose lease was granted is withheld until its node answers, and that lease
// does not run out; see slurm/slurmctld/given_up_jobs.h.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sfpga {

// A node may begin to clean only so long after it has asked.
inline constexpr unsigned lease_start_s = 30;

// slurmctld's part of a lease. Its times are by that host's clock.
struct SlotLease {
  std::string slot;
  std::uint64_t id = 0;
  std::uint64_t granted = 0;  // Only the request with this token may go ahead.
  std::int64_t until = 0;     // At this time the lease runs out.
  std::string reason = {};    // This says why the last try failed.
  std::int64_t since = 0;     // The first try failed at this time.
  bool must_load = false;     // A load has failed there, so the catalogue's designs are tried too.

  bool operator==(const SlotLease &) const = default;
};

using SlotLeases = std::vector<SlotLease>;

namespace lease_state {
inline const std::string asks = "asks";
inline const std::string done = "done";
inline const std::string failed = "failed";
}  // namespace lease_state

// The node's part of a lease.
struct LeaseReply {
  std::uint64_t lease = 0;
  std::uint64_t token = 0;
  std::string state;
  std::string reason = {};

  bool operator==(const LeaseReply &) const = default;
};

// Gives a random id or token. It is never 0, and does not repeat after a restart as a count would.
std::uint64_t fresh_number();

}  // namespace sfpga
