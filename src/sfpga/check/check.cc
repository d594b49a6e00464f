// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga check: whether fpga.yaml, Slurm's settings and this node's agent agree.
#include "sfpga/check/check.h"

#include <set>

#include "backend/operations.h"
#include "bitstream/catalog.h"
#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

// A mistake in a group's part is only a warning, since it is not the site's.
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
    if (!entry.second.refusal.empty())
      problems.push_back(fmt::format("the pool {}: {}", entry.first, entry.second.refusal));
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
  if (!offline) append(problems, slurm_problems(*config, warnings));
  const std::string node = options.node_name();
  if (config->has_agent(node)) {
    if (!offline) append(problems, node_problems(*config, node, warnings));
  } else if (!options.node.empty() && !config->is_plain(node)) {
    problems.push_back(no_boards_on(*config, node).value().message);
  }
  return problems;
}

Strings left_out_offline() {
  return {"slurm.conf", "cgroup.conf", "plugstack.conf",
          "slurmctld",  "sfpgad",      "the boards and their devices"};
}

void print_verdict(const Strings &problems, bool offline) {
  for (const std::string &problem : problems) fmt::print("{}\n", problem);
  if (!problems.empty()) {
    fmt::print("{} found\n", counted(problems.size(), "problem"));
  } else {
    fmt::print("{}\n",
               offline ? "fpga.yaml and the designs that it names are valid" : "no problems found");
  }
  if (offline)
    fmt::print("not checked: {}; run 'sfpga check' without --offline for those\n",
               join(left_out_offline(), ", "));
}

}  // namespace

Result<int> check(const Options &options, bool offline) {
  Strings warnings;
  const Strings problems =
      with_progress("checking", [&] { return find_problems(options, offline, warnings); });
  if (options.json) {
    Json report{{"ok", problems.empty()}, {"problems", problems}, {"warnings", warnings}};
    if (offline) report["not_checked"] = left_out_offline();
    print_json(report);
  } else {
    for (const std::string &warning : warnings) warn(warning);
    print_verdict(problems, offline);
  }
  return problems.empty() ? 0 : 1;
}

}  // namespace sfpga::cli
