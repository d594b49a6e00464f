// SPDX-License-Identifier: GPL-2.0-or-later
// Tells whether hardware can be loaded at all, by the catalogue's designs.
#pragma once

#include <functional>

#include "config/config.h"
#include "model/design.h"

namespace sfpga {

struct Trial {
  enum class Verdict {
    none,  // Too few of the catalogue's designs fit.
    loads,
    refuses,
    hangs,
  };
  Verdict verdict = Verdict::none;
  std::string error = {};

  bool blames_hardware() const { return verdict == Verdict::refuses || verdict == Verdict::hangs; }
};

// On such a model, a cleaning that works shows that the part can be loaded.
inline bool is_cleaned_by_a_load(const Model &model) {
  return !model.blank.empty() && model.cleaning != Cleaning::reset_only;
}

// `load` copies a design and loads it. The part must be cleaned afterwards.
Trial try_known_designs(const Config &config, const Model &model, Part part,
                        const std::function<Status(const Design &)> &load);

// Tells whose fault it is that a part refused a job's design, once the catalogue's have been tried
// in it. `clean` cleans the part, and tells whether that worked.
Cause cause_of_refusal(const Trial &trial, const Model &model, const std::function<bool()> &clean);

}  // namespace sfpga
