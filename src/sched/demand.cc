// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/demand.h"

#include <algorithm>

namespace sfpga {
namespace {

Designs designs_by_unit(const Requests &requests, const Designs &designs) {
  if (designs.size() <= 1 || designs.size() == unit_count(requests)) return designs;
  Designs each;
  for (std::size_t nth = 0; nth < requests.size(); ++nth)
    each.insert(each.end(), requests[nth].count, designs.at(nth));
  return each;
}

}  // namespace

Demand::Demand(const Config &config, Requests requests, const Designs &designs,
               std::string_view constraint, unsigned ports)
    : requests_(std::move(requests)),
      designs_(designs_by_unit(requests_, designs)),
      ports_(ports),
      has_constraint_(!constraint.empty()) {
  for (std::size_t nth = 0; nth < requests_.size(); ++nth)
    needs_.emplace_back(requests_[nth], designs_for(requests_, nth, designs), constraint, ports);

  // The other features are those of nodes, which Slurm looks after.
  const Strings shells = filtered(features_in(constraint), [&config](const std::string &name) {
    return std::ranges::any_of(config.groups, [&name](const NodeGroup &group) {
      return contains(group.layout.features(), name);
    });
  });
  const auto will_do = [&](const NodeGroup &group) {
    return may_satisfy(join(shells, contains(constraint, '|') ? "|" : "&"),
                       group.layout.features()) &&
           can_be_placed(group.layout, {});
  };
  if (shells.empty() || std::ranges::any_of(config.groups, will_do)) return;
  for (Needs &needs : needs_) needs.accept_other_shells();
  accepts_other_shells_ = true;
}

Counts Demand::counts() const {
  Counts counts;
  for (const Request &request : requests_) counts.push_back(request.count);
  return counts;
}

bool Demand::has_room_in(const TypeCounts &types) const {
  return std::ranges::all_of(requests_, [&types](const Request &request) {
    return count_of(types, request.type) >= request.count;
  });
}

const Demand::Fit &Demand::fit(const Layout &layout) {
  const auto [entry, is_new] = fits_.try_emplace(&layout);
  Fit &fit = entry->second;
  if (!is_new) return fit;
  fit.is_possible = can_be_placed(layout, {});
  for (Needs &needs : needs_) {
    append(fit.unfit, needs.unfit(layout));
    fit.usable.push_back(needs.usable(layout));
    fit.goes_by_count = fit.goes_by_count && needs.fits_evenly(layout);
    for (const std::size_t bit : layout.has_shell_choices() ? fit.usable.back() : Bits{}) {
      const Unit &unit = layout.offers()[bit].unit;
      const Model &model = layout.model_of(unit);
      if (needs.shells_for(model, unit.part).size() == model.shell_choices.size()) continue;
      fit.minds_shells = true;
      fit.waits_for_boards = fit.waits_for_boards || unit.part != whole_board;
    }
  }
  if (needs_.size() == 2) {
    const bool is_apart = needs_[1].usable(layout, fit.usable[0]) == fit.usable[1];
    fit.goes_by_count = fit.goes_by_count && is_apart;
  }
  return fit;
}

std::optional<Picks> Demand::place(const Layout &layout, const Bits &held, const Counts &counts,
                                   const Preference &preference, const Bits &cleaning,
                                   const BoardShells &shells) {
  if (needs_.size() == 1) {
    const auto bits = needs_[0].place(layout, held, counts[0], preference, cleaning, shells);
    return bits ? std::optional(Picks{*bits}) : std::nullopt;
  }
  // One type takes its units, and the other what that leaves.
  const auto in_turn = [&](std::size_t first, const Bits &spared, const Preference &how,
                           const Bits &avoided) -> std::optional<Picks> {
    Picks picks(2);
    Bits taken = held;
    append(taken, spared);
    for (const std::size_t nth : {first, 1 - first}) {
      const auto bits = needs_[nth].place(layout, taken, counts[nth], how, avoided,
                                          shells_after(layout, picks, shells));
      if (!bits) return std::nullopt;
      taken = picks[nth] = *bits;
      append(taken, held);
    }
    return picks;
  };
  for (const std::size_t first : {0U, 1U}) {
    const Bits dearest = dearest_to(layout, held, first, counts[first]);
    for (const Bits &spared : {Bits{}, dearest}) {
      const auto picks = in_turn(first, spared, Placement::first_fit, {});
      if (picks) return in_turn(first, spared, preference, cleaning).value_or(*picks);
    }
  }
  return std::nullopt;
}

BoardShells Demand::shells_after(const Layout &layout, const Picks &picks, BoardShells shells) {
  std::map<std::size_t, Strings> choices;
  for (std::size_t nth = 0; nth < picks.size() && !shells.empty(); ++nth)
    needs_[nth].narrow_shells(layout, picks[nth], choices);
  for (const auto &[board, suiting] : choices) {
    if (!suiting.empty() && !contains(suiting, shells[board])) shells[board] = suiting.front();
  }
  return shells;
}

Bits Demand::foreign(const Layout &layout, const BoardShells &shells) {
  return flattened(needs_, [&](Needs &needs) { return needs.foreign(layout, shells); });
}

Bits Demand::awaiting_switch(const Layout &layout, const BoardShells &shells, const Bits &held,
                             const Bits &out, const Bits &closed, const Tenancies &leaving,
                             std::size_t tasks) {
  Bits taken = held;
  append(taken, out);
  // What is out of service stays so when its job has left.
  Tenancies freeing = leaving;
  for (Tenancy &tenancy : freeing) tenancy.bits = without(tenancy.bits, out);
  return flattened(needs_, [&](Needs &needs) {
    const Bits usable = needs.usable(layout, closed);
    const Bits regions = filtered(needs.foreign(layout, shells), [&](std::size_t bit) {
      return layout.offers()[bit].unit.part != whole_board && contains(usable, bit);
    });
    const std::size_t count = needs.asked().count * (needs.asked().is_per_task ? tasks : 1);
    return hidden_until_switch(layout, usable, regions, count, taken, freeing);
  });
}

// Gives the free units of request `first`, except the `count` that block the fewest of the other's.
Bits Demand::dearest_to(const Layout &layout, const Bits &held, std::size_t first,
                        std::size_t count) {
  const Bits others = needs_[1 - first].usable(layout, held);
  Bits bits = needs_[first].usable(layout, held);
  std::ranges::stable_sort(bits, {}, [&](std::size_t bit) {
    return std::ranges::count_if(layout.overlapping(bit),
                                 [&others](std::size_t other) { return contains(others, other); });
  });
  bits.erase(bits.begin(),
             bits.begin() + static_cast<std::ptrdiff_t>(std::min(count, bits.size())));
  return bits;
}

std::string Demand::misfit(const Layout &layout, const Bits &held) {
  for (Needs &needs : needs_) {
    if (!needs.place(layout, held, needs.asked().count, Placement::first_fit))
      return needs.misfit(layout, held);
  }
  return fmt::format("{} would need some hardware twice; its two types get separate units{}",
                     spell(requests_),
                     layout.has_shell_choices() ? ", and a board has one shell at a time" : "");
}

std::string Demand::plain_misfit(const std::string &node) const {
  return fmt::format("{} has plain FPGA GRES, {}", node,
                     designs_.empty() ? "which are not linked" : "into which nothing is loaded");
}

}  // namespace sfpga
