// SPDX-License-Identifier: GPL-2.0-or-later
// Turns what a user typed into designs. Runs in the client, as the user.
#pragma once

#include <string_view>

#include "config/config.h"
#include "model/design.h"
#include "util/progress.h"

namespace sfpga {

// When a user's file is read. A catalogue name is always looked up at once.
enum class Binding { at_submit, at_start };

// A word without a slash is a catalogue name if the catalogue has it, and otherwise a path.
Result<Designs> resolve_designs(std::string_view option, const Config &config);

// What a job's other options mean for its designs.
struct Submission {
  Binding binding = Binding::at_submit;
  std::string array;
  Path working_dir;  // Empty for this process's working directory.
  OnCount on_task = {};
};

struct JobDesigns {
  Designs designs;
  std::string warning;  // It names a file that is yet to be made and looks like a typing mistake.
};

// Resolves a job's designs. If `option` has %a, each task of the array gets designs of its own.
Result<JobDesigns> resolve_for_job(std::string_view option, const Config &config,
                                   const Submission &job);

// Gives an absolute path that ends in a name, and not in "/", "." or "..". It expands ~ and ~USER,
// which a shell leaves alone after "--option=" or a comma.
Result<Path> design_path(const std::string &word);

// Suggests a catalogue name or a file in `folder`, in the form that did_you_mean() gives.
std::string hint_at_design(const std::string &word, const Strings &catalog_names,
                           const Path &folder);

// Gives up to `most` of the site's own catalogue designs that are known to fit, to try a unit.
Designs designs_to_try(const Config &config, const Model &model, Part part, std::size_t most);

}  // namespace sfpga
