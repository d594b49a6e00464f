// SPDX-License-Identifier: GPL-2.0-or-later
// The units that Slurm's reservations keep. Slurm saves a reservation's GRES bits with it.
#pragma once

#include "slurm/slurmctld/node_extra_cache.h"

namespace sfpga::slurm {

// Gives what a list of reserved GRES has of a node, each unit under the type of its entry.
Bits reserved_bits(const std::vector<gres_job_state_t *> &entries, const node_record_t &node,
                   const Layout &layout);

// These walk Slurm's list of reservations, under the node lock.
std::vector<const slurmctld_resv_t *> reservations_of_units();
// Before 26.05 Slurm leaves reserved units at the indexes that their nodes had when it saved them.
void follow_node_indexes();

// Copies the reserved units into each node's Extra, since Slurm shows only their counts.
class PublishedReservations {
 public:
  bool have_changed() const;
  void publish(const ControllerConfig &config, NodeExtraCache &extras);

 private:
  std::optional<time_t> last_update_;
  time_t published_at_ = 0;
};

}  // namespace sfpga::slurm
