// SPDX-License-Identifier: GPL-2.0-or-later
// The part of `sfpga check` that looks at Slurm's settings. It reads the files first, so that it
// can tell why slurmctld does not start, and what the next restart would break.
#include "core/gres_text.h"
#include "sfpga/check.h"
#include "sfpga/slurm_file.h"
#include "slurm/api/cluster.h"
#include "slurm/api/site_files.h"

namespace sfpga::cli {
namespace {

// Slurm takes a file that is missing for an empty one.
Result<std::vector<SlurmLine>> read_if_there(const Path &file, Includes includes) {
  return path_exists(file) ? read_slurm_file(file, includes) : std::vector<SlurmLine>{};
}

Result<CgroupSettings> read_cgroup_conf(const Path &file) {
  Fields values;
  for (const SlurmLine &line : TRY(read_if_there(file, Includes::paths))) {
    for (const auto &[key, value] : TRY(within(line.place, read_pairs(line.text))))
      values[key] = to_lower(value);
  }
  return CgroupSettings{contains(Strings{"yes", "true", "up", "1"}, values["constraindevices"]),
                        values["cgroupplugin"] == "disabled"};
}

Status check_plugstack(const Path &file) {
  for (const SlurmLine &line : TRY(read_if_there(file, Includes::patterns))) {
    Strings words = split(line.text, " \t");
    std::erase(words, "");
    if (words.size() < 2 || Path(words[1]).filename() != "spank_fpga.so") continue;
    const bool is_there = Path(words[1]).is_relative() || path_exists(words[1]);
    if (words[0] == "required" && is_there) return {};
    return fail("{} has '{} {}'; make it: required {}/spank_fpga.so", line.place, words[0],
                words[1], PLUGIN_DIR);
  }
  return fail("{} needs the line: required {}/spank_fpga.so", file.native(), PLUGIN_DIR);
}

Strings plugin_problems(const std::string &plugin_dirs) {
  Strings missing;
  for (const char *file :
       {"switch_fpga.so", "job_submit_fpga.so", "gres_fpga.so", "gres_fpga_mgmt.so"}) {
    const auto has_it = [file](const std::string &dir) { return path_exists(Path(dir) / file); };
    if (std::ranges::none_of(split(plugin_dirs, ":"), has_it)) missing.emplace_back(file);
  }
  if (missing.empty()) return {};
  return {fmt::format("PluginDir lacks {}; set PluginDir={}:{}", join(missing, ", "), PLUGIN_DIR,
                      plugin_dirs)};
}

Strings setting_problems(const Config &config, const slurm::ClusterSettings &cluster) {
  const SlurmSettings &settings = cluster.settings;
  Strings problems = plugin_problems(cluster.plugin_dirs);
  append(problems, scheduling_problems(settings));
  append(problems, confinement_problems(settings, cluster.cgroup));
  append(problems, accounting_problems(settings, config));
  append(problems, preemption_problems(settings, config));
  for (const auto &entry : config.pools) {
    const Status licensed = check_pool_license(settings.licenses, entry.second);
    if (!licensed)
      problems.push_back(licensed.error().message +
                         "; set Licenses=" + needed_licenses(settings.licenses, config.pools));
  }
  return problems;
}

// Configless Slurm has fetched slurm.conf into this process's memory.
bool has_no_files(const slurm::ClusterSettings &local) {
  return local.slurm_conf.native().starts_with("/proc/");
}

Strings file_problems(const Config &config, slurm::ClusterSettings local) {
  const Path folder = local.slurm_conf.parent_path();
  const Result<CgroupSettings> cgroup = read_cgroup_conf(folder / "cgroup.conf");
  local.cgroup = cgroup.value_or(CgroupSettings{true});
  Strings problems = setting_problems(config, local);
  if (!cgroup) problems.push_back(cgroup.error().message);
  const Status plugstack = check_plugstack(
      folder / (local.plugstack_file.empty() ? "plugstack.conf" : local.plugstack_file));
  if (!plugstack) problems.push_back(plugstack.error().message);
  return problems;
}

std::set<std::string> fpga_items(const std::string &gres) {
  std::set<std::string> items;
  for (const ShownGres &shown : fpgas_in(gres)) items.insert(shown.text);
  return items;
}

// With the node's other GRES.
std::string needed_gres(const std::string &present, const Layout &layout) {
  Strings items;
  for (const ShownGres &shown : read_gres_list(present)) {
    if (shown.item.name != gres_name) items.push_back(shown.text);
  }
  append(items, split(layout.gres()));
  return layout.gres().empty() ? "without FPGAs in Gres=" : "Gres=" + join(items);
}

Strings gres_problems(const Config &config, const slurm::NodeStatuses &nodes) {
  Strings problems;
  std::map<std::string, Strings> nodes_by_need;
  for (const NodeGroup &group : config.groups) {
    for (const std::string &name : group.nodes) {
      const std::string present = nodes.contains(name) ? nodes.at(name).gres : "";
      if (!nodes.contains(name) || fpga_items(present) != fpga_items(group.layout.gres()))
        nodes_by_need[needed_gres(present, group.layout)].push_back(name);
    }
  }
  for (const auto &[need, names] : nodes_by_need)
    problems.push_back(
        fmt::format("slurm.conf needs NodeName={} {}", slurm::as_host_list(names), need));
  Strings unlisted;
  for (const auto &[name, node] : nodes) {
    // slurmctld shows the Gres= that a node registered, so only this tells of a changed slurm.conf.
    if (node.reason.starts_with(reason_prefix)) {
      problems.push_back(fmt::format("{} is drained; mend this and resume it: {}", name,
                                     node.reason.substr(reason_prefix.size())));
    }
    if (config.layout_of(name) == nullptr && !config.is_plain(name) && !fpgas_in(node.gres).empty())
      unlisted.push_back(name);
  }
  if (!unlisted.empty()) {
    problems.push_back(fmt::format(
        "slurm.conf gives {0} FPGAs; add to fpga.yaml under nodes, or as: plain_nodes: \"{0}\"",
        slurm::as_host_list(unlisted)));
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
          "--constraint cannot choose a shell; slurm.conf lacks NodeName={} Features={}",
          slurm::as_host_list(names), join(missing)));
    }
  }
  return warnings;
}

