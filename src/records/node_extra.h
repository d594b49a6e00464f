// SPDX-License-Identifier: GPL-2.0-or-later
// Our key in a node's Extra, by which a node and slurmctld tell each other about units, channels
// and slots. Slurm saves it and everyone can read it, so it must name no job's user or file.
//
// Who writes what:
//
//   Member            Writer                 Meaning
//   local, pools,     sfpgad                 They are the node's present state. Each write
//     readings                               replaces them.
//   local.faults      the extern step and    These writers only add, while sfpgad is away or too
//                     `sfpga health`         late. sfpgad later takes back what is over.
//   local.channels,   the epilog             It only adds, too.
//     pools.stuck
//   order             `sfpga drain` and      slurmctld carries it out once, and removes it.
//                     `sfpga resume`
//   drains, leases,   slurmctld              Drains follow orders. slurmctld gives one itself for
//     held_slots,                            a unit that refuses a design which others load.
//     held_units,
//     reserved, given_up                     A job's slots leave `given_up` once `pools.cut_off`
//                                            names the job, or by an order.
//   past_orders       slurmctld              It lists the orders that it has carried out, until
//   noted             sfpgad                 sfpgad says which it has put into the history.
//
// slurmctld also amends what a node has said. It withholds a job's channel for a node that is down
// or silent, drops the losses of a silent watcher and the faults of a cloud node that is powered
// down, and marks the faults that an order asks to retry.
//
// Slurm can only replace the whole text, so any write can carry an old copy of the rest. A node's
// own writers therefore take turns by one lock (slurm/api/node_rpc.h), and in sfpgad there is only
// one (sfpgad/extra_writer.h). slurmctld is the referee. The text is in one of three states:
//
//   settled   It is as slurmctld left it.
//   written   A node has written, and marked that with `freed`.
//   ordered   An administrator has added an `order`. A node may write on top of that.
//
// slurmctld looks four times a second. By take_write() it takes from a text only what is that
// writer's to say, and puts back the settled result.
//
// What a failure causes:
// - A write from another host can undo a node's before slurmctld has seen it. A write that takes
//   something out of service is therefore repeated until it is settled, and fails after 5 s.
//   sfpgad mends any other at its next look, which is between 0.2 s and 5 minutes later.
// - A node's write can undo an order, so `sfpga` sends that again until it has been carried out.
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
#include "records/job_record.h"
#include "records/slot_lease.h"
#include "util/result.h"
#include "util/text.h"

namespace sfpga {

// What a node's sfpgad has measured and counted of one board. It goes into the node's Extra, so
// that `sfpga metrics` needs neither root nor a login there.

struct BoardReadings {
  // The last probe read these. They are in thousandths, since our formats have no fractions.
  std::optional<std::int64_t> temperature_mc = {};
  std::optional<std::int64_t> power_mw = {};
  // These count from the start of sfpgad.
  std::uint64_t loads = 0;
  std::uint64_t skipped_loads = 0;
  std::uint64_t failed_loads = 0;
  std::uint64_t load_ms = 0;  // This includes the loads that failed.
  std::uint64_t failed_cleanings = 0;
  std::uint64_t faults = 0;
  std::uint64_t energy_j = 0;

  bool operator==(const BoardReadings &) const = default;
};

using ReadingsByBoard = std::map<std::string, BoardReadings>;

struct Readings {
  std::int64_t time = 0;  // This is 0 while there are no readings.
  ReadingsByBoard boards = {};
  ReadingsByBoard pool_boards = {};  // These have only what this node has seen and done.
  std::vector<EndedJob> ended = {};  // sfpgad drops each some time after slurmctld has taken it.

  bool operator==(const Readings &) const = default;
};

struct Outage {
  std::string unit;
  std::string reason;
  std::int64_t since = 0;
  unsigned tries = 0;           // A fault has been resumed in vain so often.
  bool is_retry_asked = false;  // `sfpga resume` sets this on a fault, until its node has seen it.

  bool operator==(const Outage &) const = default;
};

using Outages = std::vector<Outage>;

// What sfpgad says of its node's own boards and channels.
struct LocalStatus {
  Outages faults;
  Strings cleaning;  // A unit is listed only if its cleaning takes a while.
  // The jobs of these channels have ended, and they may still be up here. No other job gets them.
  std::set<Channel> channels = {};
  Strings working = {};  // These boards have been at one load, reset or action for a while.
  Fields shells = {};    // Each board that has a choice of shells has this one now.

