// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/needs.h"

#include <algorithm>

namespace sfpga {

Needs::Needs(Request asked, Designs designs, std::string_view constraint, unsigned ports)
    : asked_(std::move(asked)),
      designs_(std::move(designs)),
      features_(features_in(constraint)),
      fit_(designs_, features_),
      ports_(ports) {}

Bits Needs::unfit(const Layout &layout) {
  const Bits other_shells = needs_shell_ ? of_other_shells(layout) : Bits{};
  return filtered(layout.bits_of_type(asked_.type), [&](std::size_t bit) {
    const Unit &unit = layout.offers()[bit].unit;
    const Model &model = layout.model_of(unit);
    bool takes_one = designs_.empty();
    for (std::size_t nth = 0; nth < designs_.size() && !takes_one; ++nth)
      takes_one = fit_.check(nth, model, unit.part).has_value();
    return !takes_one || port_count(model, unit.part) < ports_ || contains(other_shells, bit) ||
           lacks_common_shell(model, unit.part);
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
    if (lacks_common_shell(model, unit.part))
      return fmt::format("the designs need different shells, and {} ({}) has only one at a time",
                         layout.boards()[unit.board].name, model.name);
    if (contains(other_shells, bit))
      return fmt::format("{} ({}) has another shell than --constraint names", unit.name,
                         model.name);
  }
  return "";
}

std::optional<Bits> Needs::place(const Layout &layout, const Bits &held, std::size_t count,
                                 Preference preference, const Bits &cleaning,
                                 const BoardShells &shells) {
  preference.in_use = held;
  for (Bits shut = foreign(layout, shells);;) {
    Bits closed = unfit(layout);
    append(closed, held);
    append(closed, shut);
    if (auto bits = place_beside(layout, closed, count, preference, cleaning)) return bits;
    const auto board =
        board_to_switch(layout, shells, shut, without(held, preference.merely_closed), preference);
    if (!board) return std::nullopt;
    std::erase_if(shut, [&](std::size_t bit) { return layout.board_of(bit) == *board; });
  }
}

const Strings &Needs::shells_for(const Model &model, Part part) {
  const auto [entry, is_new] = shells_.try_emplace({model.name, part == whole_board});
  if (is_new) entry->second = shells_suiting(designs_, model, part);
  return entry->second;
}

Bits Needs::foreign(const Layout &layout, const BoardShells &shells) {
  if (shells.empty()) return {};
  return filtered(usable(layout), [&](std::size_t bit) {
    const Unit &unit = layout.offers()[bit].unit;
    const Strings &wanted = shells_for(layout.model_of(unit), unit.part);
    return !wanted.empty() && !contains(wanted, shells[unit.board]);
  });
}

void Needs::narrow_shells(const Layout &layout, const Bits &picked,
                          std::map<std::size_t, Strings> &choices) {
  const Strings names = layout.unit_names(picked);
  for (std::size_t nth = 0; nth < names.size(); ++nth) {
    const Unit &unit = *layout.find_unit(names[nth]);
    const Model &model = layout.model_of(unit);
    if (model.shell_choices.empty()) continue;
    const Strings own = unit.part == whole_board && designs_.size() > 1
                            ? shells_suiting({designs_.at(nth)}, model, unit.part)
                            : shells_for(model, unit.part);
    std::erase_if(choices.try_emplace(unit.board, own).first->second,
                  [&own](const std::string &shell) { return !contains(own, shell); });
  }
}

// A design of a list that fits the model under no shell is meant for another model.
Strings Needs::shells_suiting(const Designs &designs, const Model &model, Part part) const {
  const std::vector<ShellChoice> named = shells_named(model, features_);
  std::vector<Part> parts = covered_parts(whole_board, region_count(model));
  std::erase_if(parts, [part](Part one) { return (one == whole_board) != (part == whole_board); });
  Strings suiting = transformed(named, &ShellChoice::name);
  for (const Design &design : designs) {
    const std::vector<ShellChoice> fitting = filtered(named, [&](const ShellChoice &shell) {
      const Model fitted = with_shell(model, shell);
      return std::ranges::any_of(
          parts, [&](Part one) { return plan_loads(design, fitted, one).has_value(); });
    });
    std::erase_if(suiting, [&fitting](const std::string &name) {
      return !fitting.empty() && !contains(fitting, name, &ShellChoice::name);
    });
  }
  return suiting;
}

bool Needs::lacks_common_shell(const Model &model, Part part) {
  return part != whole_board && !model.shell_choices.empty() && shells_for(model, part).empty();
}

std::optional<Bits> Needs::place_beside(const Layout &layout, const Bits &closed, std::size_t count,
                                        const Preference &preference, const Bits &cleaning) {
  const auto then_none = [](std::vector<Bits> choices) {
    std::erase(choices, Bits{});
    choices.emplace_back();
    return choices;
  };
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
      return layout.board_of(other) == layout.board_of(bit);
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