// Without the line that mends it: slurmctld rewrites some lists, so that can differ from a file's.
std::string complaint_in(const std::string &problem) {
  return problem.substr(0, problem.find("; set "));
}

// Those that the files, if this host has any, do not have too.
Result<Strings> controller_problems(const Config &config, const std::optional<Strings> &of_files,
                                    Strings &warnings) {
  const slurm::ClusterSettings running = TRY(slurm::load_settings());
  if (running.version != slurm::built_for_slurm()) {
    warnings.push_back(
        fmt::format("slurmctld is Slurm {}, and this slurm-fpga was built for {}; each host needs "
                    "the build for its own Slurm",
                    running.version, slurm::built_for_slurm()));
  }
  Strings problems = setting_problems(config, running);
  for (const std::string &known : of_files.value_or(Strings{}))
    std::erase_if(problems, [&known](const std::string &own) {
      return complaint_in(own) == complaint_in(known);
    });
  // Its nodes' Gres= is then as old.
  if (of_files && !problems.empty()) {
    return Strings{
        fmt::format("slurmctld has not read these files; restart it and every slurmd. Its settings "
                    "have {}, such as: {}",
                    counted(problems.size(), "problem"), problems[0])};
  }
  const auto nodes = TRY(slurm::load_nodes());
  append(problems, gres_problems(config, nodes));
  append(problems, pool_problems(config, nodes, warnings));
  append(warnings, feature_warnings(config, nodes));
  return problems;
}

}  // namespace

Strings slurm_problems(const Config &config, Strings &warnings) {
  const slurm::ClusterSettings local = slurm::local_settings();
  if (!local.settings.proctrack_type.ends_with("cgroup"))
    warnings.emplace_back(
        "a job's processes could escape Slurm; set ProctrackType=proctrack/cgroup");
  std::optional<Strings> of_files;
  if (has_no_files(local)) {
    warnings.emplace_back(
        "this host has no copy of plugstack.conf; run this on the controller too");
  } else {
    of_files = file_problems(config, local);
  }
  Strings problems = of_files.value_or(Strings{});
  const Result<Strings> more = controller_problems(config, of_files, warnings);
  append(problems, more ? *more : Strings{more.error().message});
  return problems;
}

}  // namespace sfpga::cli
