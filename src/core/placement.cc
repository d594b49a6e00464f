// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/placement.h"

#include <algorithm>
#include <tuple>

namespace sfpga {
namespace {

struct Candidate {
  bool split = false;  // Another job is on the board, so taking more breaks up nothing.
  Part regions = 0;
  Bits free;
};

template <typename Filter>
std::vector<Candidate> candidates(const Layout &layout, const Bits &held, std::string_view type,
                                  Filter is_wanted) {
  std::vector<Candidate> boards(layout.boards().size());
  std::vector<bool> taken(layout.offers().size());
  for (const std::size_t bit : held) {
    boards[layout.offers().at(bit).unit.board].split = true;
    for (const std::size_t other : layout.overlapping(bit)) taken[other] = true;
  }
  for (std::size_t bit = 0; bit < taken.size(); ++bit) {
    const Offer &offer = layout.offers()[bit];
    if (taken[bit] || offer.type != type || !is_wanted(offer.unit)) continue;
    boards[offer.unit.board].free.push_back(bit);
    boards[offer.unit.board].regions = region_count(layout.boards()[offer.unit.board]);
  }
  std::erase_if(boards, [](const Candidate &board) { return board.free.empty(); });
  return boards;
}

// The tightest board that holds all that is wanted, or else the one that holds most of it.
std::vector<Candidate>::iterator best_to_pack(std::vector<Candidate> &boards, std::size_t wanted) {
  return std::ranges::min_element(boards, {}, [wanted](const Candidate &board) {
    const std::size_t short_by = wanted - std::min(wanted, board.free.size());
    return std::tuple(short_by, !board.split, board.free.size(), board.regions);
  });
}

std::optional<Bits> choose(std::vector<Candidate> boards, std::size_t count, Placement placement) {
  Bits chosen;
  while (chosen.size() < count) {
    if (boards.empty()) return std::nullopt;
    const std::size_t wanted = count - chosen.size();
    const auto board = placement == Placement::pack ? best_to_pack(boards, wanted) : boards.begin();
    board->free.resize(std::min(wanted, board->free.size()));
    chosen.insert(chosen.end(), board->free.begin(), board->free.end());
    boards.erase(board);
  }
  std::ranges::sort(chosen);
  return chosen;
}

bool any_unit(const Unit & /*unit*/) { return true; }

// Designs go to units in the order of their names, so each takes the first after the last one's.
std::optional<Bits> match_in_order(const Layout &layout, const Bits &free, std::size_t count,
                                   DesignFit &fit) {
  Bits chosen;
  for (const std::size_t bit : free) {
    const Unit &unit = layout.offers()[bit].unit;
    if (fit.check(chosen.size(), layout.boards()[unit.board].model, unit.part))
      chosen.push_back(bit);
    if (chosen.size() == count) return chosen;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Bits> place(const Layout &layout, const Bits &held, std::string_view type,
                          std::size_t count, Placement placement) {
  return choose(candidates(layout, held, type, any_unit), count, placement);
}

std::optional<Bits> place_designs(const Layout &layout, const Bits &held, std::string_view type,
                                  std::size_t count, Placement placement, DesignFit &fit) {
  const auto takes_any = [&](const Unit &unit) {
    return fit.all_fit(layout.boards()[unit.board].model, unit.part);
  };
  auto chosen = choose(candidates(layout, held, type, takes_any), count, placement);
  Bits all_free;
  for (const Candidate &board : candidates(layout, held, type, any_unit)) {
    if (!chosen) chosen = match_in_order(layout, board.free, count, fit);
    append(all_free, board.free);
  }
  return chosen ? chosen : match_in_order(layout, all_free, count, fit);
}

}  // namespace sfpga
