// SPDX-License-Identifier: GPL-2.0-or-later
// Backfill's test of when a job can start.
//
// For that cons_tres copies the records of each node on offer, and ours have one for each unit. So
// it first gets only the nodes whose units are free soonest.
#include "slurm/slurmctld/select/selector.h"

namespace sfpga::slurm {
namespace {

constexpr std::size_t spare_nodes = 16;
// cons_tres takes the jobs that end within a minute of each other away together.
constexpr time_t rounding_s = 60;

}  // namespace

int test_by_shortlist(const JobTest &test, const Candidates &candidates, Demand &demand,
                      Occupancy &occupancy) {
  const std::size_t length = spare_nodes + test.req_nodes;
  if (candidates.size() < 2 * length || test.may_preempt() ||
      test.job.details->req_node_bitmap != nullptr)
    return test.forward();

  occupancy.update();
  const time_t first = std::max(time(nullptr), test.window != nullptr ? test.window->start : 0);
  std::vector<std::tuple<time_t, std::uint32_t, bitoff_t>> order;
  order.reserve(candidates.size());
  for (const Candidate &one : candidates) {
    const time_t start =
        earliest_start(demand, *one.layout, occupancy.free_times_on(one), one.closed);
    order.emplace_back(std::max(start, first), one.node->weight, one.node->index);
  }
  const auto rest = order.begin() + static_cast<std::ptrdiff_t>(length);
  std::ranges::nth_element(order, rest);
  const time_t next = std::get<0>(*rest);
  const Bitmap all(bit_copy(test.nodes));
  for (auto left_out = rest; left_out != order.end(); ++left_out)
    bit_clear(test.nodes, std::get<2>(*left_out));

  const int code = test.forward();
  const bool is_only_for_now = (test.job.bit_flags & TEST_NOW_ONLY) != 0;
  const time_t last = is_only_for_now                                   ? first
                      : test.window != nullptr && test.window->end != 0 ? test.window->end
                                                                        : never_free - 1;
  const time_t slack = next > first ? rounding_s : 0;
  const bool is_final =
      next > last || (code == SLURM_SUCCESS && test.job.start_time - slack <= next);
  if (is_final) return code;
  bit_copybits(test.nodes, all.get());
  return test.forward();
}

}  // namespace sfpga::slurm
