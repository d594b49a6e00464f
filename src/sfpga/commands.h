// SPDX-License-Identifier: GPL-2.0-or-later
// The subcommands of sfpga. Each prints its report and returns the exit code.
#pragma once

#include <string>

#include "slurm/api/site_files.h"
#include "util/file.h"
#include "util/text.h"

namespace sfpga::cli {

struct Options {
  Path config_file;
  bool json = false;
  std::string node;  // Empty for this node. list() and metrics() take a host list, empty for all.

  std::string node_name() const { return node.empty() ? slurm::local_node_name() : node; }
};

struct ListChoice {
  Strings states;  // Empty for all.
  bool only_sums = false;
  std::string colour = "auto";
};

struct ReportChoice {
  Strings by{"user", "account", "design"};
  std::string start;  // Empty for 30 days before the end.
  std::string end;    // Empty for now.
  Strings users;
  Strings accounts;
  bool csv = false;
};

struct TopChoice {
  Strings users;
  Strings partitions;
  bool once = false;
  unsigned interval_s = 2;
  std::string colour = "auto";
};

Result<int> top(const Options &options, const TopChoice &choice);
Result<int> history(const Options &options, const std::string &unit, const std::string &since);
Result<int> list(const Options &options, const ListChoice &choice);
Result<int> report(const Options &options, const ReportChoice &choice);
Result<int> metrics(const Options &options);
Result<int> status(const Options &options, const std::string &job);
Result<int> config(const Options &options);
// With `offline`, checks only fpga.yaml and the files that it names.
Result<int> check(const Options &options, bool offline);
// With `offline`, does not ask Slurm whether the node is drained.
Result<int> check_hardware(const Options &options, const std::string &unit,
                           const std::string &design, bool offline);
Result<int> health(const Options &options, bool is_routine);
// `nodes` is a host list.
Result<int> drain(const Options &options, const std::string &nodes, const Strings &units,
                  const std::string &reason);
Result<int> resume(const Options &options, const std::string &nodes, const Strings &units);
Result<int> resume_slots(const Options &options, const std::string &nodes);
Result<int> discover(const Options &options, const std::string &sysfs,
                     const std::string &gres_conf);
Result<int> inspect(const Options &options, const std::string &word);
Result<int> snapshots(const Options &options, bool expire);

Result<int> list_catalog(const Options &options);
Result<int> add_to_catalog(const Options &options, const std::string &name,
                           const std::string &source, const std::string &description,
                           bool is_reusable);
Result<int> remove_from_catalog(const Options &options, const std::string &name);
Result<int> delegate_catalog(const Options &options, const std::string &part,
                             const std::string &group);
Result<int> revoke_catalog(const Options &options, const std::string &part);

// The units that a command in a job works on. If nothing is set, they are those of the step.
struct UnitChoice {
  Strings units;
  bool all = false;
  bool all_nodes = false;
};

Result<int> load(const Options &options, const std::string &designs, const UnitChoice &choice);
Result<int> reset(const Options &options, const UnitChoice &choice);
// With no `words`, lists the site's actions.
Result<int> run_action(const Options &options, const Strings &words, const UnitChoice &choice);

Result<int> show_links(const Options &options, const std::string &job);
Result<int> set_links(const Options &options, const Strings &specs, std::size_t component);
// Runs one phase of set_links(), which calls it on each node.
Result<int> rewire_here(const Options &options, const Strings &words);

struct Container {
  bool is_apptainer = false;
  bool is_contained = false;
};

Result<int> env(const Options &options, const Container &container);

}  // namespace sfpga::cli
