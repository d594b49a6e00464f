// SPDX-License-Identifier: GPL-2.0-or-later
// Which of a node's free units a job gets.
#pragma once

#include <optional>
#include <string_view>

#include "model/fit.h"
#include "model/layout.h"
#include "slurm_text/slurm_settings.h"

namespace sfpga {

// What speaks for or against one unit, for one job.
struct UnitScore {
  bool holds_design = false;
  bool is_far = false;  // The unit is far from all of the job's cores.
  // These two count events, so that a higher one is later. 0 is never.
  std::uint64_t given_at = 0;
  // This is when a job left something in the unit that a new job would destroy. Reuses add to it.
  std::uint64_t left_at = 0;
};

struct Preference {
  Preference(Placement how, std::vector<UnitScore> of_bits = {})
      : placement(how), scores(std::move(of_bits)) {}

  UnitScore of(std::size_t bit) const { return bit < scores.size() ? scores[bit] : UnitScore{}; }
  bool seeks_designs() const {
    return placement == Placement::hybrid || placement == Placement::delay;
  }

  Placement placement;
  std::vector<UnitScore> scores;  // There is one for each bit. Without any, all units are alike.
  // If this is set, any free board but the node's last may be broken up to keep more designs.
  bool may_spread = false;
  // Only these bits split their boards. It is set if some of `held` are merely to be avoided.
  std::optional<Bits> in_use;
  // These of `held` are closed to the job, but keep no board from being switched for it.
  Bits merely_closed;
};

// Picks `count` bits of `type` that overlap nothing in `held`, or nothing if too few are free.
std::optional<Bits> place(const Layout &layout, const Bits &held, std::string_view type,
                          std::size_t count, const Preference &preference);

// Picks as place() does, among the units that the job's designs fit.
std::optional<Bits> place_designs(const Layout &layout, const Bits &held, std::string_view type,
                                  std::size_t count, const Preference &preference, DesignFit &fit);

}  // namespace sfpga
