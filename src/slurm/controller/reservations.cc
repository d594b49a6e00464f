// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/reservations.h"

#include "slurm/controller/job_books.h"

namespace sfpga::slurm {

Bits reserved_bits(const std::vector<gres_job_state_t *> &entries, const node_record_t &node,
                   const Layout &layout) {
  Bits bits;
  for (gres_job_state_t *entry : entries) {
    // A reservation's arrays go by the node's index.
    for (const std::size_t bit : bits_held({entry}, static_cast<std::size_t>(node.index))) {
      if (bit >= layout.offers().size()) continue;
      // One that was made without the select plugin has a region's bit for that region's board.
      const Bits &overlapping = layout.overlapping(bit);
      const auto own = std::ranges::find_if(overlapping, [&](std::size_t other) {
        return layout.offers()[other].type == text_of(entry->type_name);
      });
      const std::size_t meant = own != overlapping.end() ? *own : bit;
      if (!contains(bits, meant)) bits.push_back(meant);
    }
  }
  return bits;
}

std::vector<const slurmctld_resv_t *> reservations_of_units() {
  auto reservations = items_of<const slurmctld_resv_t>(resv_list);
  std::erase_if(reservations, [](const slurmctld_resv_t *reservation) {
    return reservation->node_bitmap == nullptr ||
           fpga_entries(reservation->gres_list_alloc).empty();
  });
  return reservations;
}

void publish_reservations(const Site &site, Service &service) {
  std::map<std::string, std::vector<ReservedUnit>> by_node;
  for (const slurmctld_resv_t *reservation : reservations_of_units()) {
    // Such a one moves ahead of the clock, and never begins.
    if ((reservation->flags & RESERVE_FLAG_TIME_FLOAT) != 0) continue;
    const auto entries = fpga_entries(reservation->gres_list_alloc);
    for (int i = 0; const node_record_t *node = next_node_bitmap(reservation->node_bitmap, &i);
         ++i) {
      const Layout *layout = site.config.layout_of(node->name);
      if (layout == nullptr) continue;
      for (const std::string &unit : layout->unit_names(reserved_bits(entries, *node, *layout)))
        by_node[node->name].push_back({unit, reservation->start_time, reservation->end_time});
    }
  }
  for (const NodeGroup &group : site.config.groups) {
    for (const std::string &node : group.nodes) {
      const std::vector<ReservedUnit> &units = by_node[node];
      if (service.health_of(node).reserved != units)
        service.amend(site, node, [&units](NodeHealth &health) { health.reserved = units; });
    }
  }
}

}  // namespace sfpga::slurm
