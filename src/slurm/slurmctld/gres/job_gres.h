// SPDX-License-Identifier: GPL-2.0-or-later
// slurmctld's record of what one job asked for and holds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sched/request.h"
#include "slurm/slurmctld/gres/gres_entries.h"
#include "slurm/slurmctld/jobs/job_notes.h"

namespace sfpga::slurm {

// Slurm itself parses the text, so that no spelling can mean an FPGA to Slurm and not to us.
std::vector<GresItem> parse_gres(const char *tres);
std::vector<GresItem> parse_gres(const char *per_node, const char *per_task);
// Replaces the FPGAs in the one field that the requests are for.
void write_requests(char *&per_node, char *&per_task, const Requests &requests);

// These tell whether a job gets a channel for its slots, or for other GRES than FPGAs.
bool wants_channel(const Config &config, const job_desc_msg_t &desc);
bool wants_channel(const Config &config, const job_record_t &job);

inline bool is_under_way(const job_record_t &job) {
  return IS_JOB_RUNNING((&job)) || IS_JOB_SUSPENDED((&job));
}
// Tells whether the job is under way, or still has its processes killed.
bool is_active(const job_record_t &job);

bool takes_whole_nodes(const job_record_t &job);
// Tells whether the job runs with all the FPGAs that its nodes had, as an --exclusive one can.
inline bool has_taken_all(const job_record_t &job) {
  return note_of(job, &JobNotes::own_gres).has_value();
}
// Tells whether the job asks for FPGAs per job or per socket.
bool asks_in_another_form(const job_record_t &job);
std::vector<GresItem> fpga_items(const job_record_t &job);

// The caller holds slurmctld's job write lock.
class JobGres {
 public:
  // Gives nothing for a job without FPGAs.
  static std::optional<JobGres> of(job_record_t &job);

  // Fails for a form that job_submit/fpga refuses, which a job that is older than that can have.
  Result<Requests> requests() const;

  // Each `offset` below is an index into these nodes.
  std::vector<node_record_t *> nodes() const { return nodes_of(job_); }

  Bits allocated(std::size_t offset) const { return allocated_bits(requested_, offset); }
  // These three are for a starting job, whose types are not hidden yet.
  std::size_t count_allocated(std::size_t offset, const std::string &type) const;
  void set_allocated(std::size_t offset, std::size_t bit_count, const std::string &type,
                     const Bits &bits);
  void clear_allocated(std::size_t offset, std::size_t bit_count);
  // Drops the job's type, for plain nodes whose FPGAs have none. restore_type() undoes that.
  void run_without_type();

  // Changes the type of a pending job that asks for one type.
  void await_type(const std::string &type);

  // Makes an --exclusive job keep its request, also if that is older than our first node.
  void make_explicit();

  // Updates what `scontrol show job -d` prints.
  void refresh_details();

  // Slurm replays a running job's request at a restart and at `scontrol update partition`, and
  // charges only records of the requested type. Without a type it charges all that overlap.
  void hide_type(const Config &config);
  // Must be called before the job is scheduled again: an untyped request would crash slurmctld.
  void restore_type(const std::string &default_type);

 private:
  explicit JobGres(job_record_t &job);

  job_record_t &job_;
  std::vector<gres_job_state_t *> requested_;
  std::vector<gres_job_state_t *> allocated_;
};

}  // namespace sfpga::slurm
