// SPDX-License-Identifier: GPL-2.0-or-later
// Reservations in one test of a job.
//
// cons_tres compares only a job's type with a reservation's, and knows nothing of overlaps. So we
// close the units that the job may not have, and give cons_tres a list that lets it have all
// others.
#pragma once

#include "slurm/slurmctld/select/job_test.h"

namespace sfpga::slurm {

class ReservedUnits {
 public:
  explicit ReservedUnits(const JobTest &test);
  ReservedUnits(const ReservedUnits &) = delete;
  ReservedUnits &operator=(const ReservedUnits &) = delete;
  ~ReservedUnits();

  void close(Candidate &candidate, const Requests &requests);
  // Gives the reservations that cons_tres is to get in place of the test's own.
  resv_exc_t *for_cons_tres() { return is_copied_ ? &copy_ : original_; }

 private:
  void admit(const Candidate &candidate, const std::string &type);

  resv_exc_t *original_;
  resv_exc_t copy_{};
  bool is_copied_ = false;
  std::vector<gres_job_state_t *> own_;  // The job is kept to the reservation that has these.
  std::vector<gres_job_state_t *> others_;
};

}  // namespace sfpga::slurm
