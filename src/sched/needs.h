// SPDX-License-Identifier: GPL-2.0-or-later
// Which units of one type will do for a job: those that its designs fit, with the shell that it
// named and the ports that its links need.
#pragma once

#include <optional>
#include <string>

#include "sched/placement.h"
#include "sched/request.h"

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

  // Takes a unit that is `cleaning` only if it must. The bits are in the order of the designs.
  std::optional<Bits> place(const Layout &layout, const Bits &held, std::size_t count,
                            Preference preference, const Bits &cleaning = {});

 private:
  Bits of_other_shells(const Layout &layout) const;
  Bits on_busy_boards(const Layout &layout, const Preference &preference,
                      const Bits &cleaning) const;

  Request asked_;
  Designs designs_;
  DesignFit fit_;
  Strings features_;
  unsigned ports_;
  bool needs_shell_ = true;
};

}  // namespace sfpga
