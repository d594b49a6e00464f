// SPDX-License-Identifier: GPL-2.0-or-later
// Which units of one type will do for a job: those that its designs fit, with the shell that it
// named and the ports that its links need.
#pragma once

#include <optional>
#include <string>

#include "sched/request.h"
#include "sched/shells.h"

namespace sfpga {

class Needs {
 public:
  // `designs` are none, one for all units, or one for each.
  Needs(Request asked, Designs designs, std::string_view constraint, unsigned ports = 0);
  Needs(const Needs &) = delete;
  Needs &operator=(const Needs &) = delete;

  const Request &asked() const { return asked_; }
  const Designs &designs() const { return designs_; }
  // From now on the boards with the named shell are only preferred.
  void accept_other_shells() { needs_shell_ = false; }

  // Gives the bits of the asked type that the job can never use.
  Bits unfit(const Layout &layout);
  // Gives the bits of the asked type that the job can use, and that `held` leaves free.
  Bits usable(const Layout &layout, const Bits &held = {});
  // Tells whether each usable unit takes every one of the designs.
  bool fits_evenly(const Layout &layout);

  // Says why one of the asked units that `held` leaves free will not do, or gives "".
  std::string misfit(const Layout &layout, const Bits &held = {});

  // Takes a unit that is `cleaning`, or a board to switch, only if it must. The bits are in the
  // order of the designs.
  std::optional<Bits> place(const Layout &layout, const Bits &held, std::size_t count,
                            Preference preference, const Bits &cleaning = {},
                            const BoardShells &shells = {});

  // Gives the shells that suit all the designs in such a unit. A board is free to take a shell for
  // its own design, so its list can be empty.
  const Strings &shells_for(const Model &model, Part part);
  // Gives the usable bits whose board has none of those shells.
  Bits foreign(const Layout &layout, const BoardShells &shells);
  // Narrows down each board's `choices` to the shells that suit the `picked` units.
  void narrow_shells(const Layout &layout, const Bits &picked,
                     std::map<std::size_t, Strings> &choices);

 private:
  std::optional<Bits> place_beside(const Layout &layout, const Bits &closed, std::size_t count,
                                   const Preference &preference, const Bits &cleaning);
  Strings shells_suiting(const Designs &designs, const Model &model, Part part) const;
  bool lacks_common_shell(const Model &model, Part part);
  Bits of_other_shells(const Layout &layout) const;
  Bits on_busy_boards(const Layout &layout, const Preference &preference,
                      const Bits &cleaning) const;

  Request asked_;
  Designs designs_;
  Strings features_;
  DesignFit fit_;
  std::map<std::pair<std::string, bool>, Strings> shells_;  // By model, and for a whole board.
  unsigned ports_;
  bool needs_shell_ = true;
};

}  // namespace sfpga
