// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/outlook.h"

#include <algorithm>

namespace sfpga {

std::optional<Picks> soonest_picks(Demand &demand, const Layout &layout, const Bits &held,
                                   const Bits &closed, const Tenancies &leaving) {
  const auto place_beside = [&](Bits taken) {
    append(taken, closed);
    return demand.place(layout, taken, demand.counts(), Placement::pack);
  };
  Bits staying = held;
  std::optional<Picks> picks = place_beside(staying);
  std::size_t gone = 0;
  for (; !picks && gone < leaving.size(); ++gone) {
    staying = without(staying, leaving[gone].bits);
    picks = place_beside(staying);
  }
  // The last job to leave was in the way. Each one before it may not have been.
  for (std::size_t nth = gone; picks && nth > 1; --nth) {
    Bits with_it = staying;
    append(with_it, leaving[nth - 2].bits);
    if (auto sparing = place_beside(with_it)) {
      picks = std::move(sparing);
      staying = std::move(with_it);
    }
  }
  return picks;
}

std::vector<std::int64_t> free_times(const Layout &layout, const Tenancies &tenancies) {
  std::vector<std::int64_t> times(layout.offers().size());
  for (const Tenancy &tenancy : tenancies) {
    for (const std::size_t bit : tenancy.bits) {
      for (const std::size_t other : layout.overlapping(bit))
        times[other] = std::max(times[other], tenancy.until);
    }
  }
  return times;
}

std::int64_t earliest_start(Demand &demand, const Layout &layout,
                            const std::vector<std::int64_t> &free_times, const Bits &closed) {
  const Picks &usable = demand.fit(layout).usable;
  const std::vector<bool> shut = closed.empty() ? std::vector<bool>{} : layout.blocked_by(closed);
  std::int64_t start = 0;
  std::vector<std::int64_t> times;
  times.reserve(layout.offers().size());
  for (std::size_t nth = 0; nth < usable.size(); ++nth) {
    const Request &request = demand.requests()[nth];
    times.clear();
    for (const std::size_t bit : usable[nth]) {
      if (shut.empty() || !shut[bit]) times.push_back(free_times.empty() ? 0 : free_times[bit]);
    }
    if (times.size() < request.count) return never_free;
    const auto last = times.begin() + static_cast<std::ptrdiff_t>(request.count - 1);
    std::ranges::nth_element(times, last);
    start = std::max(start, *last);
  }
  return start;
}

LoadCost load_cost(const Layout &layout, const Bits &held, const Bits &picked,
                   const Preference &preference) {
  LoadCost cost;
  for (const std::size_t bit : picked) {
    const UnitScore score = preference.of(bit);
    const Unit &unit = layout.offers()[bit].unit;
    const auto is_neighbour = [&](std::size_t other) {
      return layout.board_of(other) == unit.board;
    };
    cost.splits_a_board = cost.splits_a_board ||
                          (unit.part != whole_board && std::ranges::none_of(held, is_neighbour));
    if (score.holds_design) continue;
    ++cost.loads;
    cost.latest_loss = std::max(cost.latest_loss, score.left_at);
  }
  return cost;
}

}  // namespace sfpga
