// SPDX-License-Identifier: GPL-2.0-or-later
// The state of every unit and slot as far as the caller may know it.
#pragma once

#include "model/layout.h"
#include "records/job_record.h"
#include "records/node_extra.h"
#include "sfpga/output.h"
#include "slurm/api/cluster.h"

namespace sfpga::cli {

namespace unit_state {
inline const std::string free = "free";
inline const std::string used = "used";
inline const std::string blocked = "blocked";
inline const std::string reserved = "reserved";
inline const std::string cleaning = "cleaning";
inline const std::string unhealthy = "unhealthy";
inline const std::string offline = "offline";
inline const Strings all{free, used, blocked, reserved, cleaning, unhealthy, offline};
}  // namespace unit_state

struct Unavailability {
  std::string state;  // It is unhealthy or offline, or blocked for a board with a region out.
  std::string reason;
  std::int64_t since = 0;
};

inline std::optional<Unavailability> unavailability(const NodeExtra &extra,
                                                    const std::string &unit) {
  if (const Outage *fault = find_outage(extra.local.faults, unit))
    return Unavailability{unit_state::unhealthy, fault->reason, fault->since};
  if (const Outage *drain = find_outage(extra.drains, unit))
    return Unavailability{unit_state::offline, drain->reason, drain->since};
  for (const Outage &outage : extra.outages()) {
    if (unit_is_within(outage.unit, unit))
      return Unavailability{unit_state::blocked, outage.unit + " is out of service", outage.since};
  }
  return std::nullopt;
}

// The job that holds a unit or slot. Only `is_releasing` is set if the caller cannot see the job.
struct Holder {
  std::uint32_t job = 0;
  std::string user = {};
  bool is_releasing = false;
  std::string design = {};
  Channel channel = no_channel;
};

struct Standing {
  std::string state = unit_state::free;
  std::optional<Holder> holder = {};
  Unavailability out = {};  // It is empty while the unit or slot is in service.
};

struct MappedUnit : Standing {
  std::string node;
  const Unit *unit = nullptr;
  const Board *board = nullptr;
  Strings types;
  std::string shell;  // This is the present one of a model's `shells`, as far as the node has said.
};

struct MappedSlot : Standing {
  const Pool *pool = nullptr;
  Slot slot;
};

// The map points into the Config that it was made from.
struct ClusterMap {
  slurm::NodeStatuses nodes;  // A node of fpga.yaml that Slurm lacks has an empty entry.
  Strings agents;             // The chosen nodes that run sfpgad.
  std::vector<MappedUnit> units;
  std::vector<MappedSlot> slots;
  std::map<Channel, Strings> withheld_channels;  // Each has the nodes that may still have it up.
  Strings warnings;                              // These say what the map cannot show.
};

using NodeNames = std::set<std::string>;

// An empty host list gives an empty set, which means all nodes. It may take in nodes without FPGAs.
Result<NodeNames> chosen_nodes(const Config &config, const std::string &host_list);

// Tells whether PrivateData keeps other users' jobs from the caller.
Result<bool> are_jobs_hidden();

// The map has the `chosen` nodes and their pools.
ClusterMap map_of(const Config &config, const NodeNames &chosen, slurm::NodeStatuses nodes,
                  const slurm::JobStatuses &jobs, bool are_jobs_hidden);

// Asks slurmctld for all that, and prints the warnings.
Result<ClusterMap> map_cluster(const Config &config, const std::string &host_list = "");

// Adds the keys that units and slots share.
void add_standing(const Standing &standing, Json &entry);

}  // namespace sfpga::cli
