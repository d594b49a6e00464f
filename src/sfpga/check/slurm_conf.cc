// SPDX-License-Identifier: GPL-2.0-or-later
// The part of `sfpga check` that looks at Slurm's settings. It reads the files first, so that it
// can tell why slurmctld does not start, and what the next restart would break.
#include <dlfcn.h>
#include <grp.h>
#include <slurm/slurm.h>

#include "configured.h"
#include "sfpga/check/check.h"
#include "slurm/api/cluster.h"
#include "slurm/api/site_files.h"
#include "slurm_text/slurm_file.h"
#include "util/nearest.h"

namespace sfpga::cli {
namespace {

Result<CgroupSettings> read_cgroup_conf(const Path &file) {
  Fields values;
  for (const SlurmLine &line : TRY(read_if_there(file, Includes::paths))) {
    for (const auto &[key, value] : TRY(within(line.place, read_pairs(line.text))))
      values[key] = to_lower(value);
  }
  return CgroupSettings{contains(Strings{"yes", "true", "up", "1"}, values["constraindevices"]),
                        values["cgroupplugin"] == "disabled"};
}

bool has_plugin(const std::string &plugin_dirs, const char *file) {
  return std::ranges::any_of(split(plugin_dirs, ":"), [file](const std::string &dir) {
    return path_exists(Path(dir) / file);
  });
}

// If PluginDir lacks Slurm's own plugins, Slurm's library would end this process.
Status check_slurms_own_plugins() {
  std::optional<std::string> dirs;
  for (const Fields &line :
       lines_that_set("plugindir", slurm::default_slurm_conf()).value_or(std::vector<Fields>{}))
    dirs = line.at("plugindir");
  const auto is_slurms = [](const std::string &dir) {
    const Path file = Path(dir) / select_plugin_file;
    return path_exists(file) && !is_our_select_plugin(file);
  };
  if (!dirs || std::ranges::any_of(split(*dirs, ":"), is_slurms)) return {};
  return fail("PluginDir lacks Slurm's own plugins; set PluginDir={}:{}", *dirs, SLURM_PLUGIN_DIR);
}

// Slurm would skip a select plugin of another release, and schedule without it.
Status check_select_release(const Path &file) {
  const std::unique_ptr<void, int (*)(void *)> plugin(dlopen(file.c_str(), RTLD_LAZY), dlclose);
  const auto *version =
      plugin ? static_cast<const std::uint32_t *>(dlsym(plugin.get(), "plugin_version")) : nullptr;
  if (version != nullptr && *version == SLURM_VERSION_NUMBER) return {};
  return fail("slurmctld cannot load {}; install the build for Slurm {}", file.native(),
              slurm::built_for_slurm());
}

Strings plugin_problems(const std::string &plugin_dirs) {
  Strings missing;
  for (const char *file : {"switch_fpga.so", "job_submit_fpga.so", "gres_fpga.so",
                           "gres_fpga_mgmt.so", "prep_fpga.so"}) {
    if (!has_plugin(plugin_dirs, file)) missing.emplace_back(file);
  }
  const Status is_first = check_select_comes_first(plugin_dirs, SELECT_DIR);
  if (!missing.empty()) {
    Strings folders = split(plugin_dirs, ":");
    std::erase(folders, SELECT_DIR);
    return {fmt::format("PluginDir lacks {}; set PluginDir={}:{}:{}", join(missing, ", "),
                        SELECT_DIR, PLUGIN_DIR, join(folders, ":"))};
  }
  const Status usable =
      is_first ? check_select_release(first_select_plugin(plugin_dirs)) : is_first;
  return usable ? Strings{} : Strings{usable.error().message};
}

// Drops a problem's remedy, which can differ from a file's since slurmctld rewrites some lists.
std::string complaint_in(const std::string &problem) {
  return problem.substr(0, problem.find("; set "));
}

Strings setting_problems(const Config &config, const slurm::ClusterSettings &cluster) {
  const SlurmSettings &settings = cluster.settings;
  Strings problems = plugin_problems(cluster.plugin_dirs);
  append(problems, scheduling_problems(settings));
  append(problems, confinement_problems(settings, cluster.cgroup));
  append(problems, accounting_problems(settings, config));
  append(problems, preemption_problems(settings, config));
  // One line has to mend the channels and all pools.
  const std::string mend = "; set Licenses=" + needed_licenses(settings.licenses, config.pools);
  for (std::string &problem : problems) {
    if (problem.starts_with("Licenses")) problem = complaint_in(problem).append(mend);
  }
  for (const auto &entry : config.pools) {
    const Status licensed = check_pool_license(settings.licenses, entry.second);
    if (!licensed) problems.push_back(licensed.error().message + mend);
  }
  return problems;
}

constexpr const char *installed_plugin = PLUGIN_DIR "/spank_fpga.so";

// Also recognises a link to the plugin, or a copy of it, under another name.
bool is_our_plugin(const Path &named, const std::string &plugin_dirs) {
  if (named.filename() == Path(installed_plugin).filename()) return true;
  const Result<std::string> ours = read_regular_file(installed_plugin);
  return ours && std::ranges::any_of(split(plugin_dirs, ":"), [&](const std::string &dir) {
           return read_regular_file(dir / named) == *ours;
         });
}

// A relative name in plugstack.conf is looked for in `plugin_dirs`.
Strings plugstack_problems(const Path &file, const std::string &plugin_dirs) {
  const auto lines = read_if_there(file, Includes::patterns);
  if (!lines) return {lines.error().message};
  Strings problems;
  std::string first;
  for (const auto &[place, text] : *lines) {
    Strings words = split(text, " \t");
    std::erase(words, "");
    if (words.size() < 2 || !is_our_plugin(words[1], plugin_dirs)) continue;
    if (place == first) {
      problems.push_back(fmt::format(
          "{} loads spank_fpga.so twice, as its file is included twice; include it once", place));
    } else if (!first.empty()) {
      problems.push_back(fmt::format(
          "{} loads spank_fpga.so again, after {}; remove this duplicate line", place, first));
    } else {
      first = place;
      if (words[0] == "required" && (Path(words[1]).is_relative() || path_exists(words[1])))
        continue;
      problems.push_back(fmt::format("{} has '{} {}'; make it: required {}", place,
                                     on_one_line(words[0]), on_one_line(words[1]),
                                     installed_plugin));
    }
  }
  if (first.empty())
    problems.push_back(
        fmt::format("{} needs the line: required {}", file.native(), installed_plugin));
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
  append(problems,
         plugstack_problems(
             folder / (local.plugstack_file.empty() ? "plugstack.conf" : local.plugstack_file),
             local.plugin_dirs));
  return problems;
}

// A setting for a misspelt partition or group does nothing. But one may be made later.
Strings unknown_names(const Config &config, const Path &slurm_conf) {
  Strings partitions;
  for (const Fields &line :
       lines_that_set("partitionname", slurm_conf).value_or(std::vector<Fields>{}))
    partitions.push_back(line.at("partitionname"));
  Strings named = keys_of(config.default_requests);
  append(named, config.user_designs_on_regions.partitions);
  Strings warnings;
  for (const std::string &name : std::set(named.begin(), named.end())) {
    if (partitions.empty() || contains(partitions, name)) continue;
    warnings.push_back(
        fmt::format("fpga.yaml names the partition {}, which slurm.conf does not have{}",
                    quote(name), did_you_mean(name, partitions)));
  }
  for (const std::string &name : config.user_designs_on_regions.groups) {
    if (getgrnam(name.c_str()) == nullptr)
      warnings.push_back(
          fmt::format("fpga.yaml names the group {}, which this host does not know", quote(name)));
  }
  return warnings;
}

// Gives slurmctld's problems, without those that this host's files have too.
Result<Strings> controller_problems(const Config &config, const std::optional<Strings> &of_files,
                                    const std::optional<GresByNode> &in_file, Strings &warnings) {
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
  // The nodes are not checked then, since slurmctld's Gres= is as old as its settings.
  if (of_files && !problems.empty()) {
    return Strings{
        fmt::format("slurmctld has not read these files; restart it and every slurmd. Its settings "
                    "have {}, such as: {}",
                    counted(problems.size(), "problem"), problems[0])};
  }
  append(problems, running_node_problems(config, TRY(slurm::load_nodes()), in_file, warnings));
  return problems;
}

}  // namespace

Strings slurm_problems(const Config &config, Strings &warnings) {
  if (const Status loadable = check_slurms_own_plugins(); !loadable)
    return {loadable.error().message};
  const slurm::ClusterSettings local = slurm::local_settings();
  if (!local.settings.proctrack_type.ends_with("cgroup"))
    warnings.emplace_back(
        "a job's processes could escape Slurm; set ProctrackType=proctrack/cgroup");
  std::optional<Strings> of_files;
  std::optional<GresByNode> in_file;
  if (has_no_files(local)) {
    warnings.emplace_back(
        "this host has no copy of plugstack.conf; run this on the controller too");
  } else {
    of_files = file_problems(config, local);
    append(warnings, unknown_names(config, local.slurm_conf));
    if (const Result<GresByNode> nodes = read_gres_of_nodes(local.slurm_conf, *of_files)) {
      in_file = *nodes;
      append(*of_files, gres_problems(config, *nodes));
    } else {
      warnings.push_back("the nodes are checked only as slurmctld has them: " +
                         nodes.error().message);
    }
  }
  Strings problems = of_files.value_or(Strings{});
  const Result<Strings> more = controller_problems(config, of_files, in_file, warnings);
  append(problems, more ? *more : Strings{more.error().message});
  return problems;
}

}  // namespace sfpga::cli
