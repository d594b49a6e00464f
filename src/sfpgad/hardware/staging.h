// SPDX-License-Identifier: GPL-2.0-or-later
// Copies a design into the store. From then on only the copies are hashed, identified and loaded.
#pragma once

#include <map>

#include "config/config.h"
#include "model/design.h"
#include "sfpgad/hardware/store.h"
#include "util/file.h"

namespace sfpga {

struct StagingOrder {
  Design design;
  std::vector<std::pair<std::string, Part>> targets;  // Each a model's name, and a part of it.
  std::string folder;                                 // Which does not exist yet.
  std::string catalog_dir;
  ListedDesigns listed_designs;
  StoreSettings store;
  std::uint32_t job_id = 0;
  std::uint32_t uid = 0;
};

// With no targets yet, and the catalogue of `config`.
StagingOrder staging_order(const Design &design, const Path &folder, const Config &config,
                           const Store &store, std::uint32_t job_id, std::uint32_t uid);

// Fails unless `sent` are the user_files() of sound designs: one for all `count` units, or one
// each.
Status check_sent(const Designs &designs, const std::vector<FileDescriptor> &sent,
                  std::size_t count);
// Those of `sent` that belong to one of the designs.
std::vector<int> files_of(const Design &design, const Designs &designs,
                          const std::vector<FileDescriptor> &sent);

// Gives the design with the copies' paths and facts, unpacked. Images for other targets stay
// behind. `files` are the design's user_files(), open.
Result<Design> stage_design(const StagingOrder &order, const std::vector<FileDescriptor> &files);

}  // namespace sfpga
