// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/select/reserved_units.h"

#include "slurm/slurmctld/gres/gres_entries.h"
#include "slurm/slurmctld/gres/reservations.h"

namespace sfpga::slurm {
namespace {

// Slurm tells a job in one reservation nothing of the others.
std::vector<gres_job_state_t *> entries_beside(const JobTest &test) {
  const job_record_t &job = test.job;
  const time_t start = std::max(
      {time(nullptr), test.window != nullptr ? test.window->start : 0,
       (job.resv_ptr->flags & RESERVE_FLAG_FLEX) != 0 ? time_t{0} : job.resv_ptr->start_time});
  const time_t end = start + (is_set(job.time_limit) ? time_t{job.time_limit} * 60 : YEAR_SECONDS);
  std::vector<gres_job_state_t *> entries;
  if ((job.resv_ptr->flags & (RESERVE_FLAG_MAINT | RESERVE_FLAG_OVERLAP)) != 0) return entries;
  for (const slurmctld_resv_t *other : reservations_of_units()) {
    if (other != job.resv_ptr && other->start_time < end && other->end_time > start)
      append(entries, fpga_entries(other->gres_list_alloc));
  }
  return entries;
}

// The backfill scheduler of 24.11 leaves a job the reserved GRES of an earlier job that it has
// tested.
bool is_kept_to_reservation(const job_record_t &job) {
  return job.resv_ptr != nullptr && job.resv_ptr->core_bitmap != nullptr &&
         (job.resv_ptr->flags & RESERVE_FLAG_FLEX) == 0;
}

// Gives the smallest units that `reserved` leaves out. Closing them closes all that is outside.
Bits uncovered(const Layout &layout, const Bits &reserved) {
  const std::vector<bool> touched = layout.blocked_by(reserved);
  Bits bits;
  for (std::size_t bit = 0; bit < touched.size(); ++bit) {
    const Unit &unit = layout.offers()[bit].unit;
    const bool is_smallest =
        unit.part != whole_board || region_count(layout.boards()[unit.board]) == 0;
    if (is_smallest && !touched[bit]) bits.push_back(bit);
  }
  return bits;
}

}  // namespace

ReservedUnits::ReservedUnits(const JobTest &test) : original_(test.reserved) {
  if (original_ == nullptr || test.is_for_ever()) return;
  list_t *included = is_kept_to_reservation(test.job) ? original_->gres_list_inc : nullptr;
  own_ = fpga_entries(included);
  others_ = fpga_entries(original_->gres_list_exc);
  is_copied_ = !own_.empty() || !others_.empty() || included != original_->gres_list_inc;
  if (own_.empty() && test.job.resv_ptr != nullptr) append(others_, entries_beside(test));
  if (!is_copied_) return;
  copy_ = *original_;
  copy_.gres_js_exc = copy_.gres_js_inc = nullptr;
  copy_.gres_list_exc = gres_job_state_list_dup(original_->gres_list_exc);
  copy_.gres_list_inc = gres_job_state_list_dup(included);
}

ReservedUnits::~ReservedUnits() {
  FREE_NULL_LIST(copy_.gres_list_exc);
  FREE_NULL_LIST(copy_.gres_list_inc);
}

void ReservedUnits::close(Candidate &candidate, const Requests &requests) {
  const Layout &layout = *candidate.layout;
  if (!own_.empty()) {
    append(candidate.closed, uncovered(layout, reserved_bits(own_, *candidate.node, layout)));
    for (const Request &request : requests) admit(candidate, request.type);
  }
  const Bits kept = reserved_bits(others_, *candidate.node, layout);
  if (kept.empty()) return;
  append(candidate.closed, kept);
  for (gres_job_state_t *entry : fpga_entries(copy_.gres_list_exc)) {
    if (candidate.index() >= entry->node_cnt || entry->gres_bit_alloc == nullptr) continue;
    FREE_NULL_BITMAP(entry->gres_bit_alloc[candidate.index()]);
  }
}

void ReservedUnits::admit(const Candidate &candidate, const std::string &type) {
  gres_job_state_t *entry = entry_of_type(fpga_entries(copy_.gres_list_inc), type);
  if (entry == nullptr) {
    entry = &add_fpga_entry(copy_.gres_list_inc, type);
    entry->node_cnt = static_cast<std::uint32_t>(node_record_count);
    entry->gres_bit_alloc = allocate<bitstr_t *>(entry->node_cnt);
    entry->gres_cnt_node_alloc = allocate<std::uint64_t>(entry->node_cnt);
  }
  if (candidate.index() >= entry->node_cnt || entry->gres_bit_alloc == nullptr) return;
  assign_bitmap(entry->gres_bit_alloc[candidate.index()], candidate.layout->offers().size(),
                candidate.layout->bits_of_type(type));
}

}  // namespace sfpga::slurm
