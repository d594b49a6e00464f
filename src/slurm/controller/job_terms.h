// SPDX-License-Identifier: GPL-2.0-or-later
// Who a job belongs to and where it may run, as far as that decides which FPGAs it gets.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/steering.h"
#include "slurm/compat/internals.h"
#include "slurm/controller/job_books.h"
#include "slurm/controller/site.h"

namespace sfpga::slurm {

// The caller holds slurmctld's node and partition locks, at least for reading.
struct JobTerms {
  uid_t uid = 0;
  gid_t gid = 0;
  Strings partitions;
  std::string account;  // Empty for the user's default.
  std::string constraint;
  std::string reservation;
  std::string required_nodes;
  std::string excluded_nodes;  // By the user.
  std::string pool;            // Of its slots, or empty.
  std::size_t node_count = 1;
  std::size_t cpus = 1;
  bool kills_on_node_failure = true;
  const identity_t *identity = nullptr;  // As the client has sent it, under auth/slurm.

  static JobTerms of_submission(const job_desc_msg_t &desc);
  static JobTerms of_job(const job_record_t &job);

  // False if the update changes none of them.
  bool apply(const job_desc_msg_t &update);

  // Every node that has FPGAs or reaches its pool, and those that the job requires.
  Hosts hosts(const Config &config) const;

  // What Slurm is to exclude: these, the user's own, and all that do not reach its pool.
  std::string all_excluded(const Config &config, Strings steered_from) const;

  // A job that gives only its tasks may need more nodes than it names.
  std::size_t nodes_needed(const Hosts &hosts) const;

  // See ports_for_links(). It goes by the fewest nodes that the job can get.
  Result<unsigned> ports_for(const Config &config, const Request &request,
                             const std::string &spec) const;

  bool may_bring_designs(const Site &site) const;
};

// The spec of its --fpga-links, or empty.
std::string links_of(const job_record_t &job);

// The types of each plain node.
std::vector<TypeCounts> plain_types(const Config &config);

// For a pending job, after fpga.yaml may have changed.
void steer_afresh(const Config &config, job_record_t &job, JobBooks &books);
// The same for those that ask for slots and no units, in one pass over the jobs. Listing the nodes
// beyond a pool is slow on a large cluster, so a job takes the list of an earlier one that is
// alike.
class PoolSteering {
 public:
  explicit PoolSteering(const Config &config) : config_(config) {}
  void steer(job_record_t &job);

 private:
  const Config &config_;
  std::map<std::pair<std::string, std::string>, const job_details_t *> steered_;
};

// Adds a node to those that a job is kept from. The two above undo that.
void exclude_too(job_record_t &job, const std::string &node);

// For a job with slots that is about to be requeued: also keeps it from a node that has failed it,
// if enough others are left. The two above undo that.
void steer_away(const Config &config, job_record_t &job, const std::string &node);

}  // namespace sfpga::slurm
