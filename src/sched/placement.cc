// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/placement.h"

#include <algorithm>
#include <array>
#include <span>

namespace sfpga {
namespace {

struct Candidate {
  bool split = false;  // Another job is on the board, so taking more breaks up nothing.
  Part regions = 0;
  bool covers_regions = false;  // The free unit is the whole board, which blocks its regions.
  Bits free;
  Bits all;  // These are the board's bits of every type, free or not.
};

template <typename Filter>
std::vector<Candidate> candidates(const Layout &layout, const Bits &held, std::string_view type,
                                  const Preference &preference, Filter is_wanted) {
  std::vector<Candidate> boards(layout.boards().size());
  const std::vector<bool> taken = layout.blocked_by(held);
  for (const std::size_t bit : preference.in_use ? *preference.in_use : held)
    boards[layout.board_of(bit)].split = true;
  for (std::size_t bit = 0; bit < taken.size(); ++bit) {
    const Offer &offer = layout.offers()[bit];
    boards[offer.unit.board].all.push_back(bit);
    if (taken[bit] || offer.type != type || !is_wanted(offer.unit)) continue;
    Candidate &board = boards[offer.unit.board];
    board.free.push_back(bit);
    board.regions = region_count(layout.boards()[offer.unit.board]);
    board.covers_regions = offer.unit.part == whole_board && board.regions > 0;
  }
  return filtered(std::move(boards), [](const Candidate &board) { return !board.free.empty(); });
}

// Lowest is best, and earlier entries count before later ones.
using Rank = std::array<std::uint64_t, 10>;

Rank rank_unit(std::size_t bit, const Preference &preference) {
  const UnitScore score = preference.of(bit);
  if (preference.placement == Placement::round_robin) return {score.given_at};
  if (!preference.seeks_designs()) return {};
  return score.holds_design ? Rank{} : Rank{1, score.left_at};
}

// What the job would take of one board, whose free units are sorted by their rank.
struct Share {
  Share(const Candidate &board, std::size_t wanted, const Preference &preference)
      : size(std::min(wanted, board.free.size())), is_far(preference.of(board.free[0]).is_far) {
    if (!preference.seeks_designs()) return;
    for (const std::size_t bit : std::span(board.free).first(size)) {
      const UnitScore score = preference.of(bit);
      hits += score.holds_design ? 1 : 0;
      if (!score.holds_design) latest_loss = std::max(latest_loss, score.left_at);
    }
  }

  std::size_t size;
  bool is_far;
  std::size_t hits = 0;  // So many of the units have the design.
  std::uint64_t latest_loss = 0;
};

Rank rank_board(const Candidate &board, std::size_t wanted, bool spreads,
                const Preference &preference) {
  if (preference.placement == Placement::first_fit) return {};
  if (preference.placement == Placement::round_robin) {
    std::uint64_t given_at = 0;
    for (const std::size_t bit : board.all)
      given_at = std::max(given_at, preference.of(bit).given_at);
    return {given_at};
  }
  const Share share(board, wanted, preference);
  const std::size_t misses = wanted - share.hits;
  return {preference.placement == Placement::delay ? misses : 0,
          wanted - share.size,
          board.split || spreads ? 0U : 1U,
          misses,
          board.covers_regions ? 1U : 0U,
          share.latest_loss,
          board.split ? 0U : 1U,
          share.is_far ? 1U : 0U,
          board.free.size(),
          static_cast<std::uint64_t>(board.regions)};
}

std::optional<Bits> choose(std::vector<Candidate> boards, std::size_t count,
                           const Preference &preference) {
  for (Candidate &board : boards) {
    std::ranges::sort(board.free, {},
                      [&](std::size_t bit) { return std::pair(rank_unit(bit, preference), bit); });
  }
  Bits chosen;
  while (chosen.size() < count) {
    if (boards.empty()) return std::nullopt;
    const std::size_t wanted = count - chosen.size();
    const bool spreads =
        preference.may_spread && std::ranges::count(boards, false, &Candidate::split) > 1;
    const auto board = std::ranges::min_element(boards, {}, [&](const Candidate &one) {
      return rank_board(one, wanted, spreads, preference);
    });
    const Share share(*board, wanted, preference);
    // `delay` takes only the units that have the design, since another board may have it too.
    const bool takes_only_hits = preference.placement == Placement::delay && share.hits > 0;
    const auto end = board->free.begin() +
                     static_cast<std::ptrdiff_t>(takes_only_hits ? share.hits : share.size);
    chosen.insert(chosen.end(), board->free.begin(), end);
    board->free.erase(board->free.begin(), end);
    board->split = true;
    if (board->free.empty()) boards.erase(board);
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
    if (fit.check(chosen.size(), layout.model_of(unit), unit.part)) chosen.push_back(bit);
    if (chosen.size() == count) return chosen;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Bits> place(const Layout &layout, const Bits &held, std::string_view type,
                          std::size_t count, const Preference &preference) {
  return choose(candidates(layout, held, type, preference, any_unit), count, preference);
}

std::optional<Bits> place_designs(const Layout &layout, const Bits &held, std::string_view type,
                                  std::size_t count, const Preference &preference, DesignFit &fit) {
  const auto takes_any = [&](const Unit &unit) {
    return fit.all_fit(layout.model_of(unit), unit.part);
  };
  auto chosen = choose(candidates(layout, held, type, preference, takes_any), count, preference);
  Bits all_free;
  for (const Candidate &board : candidates(layout, held, type, preference, any_unit)) {
    if (!chosen) chosen = match_in_order(layout, board.free, count, fit);
    append(all_free, board.free);
  }
  return chosen ? chosen : match_in_order(layout, all_free, count, fit);
}

}  // namespace sfpga
