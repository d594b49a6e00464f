// SPDX-License-Identifier: GPL-2.0-or-later
// Which of a node's free units a job gets.
#pragma once

#include <optional>
#include <string_view>

#include "core/fit.h"
#include "core/layout.h"

namespace sfpga {

enum class Placement {
  first_fit,  // The lowest-numbered free units.
  pack,       // Keep a job's regions on one board, and leave whole boards whole.
};

// Picks `count` bits of `type` that overlap nothing in `held`, or nothing if too few are free.
std::optional<Bits> place(const Layout &layout, const Bits &held, std::string_view type,
                          std::size_t count, Placement placement);

// The same among the units that the job's designs fit.
std::optional<Bits> place_designs(const Layout &layout, const Bits &held, std::string_view type,
                                  std::size_t count, Placement placement, DesignFit &fit);

}  // namespace sfpga
