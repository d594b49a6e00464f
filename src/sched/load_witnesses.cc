// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/load_witnesses.h"

#include "util/text.h"

namespace sfpga {
namespace {

// These bound the memory. What is forgotten costs only another try.
constexpr std::size_t most_loads = 4096;
constexpr std::size_t most_refusals = 256;  // This limit is for each unit.

}  // namespace

std::vector<LoadWitnesses::Place> LoadWitnesses::note_loaded(const Load &load, const Place &place) {
  if (loaded_.size() >= most_loads) loaded_.clear();
  loaded_[load] = place;
  refused_.erase(place);

  std::vector<Place> at_fault;
  for (const auto &[other, loads] : refused_) {
    if (contains(loads, load)) at_fault.push_back(other);
  }
  for (const Place &other : at_fault) refused_.erase(other);
  return at_fault;
}

std::optional<LoadWitnesses::Place> LoadWitnesses::note_refused(const Load &load,
                                                                const Place &place) {
  const auto witness = loaded_.find(load);
  if (witness != loaded_.end() && witness->second != place) {
    refused_.erase(place);
    return witness->second;
  }
  std::vector<Load> &loads = refused_[place];
  if (loads.size() < most_refusals && !contains(loads, load)) loads.push_back(load);
  return std::nullopt;
}

}  // namespace sfpga
