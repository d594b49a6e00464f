// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/select/occupancy.h"

#include "slurm/slurmctld/gres/job_gres.h"

namespace sfpga::slurm {

void Occupancy::update() {
  const time_t now = time(nullptr);
  if (taken_at_ == now) return;
  nodes_.assign(static_cast<std::size_t>(node_record_count), {});
  for (const std::uint32_t id : allocations_.job_ids()) {
    const job_record_t *job = find_job_record(id);
    if (job == nullptr || !is_under_way(*job)) continue;
    const auto entries = fpga_entries(job->gres_list_alloc);
    const std::vector<node_record_t *> nodes = nodes_of(*job);
    for (std::size_t offset = 0; offset < nodes.size(); ++offset) {
      nodes_.at(nodes[offset]->index)
          .tenancies.push_back({id, allocated_bits(entries, offset), job->end_time});
    }
  }
  taken_at_ = now;
}

Tenancies Occupancy::leaving(const Candidate &candidate,
                             const std::vector<job_record_t *> &preemptable) {
  Tenancies tenancies = node_of(candidate).tenancies;
  std::ranges::sort(tenancies, {}, [&preemptable](const Tenancy &tenancy) {
    const auto turn = std::ranges::find(preemptable, tenancy.job, &job_record_t::job_id);
    return std::tuple(turn - preemptable.begin(), tenancy.until, tenancy.job);
  });
  return tenancies;
}

const std::vector<std::int64_t> &Occupancy::free_times_on(const Candidate &candidate) {
  Node &node = node_of(candidate);
  if (node.free_times.empty() && !node.tenancies.empty())
    node.free_times = free_times(*candidate.layout, node.tenancies);
  return node.free_times;
}

// A job that is older than the node's layout can have bits beyond it.
Occupancy::Node &Occupancy::node_of(const Candidate &candidate) {
  if (candidate.index() >= nodes_.size()) nodes_.resize(candidate.index() + 1);
  Node &node = nodes_[candidate.index()];
  if (!node.free_times.empty()) return node;
  for (Tenancy &tenancy : node.tenancies)
    std::erase_if(tenancy.bits, [&](auto bit) { return bit >= candidate.layout->offers().size(); });
  return node;
}

}  // namespace sfpga::slurm
