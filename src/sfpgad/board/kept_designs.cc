// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/kept_designs.h"

namespace sfpga {

std::string contents_of(const Loads &loads) {
  std::string text;
  for (const auto &[part, image] : loads)
    text += fmt::format("{}:{}:{};", part, image.sha256, image.overlay_sha256);
  return text;
}

const KeptDesign *KeptDesigns::find(Part part) const {
  const auto found = by_part_.find(part);
  return found != by_part_.end() ? &found->second : nullptr;
}

bool KeptDesigns::is_at(Part part, KeptDesign::Stage stage) const {
  const KeptDesign *kept = find(part);
  return kept != nullptr && kept->stage == stage;
}

void KeptDesigns::put(Part part, KeptDesign kept) {
  forget(part);
  by_part_[part] = std::move(kept);
}

void KeptDesigns::forget(Part part) {
  std::erase_if(by_part_, [part](const auto &entry) { return parts_overlap(entry.first, part); });
}

void KeptDesigns::note_left(Part part, const JobRun &job, Clock::time_point idle_until) {
  if (!is_at(part, KeptDesign::Stage::in_use) || by_part_.at(part).job != job) return forget(part);
  by_part_.at(part).stage = KeptDesign::Stage::left;
  by_part_.at(part).idle_until = idle_until;
}

void KeptDesigns::note_wiped(Part part) {
  if (is_at(part, KeptDesign::Stage::left)) by_part_.at(part).stage = KeptDesign::Stage::wiped;
}

}  // namespace sfpga
