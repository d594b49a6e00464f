// SPDX-License-Identifier: GPL-2.0-or-later
// How slurmctld has a node clean a slot. Both write into that node's Extra.
//
// Any node of a pool could do it, and one that did it late would wipe the next job's design. So the
// node asks before it begins, and slurmctld then gives the slot to nobody else until the node is
// done or its time is up.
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
