// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/hardware/known_designs.h"

#include "bitstream/resolve.h"

namespace sfpga {

Trial try_known_designs(const Config &config, const Model &model, Part part,
                        const std::function<Status(const Design &)> &load) {
  // An entry of the catalogue can be the one at fault, and so can a second.
  constexpr std::size_t enough_refusals = 2;
  Strings refusals;
  for (const Design &design : designs_to_try(config, model, part, most_trials)) {
    const Status loaded = load(design);
    if (loaded) return {Trial::Verdict::loads};
    if (loaded.error().cause == Cause::timeout)
      return {Trial::Verdict::hangs, loaded.error().message};
    if (loaded.error().cause == Cause::refused) refusals.push_back(loaded.error().message);
  }
  if (refusals.size() < enough_refusals) return {};
  return {Trial::Verdict::refuses, "it refuses the catalogue's designs: " + refusals.front()};
}

Cause cause_of_refusal(const Trial &trial, const Model &model, const std::function<bool()> &clean) {
  if (trial.blames_hardware()) return Cause::node;
  if (trial.verdict != Trial::Verdict::loads && !is_cleaned_by_a_load(model)) return Cause::refused;
  // A part that loads another design has refused this one for the design's own sake.
  return clean() ? Cause::unspecified : Cause::node;
}

}  // namespace sfpga
