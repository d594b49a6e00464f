// SPDX-License-Identifier: GPL-2.0-or-later
// Which of a node's units are out of service, and how its boards do. It is kept in the node's
// Extra, which Slurm saves and everyone can read, so it names no user and no file. doc/formats.md
// specifies it.
//
// Slurm can only replace the whole of Extra, so a write can carry an old copy of what others have
// written. A node's writers therefore take turns, and slurmctld is the referee: it takes from each
// write only what is that writer's to say, by take_write(), and puts the result back.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/network.h"
#include "records/slot_lease.h"
#include "util/result.h"
#include "util/text.h"

namespace sfpga {

// What a node's sfpgad has measured and counted. It goes into the node's Extra, so that
// `sfpga metrics` needs neither root nor a login there.

struct BoardReadings {
  // As of the last probe. Whole numbers of thousandths, since our formats have no fractions.
  std::optional<std::int64_t> temperature_mc = {};
  std::optional<std::int64_t> power_mw = {};
  // Since sfpgad started.
  std::uint64_t loads = 0;
  std::uint64_t skipped_loads = 0;
  std::uint64_t failed_loads = 0;
  std::uint64_t load_ms = 0;  // Of those that failed too.
  std::uint64_t failed_cleanings = 0;
  std::uint64_t faults = 0;

  bool operator==(const BoardReadings &) const = default;
};

using ReadingsByBoard = std::map<std::string, BoardReadings>;

struct Readings {
  std::int64_t time = 0;  // 0 while there are none.
  ReadingsByBoard boards = {};
  ReadingsByBoard pool_boards = {};  // What this node has seen of them, and done to them.

  bool operator==(const Readings &) const = default;
};

struct Outage {
  std::string unit;
  std::string reason;
  std::int64_t since = 0;
  unsigned tries = 0;           // For a fault: how often it was resumed in vain.
  bool is_retry_asked = false;  // For a fault: by `sfpga resume`, until its node has seen this.

  bool operator==(const Outage &) const = default;
};

using Outages = std::vector<Outage>;

// What sfpgad says.
struct LocalStatus {
  Outages faults;
  Strings cleaning;  // Only those units whose cleaning takes a while.
  // Those whose job has ended, and that may still be up here. No other job gets them.
  std::set<Channel> channels = {};
  Strings working = {};  // The boards that have been at one load, reset or action for a while.

  bool operator==(const LocalStatus &) const = default;
};

// What sfpgad says of the pools that its node reaches.
struct PoolStatus {
  Outages lost;  // Boards and slots, once their grace is over.
  std::vector<LeaseReply> replies;
  // The slots that it works on, or has just prepared. A slurmctld that was killed may not know.
  Strings busy = {};
  // Changes every so often while something is lost, to show that the probes go on.
  std::uint64_t beat = 0;
  // The slots that a process of an ended job may still use here, since it does not die.
  Strings stuck = {};

  bool operator==(const PoolStatus &) const = default;
};

// What an administrator asks of slurmctld.
struct DrainOrder {
  Strings units;
  std::string reason;  // To drain them. Without one they are resumed, with their regions.

  bool operator==(const DrainOrder &) const = default;
};

// A unit that a reservation of Slurm's keeps for its jobs.
struct ReservedUnit {
  std::string unit;
  std::int64_t from = 0;
  std::int64_t until = 0;

  bool operator==(const ReservedUnit &) const = default;
};

struct NodeExtra {
  LocalStatus local;
  Outages drains;
  std::optional<DrainOrder> order;
  PoolStatus pools = {};
  SlotLeases leases = {};
  // From slurmctld to a pool's first node, while PrivateData hides the jobs that have these.
  Strings held_slots = {};
  Readings readings = {};
  // Set in a node's write until slurmctld has taken it: the channels that the node has taken down.
  std::optional<std::set<Channel>> freed = {};
  std::vector<ReservedUnit> reserved = {};  // From slurmctld.

  // Faults first.
  Outages outages() const;
  bool operator==(const NodeExtra &) const = default;
};

struct NodeStatus {
  NodeExtra extra;
  bool is_down = false;  // So Slurm has given up its jobs.
};

// As it is published: on one line, and cut to a length.
std::string as_reason(std::string_view text);

// The first that keeps `unit` itself out of service: its own, or its board's.
const Outage *find_outage(const Outages &outages, const std::string &unit);

std::string with_extra(std::string_view text, const NodeExtra &extra);
// Nothing if `extra` lacks our key.
Result<std::optional<NodeExtra>> parse_extra(std::string_view text);

// What holds after a write. Drains change by orders alone, chores and reservations by slurmctld,
// and the rest by the node. A channel stays withheld until the node names it as freed.
NodeExtra take_write(NodeExtra known, const NodeExtra &written, std::int64_t now);

}  // namespace sfpga
