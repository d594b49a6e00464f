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

  auto operator<=>(const JobRun &) const = default;  // NOLINT(modernize-use-nullptr): no pointer
};

// What slurmctld has yet to do about a job's start. sched/launch.h describes each state.
enum class LaunchState {
  started,
  script_in_doubt,
  script_lost,
  script_gone,
  requeuing,
  requeuing_after_fault,
  failing,
  ending,
};

inline bool is_requeuing(LaunchState state) {
  return state == LaunchState::requeuing || state == LaunchState::requeuing_after_fault;
}

struct Allocation {  // NOLINT(clang-analyzer-optin.performance.Padding): it is ordered by meaning.
  JobRun job;
  std::string type;  // Two types have a comma between. It is empty for a job that has no units.
  Channel channel = no_channel;
  std::map<std::string, Strings> units;  // The key is a node.
  Designs designs;  // There is none, one for all units, or one for each unit of a node.
  // This says why the job got nothing. No plugin can refuse Slurm's choice, so the nodes fail it.
  std::string error;
  std::map<std::string, std::string> layouts;  // These are the nodes' Layout::fingerprint().
  bool is_component = false;                   // The job is a component of a heterogeneous job.
  std::set<std::string> ready_nodes;
  unsigned client_wait_s = 0;  // salloc waits at most so long. It is 0 for any other client.
  std::int64_t client_held_until = 0;  // This is 0 unless salloc is waiting.
  bool is_self_loaded = false;         // The job has whole boards, and names no design.
  bool may_bring_designs = false;      // The job may load its user's own designs into regions.
  LaunchState launch = LaunchState::started;
  bool always_loads = false;  // A unit is loaded even if it has the design already.
  Network network;
  ChannelDevices channel_devices;
  // On each node that had other units for it, the job waits at most so long for a cleaning.
  std::map<std::string, unsigned> cleaning_wait_s;
  SlotGrant remote;
  std::int64_t waited_until = 0;  // The time limit has been extended by the wait until then.
  bool holds_warning = false;     // The warning of --signal is put off until the units are ready.
  bool has_bare_nodes = false;    // The job took what its nodes had, and some had no unit.

  // Each node must give these of its boards these shells.
  std::map<std::string, Fields> shells;
  // The rest is not stored. This is set until slurmctld has looked at a job that another has saved.
  bool is_just_unpacked = false;
  // Since these times the job has missed its batch script, and any word from those nodes.
  std::int64_t script_missed_since = 0;
  std::map<std::string, std::int64_t> node_missed_since;
  std::int64_t last_missed_at = 0;

  Strings units_on(const std::string &node) const {
    return units.contains(node) ? units.at(node) : Strings{};
  }
  Fields shells_on(const std::string &node) const {
    return shells.contains(node) ? shells.at(node) : Fields{};
  }
  // These nodes report when they are ready.
  Strings reporting_nodes() const { return remote.empty() ? keys_of(units) : remote.nodes; }
  std::size_t node_count() const { return remote.empty() ? units.size() : remote.nodes.size(); }
  bool has_several_nodes() const { return is_component || node_count() > 1; }
  // A job on one node without designs, slots or salloc reports only if it has waited or failed.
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
  Network network;  // This has no members if its record was damaged.
};

std::string encode_allocation(const Allocation &allocation);
Result<Allocation> decode_allocation(std::string_view text);

}  // namespace sfpga
