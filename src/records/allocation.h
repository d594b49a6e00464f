// SPDX-License-Identifier: GPL-2.0-or-later
// What slurmctld gave a job. This is the switch plugin's job info and step info.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "model/design.h"
#include "model/network.h"
#include "model/pool.h"
#include "util/result.h"
#include "util/text.h"

namespace sfpga {

// One run of a job. A requeued job keeps its id, and starts at another time.
struct JobRun {
  std::uint32_t id = 0;
  std::int64_t started = 0;

  bool operator==(const JobRun &) const = default;
};

// This says what slurmctld has yet to do about a job's start. sched/launch.h has the transitions.
enum class LaunchState {
  started,
  script_in_doubt,
  script_lost,
  requeuing,
  requeuing_after_fault,
  failing,
  ending,
};

inline bool is_requeuing(LaunchState state) {
  return state == LaunchState::requeuing || state == LaunchState::requeuing_after_fault;
}

struct Allocation {
  JobRun job;
  std::string type;  // Or two, with a comma. Empty for a job that has no units.
  Channel channel = no_channel;
  std::map<std::string, Strings> units;  // By node.
  Designs designs;                       // None, one for all units, or one per unit of a node.
  // Why the job got nothing. Slurm lets no plugin refuse its choice of nodes, so the nodes fail the
  // job.
  std::string error;
  std::map<std::string, std::string> layouts;  // Each node's Layout::fingerprint() at the start.
  bool is_component = false;                   // Of a heterogeneous job.
  std::set<std::string> ready_nodes;
  unsigned client_wait_s = 0;          // How long salloc is held at most; 0 for any other client.
  std::int64_t client_held_until = 0;  // 0 unless it is being held.
  bool is_self_loaded = false;         // It has whole boards, and names no design.
  bool may_bring_designs = false;      // Into regions.
  LaunchState launch = LaunchState::started;
  bool always_loads = false;  // Also into a unit that holds its design.
  Network network;
  ChannelDevices channel_devices;
  // For each node that had other units for it: how long it waits there for a cleaning.
  std::map<std::string, unsigned> cleaning_wait_s;
  SlotGrant remote;
  std::int64_t waited_until =
      0;                        // Its time limit was moved by the wait for its hardware until then.
  bool holds_warning = false;   // That of --signal.
  bool has_bare_nodes = false;  // It took what its nodes had, and some had no unit.

  // This is not stored. It is set until this slurmctld has looked at a job that another has saved.
  bool is_just_unpacked = false;

  Strings units_on(const std::string &node) const {
    return units.contains(node) ? units.at(node) : Strings{};
  }
  // Those that report when they are ready.
  std::size_t node_count() const { return remote.empty() ? units.size() : remote.nodes.size(); }
  bool has_several_nodes() const { return is_component || node_count() > 1; }
  // A plain job on one node has nothing to tell, unless it had to wait or has failed.
  bool is_reported() const {
    return !designs.empty() || has_several_nodes() || client_wait_s > 0 || !remote.empty();
  }
  bool operator==(const Allocation &) const = default;
};

// One job's use of its channel.
struct Attachment {
  JobRun job;
  std::uint32_t uid = 0;
  Channel channel = no_channel;
  Network network;  // Without members if its record was damaged.
};

std::string encode_allocation(const Allocation &allocation);
Result<Allocation> decode_allocation(std::string_view text);

}  // namespace sfpga
