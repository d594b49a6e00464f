// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga check: whether fpga.yaml, Slurm's settings and this node's agent agree.
#include "sfpga/check.h"

#include <set>

#include "backend/operations.h"
#include "bitstream/catalog.h"
#include "core/abilities.h"
#include "core/progress.h"
#include "sfpga/commands.h"
#include "sfpga/output.h"

namespace sfpga::cli {
namespace {

// A group's mistakes are not the site's.
Strings catalog_problems(const Config &config, Strings &warnings) {
  const Catalog catalog(config);
  Strings problems;
  for (const std::string &name : catalog.names()) {
    if (const auto design = catalog.find(name, ""); !design)
      (catalog.part_of(name) ? warnings : problems).push_back(design.error().message);
  }
  return problems;
}

Strings model_problems(const Config &config, Strings &warnings) {
  Strings problems = config.withheld();
  std::set<std::string> seen;
  for (const NodeGroup &group : config.groups) {
    for (const Board &board : group.layout.boards()) {
      if (!seen.insert(board.model.name).second) continue;
      if (const std::string gap = cleaning_gap(board.model); !gap.empty()) warnings.push_back(gap);
      const Status usable = check_cleaning_designs(board.model);
      if (!usable) problems.push_back(usable.error().message);
    }
  }
  for (const auto &entry : config.pools) {
    const Model &model = entry.second.model();
    const Status usable = seen.insert(model.name).second ? check_cleaning_designs(model) : Status{};
    if (!usable) problems.push_back(usable.error().message);
  }
  return problems;
}

Strings find_problems(const Options &options, bool offline, Strings &warnings) {
  const Result<Config> config = slurm::load_config(options.config_file);
  if (!config) return {config.error().message};
  Strings problems = catalog_problems(*config, warnings);
  append(problems, model_problems(*config, warnings));
  if (offline) return problems;
  append(problems, slurm_problems(*config, warnings));
  const std::string node = options.node_name();
  if (config->has_agent(node)) {
    append(problems, node_problems(*config, node, warnings));
  } else if (!options.node.empty() && !config->is_plain(node)) {
    problems.push_back(fmt::format("fpga.yaml lists no boards for {}", quote(node)));
  }
  return problems;
}

}  // namespace

Result<int> check(const Options &options, bool offline) {
  Strings warnings;
  const Strings problems =
      with_progress("checking", [&] { return find_problems(options, offline, warnings); });
  if (options.json) {
    print_json({{"ok", problems.empty()}, {"problems", problems}, {"warnings", warnings}});
  } else {
    for (const std::string &warning : warnings) warn(warning);
    for (const std::string &problem : problems) fmt::print("{}\n", problem);
    fmt::print("{}\n", problems.empty() ? "no problems found"
                                        : counted(problems.size(), "problem") + " found");
  }
  return problems.empty() ? 0 : 1;
}

}  // namespace sfpga::cli
