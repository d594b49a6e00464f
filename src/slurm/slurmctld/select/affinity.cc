// SPDX-License-Identifier: GPL-2.0-or-later
// Leads a job that can start now to the node where it costs the fewest switches and loads.
#include "slurm/slurmctld/select/selector.h"

#include "sched/outlook.h"
#include "slurm/slurmctld/jobs/job_notes.h"

namespace sfpga::slurm {
namespace {

using Costs = std::vector<std::pair<LoadCost, node_record_t *>>;

// Gives the cost of each node that has units for the job now, the cheapest first.
Costs costs_of(const JobTest &test, const Candidates &candidates, Demand &demand,
               const ControllerConfig &config, const History &history, bool may_spread) {
  const bool counts_loads = can_save_a_load(test, demand, config);
  Costs costs;
  for (const Candidate &one : candidates) {
    const NodeGres gres = one.gres();
    if (!gres.has_free(demand.requests()[0].type)) continue;
    const Bits held = gres.allocated();
    Bits taken = held;
    append(taken, one.closed);
    Preference preference(
        config.parameters.placement,
        history.scores(*one.layout, one.node->name, demand.designs(), test.job.user_id));
    preference.may_spread = may_spread;
    const auto picks = demand.place(*one.layout, taken, demand.counts(), one.preferring(preference),
                                    {}, one.shells);
    if (!picks) continue;
    LoadCost cost =
        counts_loads ? load_cost(*one.layout, held, all_bits(*picks), preference) : LoadCost{};
    const BoardShells after = demand.shells_after(*one.layout, *picks, one.shells);
    for (std::size_t board = 0; board < after.size(); ++board)
      cost.switches += after[board] != one.shells[board] ? 1U : 0U;
    costs.emplace_back(cost, one.node);
  }
  std::ranges::sort(costs, {}, &Costs::value_type::first);
  return costs;
}

// Slurm keeps the site's weight, and whether a node must boot, above the lowest byte of
// sched_weight. Our rank goes between them and that byte.
int forward_with_ranks(JobTest test, const Costs &costs) {
  constexpr std::uint64_t low_byte = 0xff;
  Overrides weights;
  for (int i = 0; node_record_t *node = next_node_bitmap(test.nodes, &i); ++i) {
    const std::uint64_t own = node->sched_weight;
    weights.set(node->sched_weight, (own & ~low_byte) << 8U | low_byte << 8U | (own & low_byte));
  }
  std::uint64_t rank = 0;
  for (std::size_t nth = 0; nth < costs.size() && rank < low_byte; ++nth) {
    if (nth > 0 && costs[nth].first != costs[nth - 1].first) ++rank;
    costs[nth].second->sched_weight -= (low_byte - rank) << 8U;
  }
  test.preemptable = nullptr;
  return test.forward();
}

}  // namespace

bool can_save_a_load(const JobTest &test, const Demand &demand, const ControllerConfig &config) {
  const auto is_reusable = [](const Design &design) { return design.may_skip_load(true); };
  return Preference(config.parameters.placement).seeks_designs() &&
         std::ranges::any_of(demand.designs(), is_reusable) &&
         !note_of(test.job, &JobNotes::reload);
}

int test_with_affinity(const JobTest &test, const Candidates &candidates, Demand &demand,
                       const ControllerConfig &config, const History &history, bool may_spread) {
  // A weight would count for more than the distance between the job's nodes.
  const bool minds_distance =
      test.req_nodes > 1 && (config.has_topology || test.job.details->contiguous != 0);
  const auto minds_shells = [](const Candidate &one) { return !one.shells.empty(); };
  if (candidates.size() < 2 || minds_distance ||
      (!can_save_a_load(test, demand, config) && std::ranges::none_of(candidates, minds_shells)))
    return test.forward();
  const Costs costs = costs_of(test, candidates, demand, config, history, may_spread);
  if (costs.empty() || costs.front().first == costs.back().first) return test.forward();

  const Bitmap all(bit_copy(test.nodes));
  if (forward_with_ranks(test, costs) == SLURM_SUCCESS &&
      static_cast<std::uint32_t>(bit_set_count(test.nodes)) == test.req_nodes)
    return SLURM_SUCCESS;
  bit_copybits(test.nodes, all.get());
  return test.forward();
}

}  // namespace sfpga::slurm
