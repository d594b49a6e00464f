// SPDX-License-Identifier: GPL-2.0-or-later
// Tells cons_tres what it cannot count: which nodes and units will do for a job or a reservation.
#pragma once

#include "sched/demand.h"
#include "slurm/slurmctld/gres/demands.h"
#include "slurm/slurmctld/gres/history.h"
#include "slurm/slurmctld/gres/placing.h"
#include "slurm/slurmctld/jobs/board_waiters.h"
#include "slurm/slurmctld/node_extra_cache.h"
#include "slurm/slurmctld/select/job_test.h"
#include "slurm/slurmctld/select/occupancy.h"
#include "slurm/slurmctld/select/reserved_units.h"

namespace sfpga::slurm {

// Tells whether cons_tres alone can test the job.
bool needs_no_fpgas(const Config &config, const JobTest &test);

// A Selector serves one configuration. slurmctld's locks let only one test run at a time.
class Selector {
 public:
  Selector(std::shared_ptr<const ControllerConfig> config, NodeExtraCache &extras,
           const History &history, const ActiveAllocations &allocations,
           BoardWaiters &board_waiters);

  bool is_for(const ControllerConfig &config) const { return config_.get() == &config; }
  int test(const JobTest &asked);

  // Gives what the last test of a starting job has settled.
  Selection take_selection(const job_record_t &job);
  // Gives when a board is free to be switched that the last test has had to leave alone.
  std::optional<time_t> take_retry_time() { return std::exchange(retry_at_, std::nullopt); }

  void note_jobs_have_changed() { occupancy_.forget(); }

 private:
  int test_units(const JobTest &asked, Demand &demand);
  int test_without_units(const JobTest &test);
  int test_reservation(const JobTest &asked);

  Candidates find_candidates(const JobTest &test, ReservedUnits &reserved, const Requests &requests,
                             Demand *demand = nullptr);
  void close_units(const JobTest &test, Candidates &candidates) const;
  void spare_recent_shells(Candidates &candidates, Demand &demand);
  Tenancies leaving(const JobTest &test, const Candidate &candidate,
                    const std::vector<job_record_t *> &preemptable);
  bool mask(const JobTest &test, const Candidate &candidate, Demand &demand,
            const std::vector<job_record_t *> &preemptable, Overrides &masks);
  Bits taken_now(const Candidate &candidate);
  bool settle(const JobTest &test, const Candidates &chosen, Demand &demand);
  bool may_spread(const JobTest &test, const Demand &demand);
  const Layout *layout_of(const node_record_t &node);

  const std::shared_ptr<const ControllerConfig> config_;
  NodeExtraCache &extras_;
  const History &history_;
  const ActiveAllocations &allocations_;
  BoardWaiters &board_waiters_;
  Demands demands_;
  Occupancy occupancy_;
  std::vector<std::pair<std::string, const Layout *>> layouts_;  // They go by node index.
  const job_record_t *selected_ = nullptr;
  Selection selection_;
  std::optional<time_t> retry_at_;
};

// Tells whether the placement looks for units that hold one of the job's designs.
bool can_save_a_load(const JobTest &test, const Demand &demand, const ControllerConfig &config);

// Prefers the nodes with the fewest switches and loads. The job starts as soon, on as few, and
// preempts no more.
int test_with_affinity(const JobTest &test, const Candidates &candidates, Demand &demand,
                       const ControllerConfig &config, const History &history, bool may_spread);

// Tests for backfill on a few nodes first, and on all only if one of the rest could do better.
int test_by_shortlist(const JobTest &test, const Candidates &candidates, Demand &demand,
                      Occupancy &occupancy);

// Runs before the test of a new reservation. A request without a type gets the site's default, as a
// job's does, and units claim no cores.
void prepare_reservation_test(job_record_t &job, const std::string &default_type);
Requests requests_of_reservation(const job_record_t &job);

// Runs after that test. Gives false if the chosen nodes have too little beside other reservations.
bool pick_for_reservation(job_record_t &job, const Candidates &chosen, Occupancy &occupancy);

}  // namespace sfpga::slurm
