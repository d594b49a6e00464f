// SPDX-License-Identifier: GPL-2.0-or-later
// Which shell each board of a node has, and which boards a job can have switched to another.
//
// slurmctld decides each job's shells as it starts, and the node makes them so. A board is switched
// only if no other job has a part of it, and if all of it is in service.
#pragma once

#include <map>

#include "sched/placement.h"

namespace sfpga {

// It has a name for each board, or "" for one with a fixed shell. Without any, shells do not count.
using BoardShells = Strings;

// What one running job has of one node.
struct Tenancy {
  std::uint32_t job = 0;
  Bits bits;
  std::int64_t until = 0;
};

using Tenancies = std::vector<Tenancy>;

// Goes by what the node has `reported` for a board's name, or else by the model's first shell.
BoardShells shells_of(const Layout &layout, const Fields &reported = {});

// Chooses a board of the `foreign` bits that nothing `held` is on. It takes one whose shell other
// boards have too, and then the one that was given out longest ago.
std::optional<std::size_t> board_to_switch(const Layout &layout, const BoardShells &shells,
                                           const Bits &foreign, const Bits &held,
                                           const Preference &preference);

// cons_tres cannot see that a region with another shell is of use only once its board is empty. So
// this gives those of the `foreign` regions to hide, such that `count` of the `usable` are free
// just when enough boards are. Jobs end in the order of `leaving`, and any other never does.
Bits hidden_until_switch(const Layout &layout, const Bits &usable, const Bits &foreign,
                         std::size_t count, const Bits &held, const Tenancies &leaving);

// What slurmctld remembers of one node's shells.
class ShellHistory {
 public:
  void note_start(const Fields &shells);
  void note_end(const Layout &layout, const Strings &units, std::int64_t now);

  // A board with jobs has their shell, even if its node has yet to say so.
  BoardShells present(const Layout &layout, Fields reported, const Bits &held) const;
  // Gives until when the board is left to the jobs that need its shell.
  std::int64_t kept_until(const Board &board) const;

 private:
  Fields promised_;
  std::map<std::string, std::int64_t> last_used_;
};

inline Bits without(const Bits &bits, const Bits &others) {
  return filtered(bits, [&others](std::size_t bit) { return !contains(others, bit); });
}

}  // namespace sfpga
