// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/needs.h"

#include <algorithm>

namespace sfpga {

Needs::Needs(Request asked, Designs designs, std::string_view constraint, unsigned ports)
    : asked_(std::move(asked)),
      designs_(std::move(designs)),
      fit_(designs_),
      features_(features_in(constraint)),
      ports_(ports) {}

Bits Needs::unfit(const Layout &layout) {
  const Bits other_shells = needs_shell_ ? of_other_shells(layout) : Bits{};
  return filtered(layout.bits_of_type(asked_.type), [&](std::size_t bit) {
    const Unit &unit = layout.offers()[bit].unit;
    const Model &model = layout.model_of(unit);
    bool takes_one = designs_.empty();
    for (std::size_t nth = 0; nth < designs_.size() && !takes_one; ++nth)
      takes_one = fit_.check(nth, model, unit.part).has_value();
    return !takes_one || port_count(model, unit.part) < ports_ || contains(other_shells, bit);
  });
}

Bits Needs::usable(const Layout &layout, const Bits &held) {
  const std::vector<bool> blocked = layout.blocked_by(held);
  const Bits never = unfit(layout);
  return filtered(layout.bits_of_type(asked_.type),
                  [&](std::size_t bit) { return !blocked[bit] && !contains(never, bit); });
}

bool Needs::fits_evenly(const Layout &layout) {
  return std::ranges::all_of(usable(layout), [&](std::size_t bit) {
    const Unit &unit = layout.offers()[bit].unit;
    return fit_.all_fit(layout.model_of(unit), unit.part);
  });
}

std::string Needs::misfit(const Layout &layout, const Bits &held) {
  const Bits other_shells = needs_shell_ ? of_other_shells(layout) : Bits{};
  const std::vector<bool> blocked = layout.blocked_by(held);
  for (const std::size_t bit : layout.bits_of_type(asked_.type)) {
    if (blocked[bit]) continue;
    const Unit &unit = layout.offers()[bit].unit;
    const Model &model = layout.model_of(unit);
    if (port_count(model, unit.part) < ports_) {
      return fmt::format("--fpga-links needs {} on each unit, and {} ({}) has {}",
                         counted(ports_, "port"), unit.name, model.name,
                         port_count(model, unit.part));
    }
    for (std::size_t nth = 0; nth < designs_.size(); ++nth) {
      const Status &fits = fit_.check(nth, model, unit.part);
      if (!fits) return misfit_message(designs_[nth], unit.name, model, fits.error());
    }
    if (contains(other_shells, bit))
      return fmt::format("{} ({}) has another shell than --constraint names", unit.name,
                         model.name);
  }
  return "";
}

std::optional<Bits> Needs::place(const Layout &layout, const Bits &held, std::size_t count,
                                 Preference preference, const Bits &cleaning) {
  preference.in_use = held;
  const auto then_none = [](std::vector<Bits> choices) {
    std::erase(choices, Bits{});
    choices.emplace_back();
    return choices;
  };
  Bits closed = unfit(layout);
  append(closed, held);
  for (const Bits &other_shells : then_none({needs_shell_ ? Bits{} : of_other_shells(layout)})) {
    for (Bits avoided : then_none({on_busy_boards(layout, preference, cleaning), cleaning})) {
      append(avoided, other_shells);
      append(avoided, closed);
      if (auto bits = place_designs(layout, avoided, asked_.type, count, preference, fit_))
        return bits;
    }
  }
  return std::nullopt;
}

// A board does one thing at a time, so a load would wait for a neighbour's cleaning too.
Bits Needs::on_busy_boards(const Layout &layout, const Preference &preference,
                           const Bits &cleaning) const {
  if (designs_.empty() || cleaning.empty()) return {};
  return filtered(layout.bits_of_type(asked_.type), [&](std::size_t bit) {
    const auto is_neighbour = [&](std::size_t other) {
      return layout.offers()[other].unit.board == layout.offers()[bit].unit.board;
    };
    const bool needs_no_load =
        preference.seeks_designs() && preference.of(bit).holds_design && !contains(cleaning, bit);
    return !needs_no_load && std::ranges::any_of(cleaning, is_neighbour);
  });
}

// A node has the features of all its boards. The job means those that have most of what it named.
Bits Needs::of_other_shells(const Layout &layout) const {
  if (features_.empty()) return {};
  const auto score = [&](const Offer &offer) {
    return std::ranges::count_if(
        layout.model_of(offer.unit).features,
        [this](const std::string &name) { return contains(features_, name); });
  };
  std::ptrdiff_t best = 0;
  for (const Offer &offer : layout.offers()) {
    if (offer.type == asked_.type) best = std::max(best, score(offer));
  }
  return layout.bits_where([&](const Offer &offer) { return score(offer) < best; });
}

}  // namespace sfpga
