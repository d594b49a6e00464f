// SPDX-License-Identifier: GPL-2.0-or-later
// All that one job, or one task of an array, asks of the FPGAs of each of its nodes.
#pragma once

#include <deque>
#include <map>

#include "sched/needs.h"

namespace sfpga {

// These two have one entry for each of the job's requests.
using Counts = std::vector<std::size_t>;
using Picks = std::vector<Bits>;

inline Bits all_bits(const Picks &picks) { return flattened(picks); }

class Demand {
 public:
  // How the demand fits one kind of node.
  struct Fit {
    bool is_possible = false;  // The job can be placed there when the node is idle.
    Bits unfit;                // The job can never use these bits of its types.
    Picks usable;              // For each request, these are the other bits of its type.
    // If so, any free usable units will do. Otherwise only certain sets of them will.
    bool goes_by_count = true;
    bool minds_shells = false;      // Some usable unit will not do under each of its shells.
    bool waits_for_boards = false;  // Such a unit is a region, whose board must be empty to switch.
  };

  // `designs` must have passed check_designs(). `config` must outlive this.
  Demand(const Config &config, Requests requests, const Designs &designs,
         std::string_view constraint, unsigned ports = 0);

  const Requests &requests() const { return requests_; }
  // Gives the least that the job takes of a node.
  Counts counts() const;
  // Gives none, one for all units, or one for each unit in the order of the requests.
  const Designs &designs() const { return designs_; }
  // If so, a node with plain GRES will not do.
  bool needs_agent() const { return !designs_.empty() || ports_ > 0; }
  // Tells whether the counts of its types may not be all that the job needs of a node.
  bool needs_certain_units() const {
    return needs_agent() || has_constraint_ || requests_.size() > 1;
  }
  // If no node has enough boards with the shell that the job names, it takes others too.
  bool accepts_other_shells() const { return accepts_other_shells_; }

  // Tells whether the counts of the job's types are enough, whatever else may be wrong.
  bool has_room_in(const TypeCounts &types) const;
  const Fit &fit(const Layout &layout);

  // Whether it succeeds does not depend on `preference` or `cleaning`.
  std::optional<Picks> place(const Layout &layout, const Bits &held, const Counts &counts,
                             const Preference &preference = Placement::first_fit,
                             const Bits &cleaning = {}, const BoardShells &shells = {});
  bool can_be_placed(const Layout &layout, const Bits &held) {
    return place(layout, held, counts(), Placement::first_fit, {}, shells_of(layout)).has_value();
  }

  // Gives the shells that the boards have once the job has started on `picks`.
  BoardShells shells_after(const Layout &layout, const Picks &picks, BoardShells shells);
  // Gives the usable bits whose board would have to be switched.
  Bits foreign(const Layout &layout, const BoardShells &shells);
  // Gives the hidden_until_switch() of each request for regions.
  Bits awaiting_switch(const Layout &layout, const BoardShells &shells, const Bits &held,
                       const Bits &out, const Bits &closed, const Tenancies &leaving,
                       std::size_t tasks);

  // Says why the units that `held` leaves free will not do, although their counts are enough.
  std::string misfit(const Layout &layout, const Bits &held = {});
  std::string plain_misfit(const std::string &node) const;

 private:
  Bits dearest_to(const Layout &layout, const Bits &held, std::size_t first, std::size_t count);

  Requests requests_;
  Designs designs_;
  unsigned ports_;
  bool has_constraint_;
  bool accepts_other_shells_ = false;
  std::deque<Needs> needs_;  // There is one for each request.
  std::map<const Layout *, Fit> fits_;
};

}  // namespace sfpga
