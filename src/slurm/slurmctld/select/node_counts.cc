// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/select/node_counts.h"

#include "slurm/slurmctld/gres/node_gres.h"

namespace sfpga::slurm {

void count_blocked_units(const ControllerConfig &config, Overrides &counts) {
  for (int index = 0; const node_record_t *node = next_node(&index); ++index) {
    auto gres = NodeGres::of(*node);
    if (!gres || gres->is_idle()) continue;
    const Layout *layout = config.layout_of(node->name);
    if (layout != nullptr && gres->has_records_of(*layout)) gres->count_blocked(*layout, counts);
  }
}

}  // namespace sfpga::slurm
