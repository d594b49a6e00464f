// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/kept_designs.h"

namespace sfpga {

std::string contents_of(const Loads &loads) {
  std::string text;
  for (const auto &[part, image] : loads)
    text += fmt::format("{}:{}:{};", part, image.sha256, image.overlay_sha256);
  return text;
}

const Resident *Residents::find(Part part) const {
  const auto found = by_part_.find(part);
  return found != by_part_.end() ? &found->second : nullptr;
}

bool Residents::is_at(Part part, Resident::Stage stage) const {
  const Resident *resident = find(part);
  return resident != nullptr && resident->stage == stage;
}

void Residents::put(Part part, Resident resident) {
  forget(part);
  by_part_[part] = std::move(resident);
}

void Residents::forget(Part part) {
  std::erase_if(by_part_, [part](const auto &entry) { return parts_overlap(entry.first, part); });
}

void Residents::note_left(Part part, const JobRun &job, Clock::time_point idle_until) {
  if (!is_at(part, Resident::Stage::in_use) || by_part_.at(part).job != job) return forget(part);
  by_part_.at(part).stage = Resident::Stage::left;
  by_part_.at(part).idle_until = idle_until;
}

void Residents::note_wiped(Part part) {
  if (is_at(part, Resident::Stage::left)) by_part_.at(part).stage = Resident::Stage::wiped;
}

}  // namespace sfpga
