// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/shells.h"

#include <set>

namespace sfpga {
namespace {

bool touches(const Layout &layout, const Bits &bits, std::size_t board) {
  return std::ranges::any_of(bits, [&](std::size_t bit) { return layout.board_of(bit) == board; });
}

// Gives for each bit how many jobs must have left until it is free, or more than there are.
std::vector<std::size_t> turns_until_free(const Layout &layout, const Bits &held,
                                          const Tenancies &leaving) {
  std::map<std::size_t, std::size_t> of_held;
  for (const std::size_t bit : held) of_held[bit] = leaving.size() + 1;
  for (std::size_t nth = 0; nth < leaving.size(); ++nth) {
    for (const std::size_t bit : leaving[nth].bits) of_held[bit] = nth + 1;
  }
  std::vector<std::size_t> turns(layout.offers().size());
  for (const auto &[bit, turn] : of_held) {
    for (const std::size_t other : layout.overlapping(bit))
      turns[other] = std::max(turns[other], turn);
  }
  return turns;
}

}  // namespace

BoardShells shells_of(const Layout &layout, const Fields &reported) {
  if (!layout.has_shell_choices()) return {};
  return transformed(layout.boards(), [&reported](const Board &board) -> std::string {
    const std::vector<ShellChoice> &choices = board.model.shell_choices;
    const auto found = reported.find(board.name);
    if (found != reported.end() && contains(choices, found->second, &ShellChoice::name))
      return found->second;
    return choices.empty() ? "" : choices.front().name;
  });
}

std::optional<std::size_t> board_to_switch(const Layout &layout, const BoardShells &shells,
                                           const Bits &foreign, const Bits &held,
                                           const Preference &preference) {
  std::set<std::tuple<std::ptrdiff_t, std::uint64_t, std::size_t>> ranks;
  for (std::size_t board = 0; board < shells.size(); ++board) {
    if (!touches(layout, foreign, board) || touches(layout, held, board)) continue;
    std::uint64_t given_at = 0;
    for (const std::size_t bit : layout.bits_of_board(board))
      given_at = std::max(given_at, preference.of(bit).given_at);
    ranks.emplace(-std::ranges::count(shells, shells[board]), given_at, board);
  }
  return ranks.empty() ? std::nullopt : std::optional(std::get<2>(*ranks.begin()));
}

Bits hidden_until_switch(const Layout &layout, const Bits &usable, const Bits &foreign,
                         std::size_t count, const Bits &held, const Tenancies &leaving) {
  const std::vector<std::size_t> turns = turns_until_free(layout, held, leaving);
  std::vector<std::size_t> empty_at(layout.boards().size());
  for (std::size_t bit = 0; bit < turns.size(); ++bit)
    empty_at[layout.board_of(bit)] = std::max(empty_at[layout.board_of(bit)], turns[bit]);
  const auto board_turn = [&](std::size_t bit) { return empty_at[layout.board_of(bit)]; };

  // The boards come as they empty, and each begins with the region that its last job has.
  Bits hidden = filtered(foreign, [&](std::size_t bit) { return board_turn(bit) > 0; });
  std::ranges::sort(hidden, {}, [&](std::size_t bit) {
    return std::tuple(board_turn(bit), layout.board_of(bit), board_turn(bit) - turns[bit], bit);
  });
  // So many of them are among the `count` regions that can be had first, or else one.
  Bits soonest = without(usable, hidden);
  append(soonest, hidden);
  std::ranges::stable_sort(soonest, {}, [&](std::size_t bit) {
    return contains(hidden, bit) ? board_turn(bit) : turns[bit];
  });
  soonest.resize(std::min(soonest.size(), count));
  const std::size_t wanted = std::min(
      hidden.size(), std::max<std::size_t>(soonest.size() - without(soonest, hidden).size(), 1));
  const auto is_never_empty = [&](std::size_t bit) { return board_turn(bit) > leaving.size(); };
  hidden.erase(hidden.begin(),
               std::find_if(hidden.begin(), hidden.begin() + static_cast<std::ptrdiff_t>(wanted),
                            is_never_empty));
  return hidden;
}

void ShellHistory::note_start(const Fields &shells) {
  for (const auto &[board, shell] : shells) promised_[board] = shell;
}

void ShellHistory::note_end(const Layout &layout, const Strings &units, std::int64_t now) {
  for (const std::string &name : units) {
    if (const Unit *unit = layout.find_unit(name))
      last_used_[layout.boards()[unit->board].name] = now;
  }
}

BoardShells ShellHistory::present(const Layout &layout, Fields reported, const Bits &held) const {
  for (const std::size_t bit : held) {
    const auto promise = promised_.find(layout.boards()[layout.board_of(bit)].name);
    if (promise != promised_.end()) reported[promise->first] = promise->second;
  }
  return shells_of(layout, reported);
}

std::int64_t ShellHistory::kept_until(const Board &board) const {
  return last_used_.contains(board.name) ? last_used_.at(board.name) + board.model.shell_wait_s : 0;
}

}  // namespace sfpga
