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

std::vector<Candidate> candidates(const Layout &layout, const Bits &held, std::string_view type) {
  std::vector<Candidate> boards(layout.boards().size());
  std::vector<bool> taken(layout.offers().size());
  for (const std::size_t bit : held) {
    boards[layout.offers().at(bit).unit.board].split = true;
    for (const std::size_t other : layout.overlapping(bit)) taken[other] = true;
  }
  for (std::size_t bit = 0; bit < taken.size(); ++bit) {
    const Offer &offer = layout.offers()[bit];
    if (taken[bit] || offer.type != type) continue;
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

}  // namespace

std::optional<Bits> place(const Layout &layout, const Bits &held, std::string_view type,
                          std::size_t count, Placement placement) {
  std::vector<Candidate> boards = candidates(layout, held, type);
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

}  // namespace sfpga
