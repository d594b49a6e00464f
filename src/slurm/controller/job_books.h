// SPDX-License-Identifier: GPL-2.0-or-later
// slurmctld's record of what one job asked for and holds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/design.h"
#include "core/request.h"
#include "core/slot_request.h"
#include "slurm/client/options.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// Parsed by Slurm itself, so that no spelling can mean an FPGA to Slurm and not to us.
std::vector<GresItem> parse_gres(const char *tres);

// Whether a job, or a description of one, gets a channel for slots, or for other GRES than FPGAs.
bool wants_channel(const Config &config, const job_desc_msg_t &desc);
bool wants_channel(const Config &config, const job_record_t &job);

// The reverse of parse_gres(), with `fpga_type` for the FPGA item.
void write_gres(char *&tres, const std::vector<GresItem> &items, const std::string &fpga_type);

// Our notes on a job. They are in its SPANK environment, which Slurm saves and no update reaches,
// and each submission is cleared of them first.
// See asked_type().
inline const std::string asked_types_variable = "SFPGA_ASKED_TYPES";
// The type that it waited for, while it runs under another.
inline const std::string awaited_type_variable = "SFPGA_AWAITED_TYPE";
// See faults_met_by().
inline const std::string faults_met_variable = "SFPGA_FAULTS_MET";
// See refusals.h.
inline const std::string refused_by_variable = "SFPGA_REFUSED_BY";
// Its own --exclude, once we have added to that.
inline const std::string own_excludes_variable = "SFPGA_OWN_EXCLUDES";

// What the client put into a job's SPANK environment.
std::optional<std::string> spank_variable(char **environment, std::uint32_t size,
                                          const std::string &name);
// Nothing for `value` removes it.
void set_spank_variable(char **&environment, std::uint32_t &size, const std::string &name,
                        const std::optional<std::string> &value);
Result<Designs> designs_in(char **spank_environment, std::uint32_t size,
                           const std::string &variable = designs_variable);
// Those of a job that is starting, which may be one task of an array.
Result<Designs> designs_at_start(const job_record_t &job, const std::string &variable);
// Nothing also for a text that job_submit/fpga would have refused.
std::optional<SlotRequest> slot_request_in(char **spank_environment, std::uint32_t size);
inline std::optional<SlotRequest> slot_request_of(const job_record_t &job) {
  return slot_request_in(job.spank_job_env, job.spank_job_env_size);
}

inline bool is_sallocs(const job_record_t &job) {
  return job.batch_flag == 0 &&
         spank_variable(job.spank_job_env, job.spank_job_env_size, allocator_variable);
}

inline bool is_under_way(const job_record_t &job) {
  return IS_JOB_RUNNING((&job)) || IS_JOB_SUSPENDED((&job));
}
// The same, or still having its processes killed.
bool is_active(const job_record_t &job);

// The type that a job asked for, given the one that it waits for.
std::string asked_type(const job_record_t &job, const std::string &awaited);

// Earlier notes stay, since Slurm may yet refuse the update that this one is for.
void note_asked_type(char **&environment, std::uint32_t &size, const std::string &asked,
                     const std::string &awaited);

// The entries of one of a job's two lists.
std::vector<gres_job_state_t *> fpga_entries(list_t *gres_list);

// In the order of the job's per-node arrays.
std::vector<node_record_t *> nodes_of(const job_record_t &job);

// What these entries hold on the job's node at `offset`.
Bits bits_held(const std::vector<gres_job_state_t *> &entries, std::size_t offset);

bool takes_whole_nodes(const job_record_t &job);
bool asks_in_another_form(const job_record_t &job);
std::vector<GresItem> fpga_items(const job_record_t &job);

// The caller holds slurmctld's job write lock.
class JobBooks {
 public:
  // Nothing for a job without FPGAs.
  static std::optional<JobBooks> of(job_record_t &job);

  // Fails for a form that job_submit/fpga refuses, which a job from before it can have.
  Result<Request> request() const;

  // In the order of the job's per-node arrays, which `offset` below indexes.
  std::vector<node_record_t *> nodes() const { return nodes_of(job_); }

  Bits held(std::size_t offset) const { return bits_held(requested_, offset); }
  void hold(std::size_t offset, std::size_t bit_count, const Bits &bits);
  // Its steps ask for its units by the type that its script knows, or by none. restore_type()
  // undoes it.
  void run_as(const std::string &asked_type);

  // For a pending job.
  void await_type(const std::string &type);

  // So that --exclusive keeps its request, also if that is older than our first node.
  void make_explicit();

  // Updates what `scontrol show job -d` prints.
  void refresh_details();

  // Slurm replays a running job's request at a restart and at `scontrol update partition`, and
  // charges only records of the requested type. Without a type it charges all that overlap.
  void hide_type(const Config &config);
  // Needed before the job is scheduled again: an untyped request would crash slurmctld.
  void restore_type(const std::string &default_type);

 private:
  explicit JobBooks(job_record_t &job);

  job_record_t &job_;
  std::vector<gres_job_state_t *> requested_;
  std::vector<gres_job_state_t *> allocated_;
};

}  // namespace sfpga::slurm
