// SPDX-License-Identifier: GPL-2.0-or-later
// What `sfpga top` shows, and how it keeps that up to date.
#pragma once

#include "sfpga/view/waits.h"

namespace sfpga::cli {

// All that slurmctld has said.
struct Sighting {
  slurm::Known<slurm::NodeStatuses> nodes;
  slurm::Known<slurm::JobStatuses> jobs;
  Fences fences;
  bool are_jobs_hidden = false;
  unsigned turn = 0;

  static Result<Sighting> first();
  // Asks one question, as `squeue -i` does in each turn. Jobs and nodes take turns.
  Status advance();
};

// An empty list lets everything through.
struct Filter {
  NodeNames nodes;
  Strings users;
  Strings partitions;
};

// A unit or a slot. A pool stands in the place of its slots' node.
struct Row : Standing {
  std::string node;
  std::string name;
  std::optional<double> temperature = {};
  double temperature_limit = 0;
  std::optional<double> watts = {};
  std::size_t regions = 0;
  std::size_t used_regions = 0;
};

struct Waiter {
  std::uint32_t job = 0;
  std::string user;
  std::string request;
  std::string why;
};

struct Scene {
  std::vector<Row> rows;
  std::vector<Waiter> waiters;  // It has only the first of `waiting`.
  std::size_t waiting = 0;
  Strings warnings;
};

Scene scene_of(const Config &config, const Sighting &sighting, const Filter &filter,
               std::size_t most_waiters);

}  // namespace sfpga::cli
