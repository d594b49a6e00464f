// SPDX-License-Identifier: GPL-2.0-or-later
// What a pending job waits for.
#pragma once

#include "sched/request.h"
#include "sfpga/view/cluster_map.h"

namespace sfpga::cli {

struct Wait {
  std::string subject;  // One of board, regions, channel, slots and administrator.
  std::string text;     // The words that follow "It waits for".
};

// What keeps jobs off nodes and units. PrivateData can hide each, and it then rules nothing out.
struct Fences {
  std::optional<std::map<std::string, slurm::Partition>> partitions;
  std::vector<slurm::Reservation> reservations;

  void load_partitions();
  void load_reservations();
};

NodeNames hosts_in(const std::string &host_list);

// Gives none for a job that does not wait for units. `map` must have all nodes.
std::vector<Wait> waits_for_units(const Config &config, const ClusterMap &map, const Fences &fences,
                                  const slurm::JobStatus &job);

// Takes a job, or all components of a heterogeneous one. Gives none unless it waits for FPGAs.
Result<std::vector<Wait>> waits_of(const Path &config_file, const slurm::JobStatuses &components);

std::optional<SlotRequest> slots_asked_by(const slurm::JobStatus &job);
Requests units_asked_by(const slurm::JobStatus &job);

inline bool asks_for_fpgas(const slurm::JobStatus &job) {
  return !units_asked_by(job).empty() || slots_asked_by(job);
}

}  // namespace sfpga::cli
