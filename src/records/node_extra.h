// SPDX-License-Identifier: GPL-2.0-or-later
// Our key in a node's Extra: the one way by which a node and slurmctld tell each other about units,
// channels and slots. Slurm saves it and everyone can read it, so it names no user and no file.
//
// Who writes what:
//
//   Member                       Writer            Meaning
//   local, pools, readings       sfpgad            The node's present state. Each write replaces
//   it. local.faults, .channels,     the epilog, the   They only add, while sfpgad is away or too
//   late.
//     pools.stuck                extern step and   sfpgad takes back what is over.
//                                `sfpga health`
//   order                        `sfpga drain`     It is carried out once, and removed.
//   drains, leases, held_slots,  slurmctld         It also withholds the channels of a node that is
//     reserved                                     down, and drops the losses of a silent watcher.
//
// Slurm can only replace the whole text, so any write can carry an old copy of the rest. The
// writers on a node therefore take turns by one lock (slurm/api/node_rpc.h), and in sfpgad there is
// only one (sfpgad/extra_writer.h). slurmctld is the referee. The text is in one of three states:
//
//   settled   It is as slurmctld left it.
//   written   A node has written, and marked that with `freed`.
//   ordered   An administrator has added an `order`.
//
// slurmctld looks four times a second. By take_write() it takes from a text only what is that
// writer's to say, and puts back the settled result.
//
// What a failure causes:
// - A write from another host can undo a node's before slurmctld has seen it. A write that takes
//   something out of service is therefore repeated until it is settled, and fails after 5 s.
//   sfpgad mends any other at its next look, which is between 0.2 s and 5 minutes later.
// - While slurmctld is away, sfpgad tries again at least every 10 s, and an epilog each second for
//   30 minutes. Nothing is given out meanwhile, since only slurmctld does that.
// - If the site overwrites our key, slurmctld puts it back from memory.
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

// This is a node's record in slurmctld, as far as a node needs it.
struct NodeRecord {
  NodeExtra extra;        // It is empty also if our key is damaged, which the next write mends.
  bool is_down = false;   // Slurm has given up the jobs of such a node.
  std::string text = {};  // This is the whole of Extra.
};

// This is all that sfpgad says in one write. What it leaves out stays as it is.
struct ExtraUpdate {
  std::optional<LocalStatus> local;
  // One of these that is withheld stays so, since Slurm has given up a job that still lives.
  std::set<Channel> channels_in_use;
  std::optional<PoolStatus> pools;
  Readings readings;
};
void apply_update(const ExtraUpdate &update, NodeExtra &extra);

// For a writer that stands in for sfpgad, this adds the faults, channels and stuck slots of `more`.
void add_withheld(const NodeExtra &more, NodeExtra &extra);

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