  bool operator==(const LocalStatus &) const = default;
};

// What sfpgad says of the pools that its node reaches.
struct PoolStatus {
  Outages lost;  // Boards and slots are listed once their grace is over.
  std::vector<LeaseReply> replies;
  // sfpgad works on these slots, or has just prepared them. A killed slurmctld may not know that.
  Strings busy = {};
  // This changes every 10 s while something is lost, to show that the probes go on.
  std::uint64_t beat = 0;
  // A process of an ended job does not die, and may still use these slots here.
  Strings stuck = {};
  std::vector<JobRun> cut_off = {};  // These jobs of `given_up` have no slot here any more.

  bool operator==(const PoolStatus &) const = default;
};

// What an administrator asks of slurmctld.
struct DrainOrder {
  Strings units;
  std::string reason;  // With a reason they are drained. Without, they and their regions resume.
  std::string by = {};
  std::int64_t time_ms = 0;  // slurmctld sets this as it carries the order out. No two are equal.
  bool frees_slots = false;  // The node is off, so no job that was given up reaches a slot from it.

  bool operator==(const DrainOrder &) const = default;
};

// A job or a cleaning that may live on at a node; see slurm/slurmctld/given_up_jobs.h.
struct GivenUpJob {
  JobRun job;
  Strings slots = {};  // These are withheld for it.
  std::int64_t since = 0;

  // An sfpgad that has lately had a job with slots looks at least every ten seconds.
  bool is_overdue(std::int64_t now) const { return now >= since + 20; }
  bool operator==(const GivenUpJob &) const = default;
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
  // slurmctld tells these to a pool's first node, while PrivateData hides the jobs that have them.
  Strings held_slots = {};
  Readings readings = {};
  // A node's write has this until slurmctld has taken it. It lists the channels taken down.
  std::optional<std::set<Channel>> freed = {};
  std::vector<ReservedUnit> reserved = {};
  std::vector<GivenUpJob> given_up = {};
  // Under PrivateData=jobs, slurmctld lists these for a node whose GresUsed Slurm may cut short.
  Strings held_units = {};
  std::vector<DrainOrder> past_orders = {};
  std::int64_t noted = 0;  // A node's write has this until slurmctld has taken it.

  // Gives the faults, and then the drains.
  Outages outages() const;
  bool operator==(const NodeExtra &) const = default;
};

// A node's record in slurmctld, as far as the node needs it.
struct NodeRecord {
  NodeExtra extra;        // It is empty also if our key is damaged, which the next write mends.
  bool is_down = false;   // Slurm has given up the jobs of such a node.
  std::string text = {};  // This is the whole of Extra.
};

// All that sfpgad says in one write. Without `local` or `pools`, that part stays as it is.
struct ExtraUpdate {
  std::optional<LocalStatus> local;
  // A withheld channel among these stays so, since Slurm has given up a job that still lives.
  std::set<Channel> channels_in_use;
  std::optional<PoolStatus> pools;
  Readings readings;
  std::int64_t noted = 0;  // The past orders up to this time are in the node's history.
};
void apply_update(const ExtraUpdate &update, NodeExtra &extra);

// Adds the faults, channels and stuck slots of `more`, for a writer other than sfpgad.
void add_withheld(const NodeExtra &more, NodeExtra &extra);

// Gives a reason as it is published: on one line, and cut to a length.
std::string as_reason(std::string_view text);

// Finds the first outage that keeps `unit` itself out of service: its own, or its board's.
const Outage *find_outage(const Outages &outages, const std::string &unit);

std::string with_extra(std::string_view text, const NodeExtra &extra);
// Gives nothing if `text` lacks our key.
Result<std::optional<NodeExtra>> parse_extra(std::string_view text);

// Gives the settled state after a write. Drains change by orders alone, leases and reservations by
// slurmctld, and the rest by the node. A channel stays withheld until the node has freed it.
NodeExtra take_write(NodeExtra known, const NodeExtra &written, std::int64_t now_ms);

}  // namespace sfpga
