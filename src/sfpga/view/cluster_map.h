// SPDX-License-Identifier: GPL-2.0-or-later
// Every unit and slot of the cluster with its state, as far as the caller may know it.
#pragma once

#include "records/job_record.h"
#include "sfpga/view/unit_state.h"
#include "slurm/api/cluster.h"

namespace sfpga::cli {

// All but `is_releasing` is empty for a job that the caller cannot see.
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
  Unavailability out = {};  // Empty while it is in service.
};

struct MappedUnit : Standing {
  std::string node;
  const Unit *unit = nullptr;
  const Board *board = nullptr;
  Strings types;
};

struct MappedSlot : Standing {
  const Pool *pool = nullptr;
  Slot slot;
};

// It points into the Config that it was made of.
struct ClusterMap {
  slurm::NodeStatuses nodes;  // With an empty one for each of fpga.yaml's that Slurm lacks.
  Strings agents;             // The chosen nodes that run sfpgad.
  std::vector<MappedUnit> units;
  std::vector<MappedSlot> slots;
  std::map<Channel, Strings> withheld_channels;  // Each with the nodes that may still have it up.
};

// With a host list, only those nodes and the pools that they reach. Warns of what it cannot show.
Result<ClusterMap> map_cluster(const Config &config, const std::string &host_list = "");

}  // namespace sfpga::cli
