// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/gres/reservations.h"

#include "slurm/guard.h"
#include "slurm/slurmctld/gres/gres_entries.h"

namespace sfpga::slurm {
namespace {

// Moves an entry's elements to the indexes of `nodes`. Each of a reservation's nodes has an
// element, and Slurm keeps nodes in the same order. Gives false if one of them has gone.
bool move_to_nodes(gres_job_state_t &entry, const Bits &nodes) {
  if (!covers(entry, 0)) return true;
  Bits saved;
  for (std::size_t index = 0; index < entry.node_cnt; ++index) {
    if (entry.gres_bit_alloc[index] != nullptr || entry.gres_cnt_node_alloc[index] != 0)
      saved.push_back(index);
  }
  const bool is_known = saved.size() == nodes.size();
  const Bits &places = is_known ? nodes : saved;
  // cons_tres reads these arrays at any node's index.
  const auto size = std::max(entry.node_cnt, static_cast<std::uint32_t>(node_record_count));
  auto *bitmaps = allocate<bitstr_t *>(size);
  auto *counts = allocate<std::uint64_t>(size);
  for (std::size_t nth = 0; nth < saved.size(); ++nth) {
    bitmaps[places[nth]] = entry.gres_bit_alloc[saved[nth]];
    counts[places[nth]] = entry.gres_cnt_node_alloc[saved[nth]];
  }
  xfree(entry.gres_bit_alloc);
  xfree(entry.gres_cnt_node_alloc);
  entry.gres_bit_alloc = bitmaps;
  entry.gres_cnt_node_alloc = counts;
  entry.node_cnt = size;
  return std::ranges::includes(nodes, places);
}

}  // namespace

Bits reserved_bits(const std::vector<gres_job_state_t *> &entries, const node_record_t &node,
                   const Layout &layout) {
  Bits bits;
  for (gres_job_state_t *entry : entries) {
    // A reservation's arrays go by the node's index.
    for (const std::size_t bit : allocated_bits({entry}, static_cast<std::size_t>(node.index))) {
      if (bit >= layout.offers().size()) continue;
      // A reservation that was made without the select plugin has a region's bit for its board.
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
  return filtered(items_of<const slurmctld_resv_t>(resv_list), [](const slurmctld_resv_t *one) {
    return one->node_bitmap != nullptr && !fpga_entries(one->gres_list_alloc).empty();
  });
}

void follow_node_indexes() {
  for (const slurmctld_resv_t *reservation : reservations_of_units()) {
    for (gres_job_state_t *entry : fpga_entries(reservation->gres_list_alloc)) {
      if (move_to_nodes(*entry, bits_of(reservation->node_bitmap))) continue;
      log_error(fmt::format("reservation {} has lost a node, and with it its units; create it anew",
                            text_of(reservation->name)));
    }
  }
}

// Slurm stamps a change to the second, so one may follow our look within the same second.
bool PublishedReservations::have_changed() const {
  return last_resv_update != last_update_ ||
         (published_at_ <= last_resv_update && time(nullptr) > published_at_);
}

void PublishedReservations::publish(const ControllerConfig &config, NodeExtraCache &extras) {
  last_update_ = last_resv_update;
  published_at_ = time(nullptr);
  std::map<std::string, std::vector<ReservedUnit>> by_node;
  for (const slurmctld_resv_t *reservation : reservations_of_units()) {
    // A floating reservation moves ahead of the clock, and never begins.
    if ((reservation->flags & RESERVE_FLAG_TIME_FLOAT) != 0) continue;
    const auto entries = fpga_entries(reservation->gres_list_alloc);
    for (int i = 0; const node_record_t *node = next_node_bitmap(reservation->node_bitmap, &i);
         ++i) {
      const Layout *layout = config.layout_of(node->name);
      if (layout == nullptr) continue;
      for (const std::string &unit : layout->unit_names(reserved_bits(entries, *node, *layout)))
        by_node[node->name].push_back({unit, reservation->start_time, reservation->end_time});
    }
  }
  for (const NodeGroup &group : config.groups) {
    for (const std::string &node : group.nodes) {
      const std::vector<ReservedUnit> &units = by_node[node];
      if (extras.extra_of(node).reserved != units)
        extras.amend(config, node, [&units](NodeExtra &extra) { extra.reserved = units; });
    }
  }
}

}  // namespace sfpga::slurm
