// SPDX-License-Identifier: GPL-2.0-or-later
// Questions to a running slurmctld, and to slurmdbd.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "records/job_record.h"
#include "records/node_extra.h"
#include "slurm_text/slurm_settings.h"
#include "util/file.h"

namespace sfpga::slurm {

struct NodeStatus {
  std::string gres;
  std::string gres_used;
  bool takes_jobs = false;
  bool is_up = false;
  bool is_drained = false;
  bool is_completing = false;  // Some job has not left the node yet.
  bool is_dynamic = false;     // The node is in no configuration file.
  std::string reason;
  std::int64_t reason_time = 0;
  Strings features;
  NodeExtra extra;

  struct Sensors {
    std::optional<double> celsius;
    std::optional<double> watts;
  };
  // A node that is down has none, since its readings are out of date.
  Sensors sensors_of(const std::string &board) const;
};

using NodeStatuses = std::map<std::string, NodeStatus>;

enum class JobPhase { pending, holding, releasing, finished };

// What a pending job asks of its nodes, and why Slurm says it waits.
struct JobRequest {
  std::string required_nodes;  // These two are host lists.
  std::string excluded_nodes;
  std::string constraint;
  std::size_t node_count = 1;
  std::string reason;        // It reads as squeue shows it.
  bool is_eligible = false;  // Nothing but resources, or other jobs, are in its way.
  std::size_t task_count = 1;
  std::string reservation;
  std::int64_t time_limit_s = 0;
};

struct JobStatus {
  std::uint32_t id = 0;
  std::string user;
  JobPhase phase = JobPhase::pending;
  Strings partitions;
  std::int64_t started = 0;
  std::int64_t ended = 0;  // It is 0 until then.
  std::string gres;        // This is the request per node.
  std::string tres_per_task;
  std::string licenses;
  std::string admin_comment;
  JobRequest asked;
  std::uint32_t leader = 0;  // It is the first component of a heterogeneous job, or else 0.
  std::size_t component = 0;
  std::string array_tasks;  // It has the job's task, or all of a pending record, as for --array.
};

using JobStatuses = std::vector<JobStatus>;

struct Partition {
  std::string nodes;  // This is a host list.
  bool is_up = false;
};

struct Reservation {
  std::string name;
  std::string nodes;  // This is a host list.
  std::int64_t from = 0;
  std::int64_t until = 0;
  bool has_whole_nodes = false;
  bool confines = false;  // Its jobs run only on what it has.
  bool attracts = false;  // A job that does not name it may still run in it.
};

// What slurmctld has said, and when.
template <typename T>
struct Known {
  T value;
  std::int64_t time = 0;
};

struct ClusterSettings {
  SlurmSettings settings;
  CgroupSettings cgroup;  // Only a running slurmctld tells these.
  std::string plugin_dirs;
  Path slurm_conf;
  std::string plugstack_file;  // It is empty for Slurm's default.
  bool hides_jobs = false;
  std::string cluster;
  std::string version;
};

// Initialises Slurm's library. The functions below do that themselves.
void initialise();

Result<NodeStatuses> load_nodes();
// Gives only the jobs that have an AdminComment, or wait with a request for some GRES or licence.
Result<JobStatuses> load_jobs();
// These two cost slurmctld next to nothing if there has been no change.
Status refresh(Known<NodeStatuses> &nodes);
Status refresh(Known<JobStatuses> &jobs);
Result<JobStatus> load_job(std::uint32_t id);
// Also gives the other tasks of the array, or components of the heterogeneous job, with this id.
Result<std::vector<JobStatus>> load_job_family(std::uint32_t id);
Result<std::map<std::string, Partition>> load_partitions();
Result<std::vector<Reservation>> load_reservations();
// Gives how many of each licence a job could have now.
Result<std::map<std::string, std::size_t>> load_free_licenses();
Result<ClusterSettings> load_settings();
// Reads this host's slurm.conf, for which slurmctld need not run.
ClusterSettings local_settings();

std::string user_name(uid_t uid);
// Takes a name or a number.
Result<uid_t> uid_of(const std::string &user);

// The rest are for questions to slurmdbd. See accounts.cc.
struct AccountsQuery {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::vector<uid_t> users = {};  // An empty list of users or of accounts means all.
  Strings accounts = {};
  std::string node = {};  // If it is set, only the runs on that node are meant.
};

struct PastRun {
  JobRun job;
  std::int64_t ended = 0;  // It is 0 while the job runs.
  std::string user;
  std::string account;
  std::string admin_comment;  // slurmdbd has it only once the run has ended.
  std::string nodes;          // This is a host list.
  std::uint64_t fpgas = 0;    // Slurm has counted so many on all of them.
};

// Calls `take` for each run in the period, as far as PrivateData lets the caller see it.
Status for_each_run(const AccountsQuery &query, const std::function<void(const PastRun &)> &take);

struct NodeOutage {
  std::string node;
  std::int64_t from = 0;
  std::int64_t until = 0;  // It is 0 while the outage lasts.
};

// Gives the times in the period at which nodes were down or drained.
Result<std::vector<NodeOutage>> load_node_outages(const AccountsQuery &query);

// Takes any time that sacct's --starttime takes.
Result<std::int64_t> parse_time(const std::string &text);

}  // namespace sfpga::slurm
