// SPDX-License-Identifier: GPL-2.0-or-later
// The part of `sfpga check` that compares Slurm's nodes with those of fpga.yaml.
#include "sfpga/check/check.h"

#include "slurm/api/site_files.h"
#include "slurm_text/gres_text.h"
#include "slurm_text/slurm_file.h"

namespace sfpga::cli {
namespace {

bool has_fpgas_of(const Layout &layout, const std::string &gres) {
  const auto counts = [](const std::string &list) {
    std::map<std::string, std::uint64_t> by_type;
    for (const ShownGres &shown : read_gres_list(list)) {
      if (shown.item.name == gres_name) by_type[shown.item.type] += shown.item.count;
    }
    return by_type;
  };
  return counts(gres) == counts(layout.gres());
}

// Gives the Gres= that the layout needs, together with the node's other GRES.
std::string needed_gres(const std::string &present, const Layout &layout) {
  Strings items;
  for (const ShownGres &shown : read_gres_list(present)) {
    if (shown.item.name != gres_name) items.push_back(shown.text);
  }
  append(items, split(layout.gres()));
  return layout.gres().empty() ? "no FPGAs in Gres=" : "Gres=" + join(items);
}

Strings reason_problems(const slurm::NodeStatuses &nodes) {
  Strings problems;
  std::map<std::string, Strings> by_slurms_reason;
  for (const auto &[name, node] : nodes) {
    if (node.reason.starts_with(reason_prefix)) {
      problems.push_back(fmt::format("{} is drained; mend this and resume it: {}", name,
                                     node.reason.substr(reason_prefix.size())));
    }
    if (node.reason.starts_with("gres/" + gres_name)) by_slurms_reason[node.reason].push_back(name);
  }
  for (const auto &[reason, names] : by_slurms_reason) {
    problems.push_back(fmt::format(
        "Slurm has taken {} out; restart slurmctld and slurmd with the same files, and resume: {}",
        slurm::as_host_list(names), reason));
  }
  return problems;
}

Strings pool_problems(const Config &config, const slurm::NodeStatuses &nodes, Strings &warnings) {
  Strings problems;
  for (const auto &[name, pool] : config.pools) {
    std::set<std::string> unknown;
    std::set<std::string> short_of_some;
    for (const PoolBoard &board : pool.boards) {
      for (const std::string &node : board.nodes) {
        if (!nodes.contains(node)) unknown.insert(node);
        if (!pool.nodes.contains(node)) short_of_some.insert(node);
      }
    }
    if (!unknown.empty())
      problems.push_back(fmt::format("the pool {} names nodes that Slurm does not know: {}", name,
                                     join({unknown.begin(), unknown.end()})));
    if (!short_of_some.empty())
      warnings.push_back(
          fmt::format("no job of the pool {} runs where only some of its boards are reached: {}",
                      name, join({short_of_some.begin(), short_of_some.end()})));
  }
  return problems;
}

Strings feature_warnings(const Config &config, slurm::NodeStatuses nodes) {
  Strings warnings;
  for (const NodeGroup &group : config.groups) {
    std::map<Strings, Strings> nodes_by_lack;
    for (const std::string &name : group.nodes) {
      Strings missing = group.layout.features();
      for (const std::string &feature : nodes[name].features) std::erase(missing, feature);
      if (!missing.empty()) nodes_by_lack[missing].push_back(name);
    }
    for (const auto &[missing, names] : nodes_by_lack) {
      warnings.push_back(fmt::format(
          "--constraint cannot choose a shell; in slurm.conf, add to the Features= of {}: {}",
          slurm::as_host_list(names), join(missing)));
    }
  }
  return warnings;
}

Strings missing_node_problems(const Config &config, const slurm::NodeStatuses &nodes,
                              const std::optional<GresByNode> &in_file) {
  const auto is_declared = [&](const std::string &name) {
    if (!in_file) return nodes.contains(name);
    return in_file->contains(name) || (nodes.contains(name) && nodes.at(name).is_dynamic);
  };
  Strings problems;
  for (const NodeGroup &group : config.groups) {
    const Strings missing = filtered(group.nodes, std::not_fn(is_declared));
    if (missing.empty()) continue;
    problems.push_back(
        fmt::format("fpga.yaml has {}, and slurm.conf does not; add a NodeName line that has {}",
                    slurm::as_host_list(missing), needed_gres("", group.layout)));
  }
  return problems;
}

Strings stale_nodes(const Config &config, const slurm::NodeStatuses &nodes,
                    const GresByNode &in_file) {
  Strings stale;
  for (const auto &[name, gres] : in_file) {
    const Layout *layout = config.layout_of(name);
    if (layout != nullptr && has_fpgas_of(*layout, gres) &&
        (!nodes.contains(name) || !has_fpgas_of(*layout, nodes.at(name).gres))) {
      stale.push_back(name);
    }
  }
  return stale;
}

}  // namespace

Result<GresByNode> read_gres_of_nodes(const Path &slurm_conf, Strings &problems) {
  GresByNode nodes;
  Strings repeated;
  std::string by_default;
  for (const Fields &line : TRY(lines_that_set("nodename", slurm_conf))) {
    const std::string gres = line.contains("gres") ? line.at("gres") : by_default;
    if (to_lower(line.at("nodename")) == "default") {
      by_default = gres;
      continue;
    }
    for (const std::string &name :
         slurm::expand_host_list(line.at("nodename")).value_or(Strings{})) {
      if (!nodes.insert_or_assign(name, gres).second && !contains(repeated, name))
        repeated.push_back(name);
    }
  }
  if (!repeated.empty()) {
    problems.push_back(fmt::format(
        "slurm.conf has several NodeName lines for {}, which slurmctld refuses; make them one",
        slurm::as_host_list(repeated)));
  }
  return nodes;
}

Strings gres_problems(const Config &config, const GresByNode &nodes) {
  std::map<std::string, Strings> nodes_by_need;
  Strings unlisted;
  for (const auto &[name, gres] : nodes) {
    const Layout *layout = config.layout_of(name);
    if (layout != nullptr && !has_fpgas_of(*layout, gres))
      nodes_by_need[needed_gres(gres, *layout)].push_back(name);
    if (layout == nullptr && !config.is_plain(name) && !fpgas_in(gres).empty())
      unlisted.push_back(name);
  }
  Strings problems;
  for (const auto &[need, names] : nodes_by_need)
    problems.push_back(fmt::format("in slurm.conf, change the NodeName line of {} to have {}",
                                   slurm::as_host_list(names), need));
  if (!unlisted.empty()) {
    problems.push_back(fmt::format(
        "slurm.conf gives {0} FPGAs; add to fpga.yaml under nodes, or as: plain_nodes: \"{0}\"",
        slurm::as_host_list(unlisted)));
  }
  return problems;
}

Strings running_node_problems(const Config &config, const slurm::NodeStatuses &nodes,
                              const std::optional<GresByNode> &in_file, Strings &warnings) {
  GresByNode others;
  for (const auto &[name, node] : nodes) {
    if (!in_file || (node.is_dynamic && !in_file->contains(name))) others[name] = node.gres;
  }
  Strings problems = gres_problems(config, others);
  append(problems, missing_node_problems(config, nodes, in_file));
  const Strings stale = stale_nodes(config, nodes, in_file.value_or(GresByNode{}));
  if (!stale.empty())
    problems.push_back(fmt::format(
        "slurmctld has another Gres= for {} than slurm.conf; restart it and their slurmd",
        slurm::as_host_list(stale)));
  append(problems, reason_problems(nodes));
  append(problems, pool_problems(config, nodes, warnings));
  append(warnings, feature_warnings(config, nodes));
  return problems;
}

}  // namespace sfpga::cli
