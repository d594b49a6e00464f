// SPDX-License-Identifier: GPL-2.0-or-later
// Finds a unit that is at fault, because it refuses a design that a unit of its kind has loaded.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/board.h"

namespace sfpga {

class LoadWitnesses {
 public:
  // A partial image is for one region, so only the same part of the same model and shell can bear
  // witness.
  struct Load {
    std::string design;  // This identifies the design's very bytes.
    std::string model;
    Part part = whole_board;
    std::string shell = {};

    // NOLINTNEXTLINE(modernize-use-nullptr): the 0 that the compiler compares with is no pointer.
    auto operator<=>(const Load &) const = default;
  };
  struct Place {
    std::string node;
    std::string unit;

    // NOLINTNEXTLINE(modernize-use-nullptr): the 0 that the compiler compares with is no pointer.
    auto operator<=>(const Place &) const = default;
  };

  // Gives the units that have refused this load, and have loaded nothing since.
  std::vector<Place> note_loaded(const Load &load, const Place &place);
  // Gives another unit in which this load has worked, if there is one.
  std::optional<Place> note_refused(const Load &load, const Place &place);

 private:
  std::map<Load, Place> loaded_;
  std::map<Place, std::vector<Load>> refused_;
};

}  // namespace sfpga
