// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/layout.h"

#include <fmt/format.h>

#include <algorithm>

namespace sfpga {

std::size_t count_of(const TypeCounts &types, std::string_view type) {
  const auto found = std::ranges::find(types, type, &TypeCount::type);
  return found == types.end() ? 0 : found->count;
}

bool units_overlap(const Unit &left, const Unit &right) {
  return left.board == right.board && parts_overlap(left.part, right.part);
}

Layout::Layout(std::vector<Board> boards) : boards_(std::move(boards)) {
  for (std::size_t board = 0; board < boards_.size(); ++board) {
    has_shell_choices_ = has_shell_choices_ || !boards_[board].model.shell_choices.empty();
    for (Part part = whole_board; part < region_count(boards_[board]); ++part) {
      units_.push_back({unit_name(boards_[board], part), board, part});
    }
  }
  add_offers();
  overlapping_.resize(offers_.size());
  for (std::size_t bit = 0; bit < offers_.size(); ++bit) {
    for (std::size_t other = 0; other < offers_.size(); ++other) {
      if (units_overlap(offers_[bit].unit, offers_[other].unit)) overlapping_[bit].push_back(other);
    }
  }

  std::string described;
  for (const auto &[unit, type] : offers_)
    described += fmt::format("{} {} {};", boards_[unit.board].address, unit.name, type);
  // Running jobs keep the result, so it must be the same in every release.
  fingerprint_ = fmt::format("{:016x}", fnv1a_hash(described));
}

// The order keeps slurmctld alive. Before our hook runs, Slurm picks the lowest free bits among
// those that the requested units overlap, and it crashes if one such bit overlaps two units of the
// requested type, as a board's bit does for tenants. So the indivisible units come first: each
// free unit contains one of them, and Slurm's pick never gets past them.
void Layout::add_offers() {
  for (const Unit &unit : units_) {
    if (unit.part != whole_board) offer(unit, tenant_type);
  }
  for (const bool divided : {false, true}) {
    for (const Unit &unit : units_) {
      if (unit.part == whole_board && (region_count(boards_[unit.board]) > 0) == divided) {
        offer(unit, board_type);
      }
    }
  }
  for (const Unit &unit : units_) {
    const Model &model = boards_[unit.board].model;
    const std::string &second_name = unit.part == whole_board
                                         ? model.gres_type
                                         : model.region_types[static_cast<std::size_t>(unit.part)];
    if (!second_name.empty()) offer(unit, second_name);
  }
  for (const Unit &unit : units_) {
    const Model &model = boards_[unit.board].model;
    const std::string &own =
        unit.part == whole_board ? model.own_board_type : model.own_region_type;
    if (!own.empty() && !has_type(unit.name, own)) offer(unit, own);
  }
}

void Layout::offer(const Unit &unit, const std::string &type) {
  if (!boards_[unit.board].model.withheld.empty()) return;
  offers_.push_back({unit, type});
  const auto known = std::ranges::find(types_, type, &TypeCount::type);
  if (known == types_.end()) {
    types_.push_back({type, 1});
  } else {
    ++known->count;
  }
}

const Unit *Layout::find_unit(std::string_view name) const {
  const auto found = std::ranges::find(units_, name, &Unit::name);
  return found == units_.end() ? nullptr : &*found;
}

bool Layout::has_type(std::string_view unit, std::string_view type) const {
  return std::ranges::any_of(
      offers_, [&](const Offer &offer) { return offer.unit.name == unit && offer.type == type; });
}

Bits Layout::bits_of_type(std::string_view type) const {
  return bits_where([type](const Offer &offer) { return offer.type == type; });
}

Bits Layout::bits_of_board(std::size_t board) const {
  return bits_where([board](const Offer &offer) { return offer.unit.board == board; });
}

std::vector<bool> Layout::blocked_by(const Bits &held) const {
  std::vector<bool> blocked(offers_.size());
  for (const std::size_t bit : held) {
    for (const std::size_t other : overlapping(bit)) blocked[other] = true;
  }
  return blocked;
}

Strings Layout::unit_names(const Bits &bits) const {
  std::vector<const Unit *> units;
  for (const std::size_t bit : bits) units.push_back(&offers_.at(bit).unit);
  std::ranges::sort(units, {}, [](const Unit *unit) { return std::pair(unit->board, unit->part); });
  return transformed(units, &Unit::name);
}

std::string Layout::gres() const {
  return join(transformed(types_, [](const TypeCount &entry) {
    return "fpga:" + entry.type + ":" + std::to_string(entry.count);
  }));
}

Strings Layout::features() const {
  Strings names;
  for (const Board &board : boards_) {
    if (board.model.withheld.empty()) append(names, board.model.features);
  }
  return distinct(names);
}

}  // namespace sfpga
