// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/pool.h"

namespace sfpga {

std::vector<Slot> Pool::slots() const { return flattened(boards, &PoolBoard::slots); }

std::size_t Pool::slot_count() const {
  std::size_t count = 0;
  for (const PoolBoard &board : boards) count += board.slots.size();
  return count;
}

const PoolBoard *Pool::board_of(const std::string &slot) const {
  const auto found = std::ranges::find_if(
      boards, [&slot](const PoolBoard &board) { return contains(board.slots, slot, &Slot::name); });
  return found != boards.end() ? &*found : nullptr;
}

std::string Pool::license() const { return pool_license_prefix + name; }

unsigned Pool::prepare_s(std::size_t count) const {
  constexpr unsigned for_copies_and_probes = 400;
  std::size_t in_turn = 1;  // Boards are worked on side by side.
  for (const PoolBoard &board : boards)
    in_turn = std::max(in_turn, std::min(count, board.slots.size()));
  return for_copies_and_probes + grace_s +
         static_cast<unsigned>(in_turn) * (model().clean_timeout_s + model().load_timeout_s);
}

Strings SlotGrant::names() const { return transformed(slots, &Slot::name); }

}  // namespace sfpga
