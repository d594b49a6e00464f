// SPDX-License-Identifier: GPL-2.0-or-later
// Copies a design into the store. From then on only the copies are hashed, identified and loaded.
#pragma once

#include <functional>

#include "config/config.h"
#include "model/design.h"
#include "sfpgad/hardware/store.h"
#include "util/file.h"

namespace sfpga {

// Each target is the name of a model, and a part of it.
using StagingTargets = std::vector<std::pair<std::string, Part>>;

struct StagingOrder {
  Design design;
  StagingTargets targets;
  std::string folder;  // The copies go into this folder, which does not exist yet.
  std::string catalog_dir;
  ListedDesigns listed_designs;
  Strings site_formats;
  StoreSettings store;
  std::uint32_t job_id = 0;
  std::uint32_t uid = 0;
};

// For whom designs are copied, and where to.
struct Staging {
  const Store &store;
  const Config &config;  // Only its catalogue is used.
  std::uint32_t job_id = 0;
  std::uint32_t uid = 0;
  std::function<std::string()> next_folder;  // Names a new folder within the job's.
};

// Has a worker copy each design, and gives one for each of `targets`. There must be one design for
// all of them, or one for each. `sent` are the user_files() of the designs.
Result<Designs> stage_designs(const Staging &staging, const Designs &designs,
                              const std::vector<FileDescriptor> &sent,
                              const StagingTargets &targets);

// Runs in the worker, and gives the design with the copies' paths and facts, unpacked. Images for
// other targets stay behind. `files` are the design's user_files(), open.
Result<Design> stage_design(const StagingOrder &order, const std::vector<FileDescriptor> &files);

}  // namespace sfpga
