// SPDX-License-Identifier: GPL-2.0-or-later
// slurmctld's record of what one job asked for and holds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/design.h"
#include "core/request.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// Parsed by Slurm itself, so that no spelling can mean an FPGA to Slurm and not to us.
std::vector<GresItem> parse_gres(const char *tres);

// What the client put into a job's SPANK environment.
std::optional<std::string> spank_variable(char **environment, std::uint32_t size,
                                          const std::string &name);
Result<Designs> designs_in(char **spank_environment, std::uint32_t size);

// Running, suspended, or still having its processes killed.
bool is_active(const job_record_t &job);

// The caller holds slurmctld's job write lock.
class JobBooks {
 public:
  // Nothing for a job without FPGAs.
  static std::optional<JobBooks> of(job_record_t &job);

  // Fails for a form that job_submit/fpga refuses, which a job from before it can have.
  Result<Request> request() const;

  // In the order of the job's per-node arrays, which `offset` below indexes.
  std::vector<node_record_t *> nodes() const;
  Bits held(std::size_t offset) const;
  void hold(std::size_t offset, std::size_t bit_count, const Bits &bits);
  // Updates what `scontrol show job -d` prints.
  void refresh_details();

  // Slurm replays a running job's request at a restart and at `scontrol update partition`, and
  // charges only records of the requested type. Without a type it charges all that overlap.
  void hide_type();
  // Needed before the job is scheduled again: an untyped request would crash slurmctld.
  void restore_type(const std::string &default_type);

 private:
  explicit JobBooks(job_record_t &job);

  job_record_t &job_;
  std::vector<gres_job_state_t *> requested_;
  std::vector<gres_job_state_t *> allocated_;
};

}  // namespace sfpga::slurm
