// SPDX-License-Identifier: GPL-2.0-or-later
// Who a job belongs to and where it may run, as far as that decides which FPGAs it gets.
#pragma once

#include <string>

#include "sched/hosts.h"
#include "slurm/compat/internals.h"
#include "slurm/slurmctld/config.h"
#include "slurm/slurmctld/gres/job_gres.h"

namespace sfpga::slurm {

// The caller holds slurmctld's node and partition locks, at least for reading.
struct JobConstraints {
  uid_t uid = 0;
  gid_t gid = 0;
  Strings partitions;
  std::string account;  // It is empty for the user's default.
  std::string constraint;
  std::string reservation;
  std::string required_nodes;
  std::string excluded_nodes;
  std::string pool;  // It is empty for a job without slots.
  std::size_t node_count = 1;
  std::size_t cpus = 1;
  bool kills_on_node_failure = true;
  const identity_t *identity = nullptr;  // The client sends it under auth/slurm.

  static JobConstraints of_submission(const job_desc_msg_t &desc);
  static JobConstraints of_job(const job_record_t &job);

  // Gives false if the update changes none of these constraints.
  bool apply(const job_desc_msg_t &update);

  // Gives every node that has FPGAs or reaches the job's pool, and those that the job requires.
  Hosts hosts(const Config &config, bool and_all_others = false) const;

  // A job that gives only its tasks may need more nodes than it names.
  std::size_t nodes_needed(const Hosts &hosts) const;

  // Calls ports_for_links() with the fewest nodes that the job can get.
  Result<unsigned> ports_for(const Config &config, const Requests &requests,
                             const std::string &spec) const;

  bool may_bring_designs(const ControllerConfig &config) const;
};

// Gives the GRES types of each plain node.
std::vector<TypeCounts> plain_types(const Config &config);

}  // namespace sfpga::slurm
