// SPDX-License-Identifier: GPL-2.0-or-later
// When a node will have units for a job, and how well those suit it.
#pragma once

#include <compare>
#include <limits>

#include "sched/demand.h"

namespace sfpga {

// Gives the units that are free first if the jobs in `leaving` end in their order, and that need as
// few of those jobs gone as it can. `held` includes their bits.
std::optional<Picks> soonest_picks(Demand &demand, const Layout &layout, const Bits &held,
                                   const Bits &closed, const Tenancies &leaving);

inline constexpr std::int64_t never_free = std::numeric_limits<std::int64_t>::max();

// Gives for each bit when the last job that blocks it ends, or 0.
std::vector<std::int64_t> free_times(const Layout &layout, const Tenancies &tenancies);

// Gives a time before which the job cannot start on the node, or never_free.
std::int64_t earliest_start(Demand &demand, const Layout &layout,
                            const std::vector<std::int64_t> &free_times, const Bits &closed);

// What a job's start on one node would cost in designs. Less is better.
struct LoadCost {
  std::size_t switches = 0;
  std::size_t loads = 0;
  std::uint64_t latest_loss = 0;  // See UnitScore::left_at.
  bool splits_a_board = false;

  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 that the compiler compares with is no pointer.
  auto operator<=>(const LoadCost &) const = default;
};

LoadCost load_cost(const Layout &layout, const Bits &held, const Bits &picked,
                   const Preference &preference);

}  // namespace sfpga
