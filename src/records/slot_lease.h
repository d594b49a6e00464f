// SPDX-License-Identifier: GPL-2.0-or-later
// How slurmctld has a node clean a slot of a pool after its job.
//
// Any node of the pool could do that, and one that did it late would wipe the next job's design. So
// the node asks before it begins, and slurmctld then gives the slot to nobody else until the node
// is done or the lease has run out. Both write into that node's Extra: slurmctld a SlotLease
// (sched/slot_allocator.h), and sfpgad a LeaseReply (sfpgad/pool/pool_agent.h).
//
//   State     Written by  As                              What comes next
//   offered   slurmctld   a lease with a fresh `id`       The node has 10 s to ask, or as long as
//   the
//                                                         last job's load may still take.
//   asked     the node    `asks`, with a fresh `token`    The node may begin for lease_start_s, by
//   its
//                                                         own clock. After that it asks anew.
//   granted   slurmctld   that token in `granted`         The lease lasts for lease_start_s, the
//                                                         clean_timeout and 10 s, and longer if
//                                                         designs must be tried.
//   done      the node    `done`                          slurmctld drops the lease. The slot is
//   clean. failed    the node    `failed`, with a reason         The slot is out of service, and
//   the lease
//                                                         runs out after the probe_interval.
//
// A lease that runs out is offered to the next watcher that is up, under a new id, so that no reply
// to the old one counts. If no watcher is up it is dropped, and the first node of the slot's next
// job cleans it. A slurmctld that restarts finds its leases in the nodes' Extra.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sfpga {

// How long after asking a node may still begin.
inline constexpr unsigned lease_start_s = 30;

// slurmctld's part. Its times are by that host's clock.
struct SlotLease {
  std::string slot;
  std::uint64_t id = 0;
  std::uint64_t granted = 0;  // The token of the one request that may go ahead.
  std::int64_t until = 0;     // Then it is given out anew.
  std::string reason = {};    // Why the last try failed.
  std::int64_t since = 0;     // Of the first failure.
  bool must_load = false;     // A load has failed there, so the catalogue's designs are tried too.

  bool operator==(const SlotLease &) const = default;
};

using SlotLeases = std::vector<SlotLease>;

namespace lease_state {
inline const std::string asks = "asks";
inline const std::string done = "done";
inline const std::string failed = "failed";
}  // namespace lease_state

// The node's part.
struct LeaseReply {
  std::uint64_t lease = 0;
  std::uint64_t token = 0;
  std::string state;
  std::string reason = {};

  bool operator==(const LeaseReply &) const = default;
};

// For an id or a token: never 0, and never the same again, also after a restart.
std::uint64_t fresh_number();

}  // namespace sfpga
