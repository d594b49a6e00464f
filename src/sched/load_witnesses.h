// SPDX-License-Identifier: GPL-2.0-or-later
// Finds a unit at fault that refuses a design which its like on another board loads.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/board.h"

namespace sfpga {

class LoadWitnesses {
 public:
  // A partial image is for one region, so only the same part of the same model can bear witness.
  struct Load {
    std::string design;  // It names the very bytes.
    std::string model;
    Part part = whole_board;

    // NOLINTNEXTLINE(modernize-use-nullptr): the 0 that the compiler compares with is no pointer.
    auto operator<=>(const Load &) const = default;
  };
  struct Place {
    std::string node;
    std::string unit;

    // NOLINTNEXTLINE(modernize-use-nullptr): the 0 that the compiler compares with is no pointer.
    auto operator<=>(const Place &) const = default;
  };

  // Gives those that have refused it, and have loaded nothing since.
  std::vector<Place> note_loaded(const Load &load, const Place &place);
  // Gives another that has loaded it.
  std::optional<Place> note_refused(const Load &load, const Place &place);

 private:
  std::map<Load, Place> loaded_;
  std::map<Place, std::vector<Load>> refused_;
};

}  // namespace sfpga
