// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses the units of a new reservation. Slurm tests a job in its place, and keeps that job's
// pick, which is the lowest free regions even for a board.
#include "slurm/slurmctld/select/selector.h"

#include "slurm/slurmctld/gres/gres_entries.h"

namespace sfpga::slurm {
namespace {

// From 25.11 a typed entry comes with one that has no type, and stands for the same units.
std::vector<gres_job_state_t *> typed_entries(const job_record_t &job) {
  return filtered(fpga_entries(job.gres_list_req),
                  [](const gres_job_state_t *entry) { return entry->type_name != nullptr; });
}

// Whole boards come first, as regions fit in more places.
void sort_by_size(std::vector<gres_job_state_t *> &entries, const Layout &layout) {
  std::stable_partition(entries.begin(), entries.end(), [&layout](const gres_job_state_t *entry) {
    const Bits bits = layout.bits_of_type(entry->type_name);
    return !bits.empty() && layout.offers()[bits[0]].unit.part == whole_board;
  });
}

// Picks as many units as there are, up to `most`, and of those the first to be free.
Bits pick(const Candidate &candidate, const Bits &taken, const std::string &type, std::size_t most,
          const Tenancies &tenancies) {
  const Layout &layout = *candidate.layout;
  Bits closed = candidate.closed;
  append(closed, taken);
  std::size_t count = std::min(most, layout.count(type));
  while (count > 0 && !place(layout, closed, type, count, Placement::first_fit)) --count;
  for (std::size_t gone = 0; count > 0 && gone <= tenancies.size(); ++gone) {
    Bits held = closed;
    for (std::size_t nth = gone; nth < tenancies.size(); ++nth) append(held, tenancies[nth].bits);
    if (const auto bits = place(layout, held, type, count, Placement::pack)) return *bits;
  }
  return {};
}

}  // namespace

void prepare_reservation_test(job_record_t &job, const std::string &default_type) {
  // Units have no cores of their own, so binding to them would reserve a core on every socket.
  if (std::ssize(fpga_entries(job.gres_list_req)) == list_count(job.gres_list_req))
    job.bit_flags &= ~std::uint64_t{GRES_ENFORCE_BIND};
  if (!typed_entries(job).empty()) return;
  for (gres_job_state_t *entry : fpga_entries(job.gres_list_req)) set_type(*entry, default_type);
}

Requests requests_of_reservation(const job_record_t &job) {
  return transformed(typed_entries(job), [](const gres_job_state_t *entry) {
    return Request{entry->type_name, std::max<std::uint64_t>(entry->gres_per_node, 1)};
  });
}

bool pick_for_reservation(job_record_t &job, const Candidates &chosen, Occupancy &occupancy) {
  if (chosen.empty()) return true;
  occupancy.update();
  std::vector<gres_job_state_t *> entries = typed_entries(job);
  sort_by_size(entries, *chosen[0].layout);
  std::vector<Bits> taken(chosen.size());
  for (gres_job_state_t *entry : entries) {
    // What cons_tres has found on plain nodes stands.
    std::uint64_t wanted = 0;
    for (const Candidate &one : chosen) wanted += selected_count(*entry, one.index());
    for (std::size_t nth = 0; nth < chosen.size(); ++nth) {
      const Candidate &one = chosen[nth];
      const std::size_t later_nodes = chosen.size() - nth - 1;
      const std::uint64_t most =
          entry->gres_per_node > 0 ? entry->gres_per_node : wanted - std::min(wanted, later_nodes);
      const Bits bits = pick(one, taken[nth], entry->type_name, most, occupancy.leaving(one, {}));
      select_bits(*entry, one.index(), one.layout->offers().size(), bits);
      append(taken[nth], bits);
      wanted -= std::min<std::uint64_t>(wanted, bits.size());
    }
    if (wanted > 0) return false;
  }
  for (gres_job_state_t *entry : fpga_entries(job.gres_list_req)) {
    for (std::size_t nth = 0; entry->type_name == nullptr && nth < chosen.size(); ++nth)
      select_bits(*entry, chosen[nth].index(), chosen[nth].layout->offers().size(), taken[nth]);
  }
  return true;
}

}  // namespace sfpga::slurm
