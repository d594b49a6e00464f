// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm_text/slurm_settings.h"

#include <set>

#include "slurm_text/gres_text.h"
#include "slurm_text/job_options.h"
#include "util/nearest.h"

namespace sfpga {
namespace {

// This is the highest VXLAN id, the widest kind of id that a channel stands for.
constexpr std::uint32_t highest_channel = 0xffffff;

Result<Placement> parse_placement(const std::string &value) {
  if (value == "first_fit") return Placement::first_fit;
  if (value == "round_robin") return Placement::round_robin;
  if (value == "pack") return Placement::pack;
  if (value == "delay") return Placement::delay;
  if (value == "hybrid") return Placement::hybrid;
  return fail("fpga_placement is {}{}; use hybrid, delay, pack, round_robin or first_fit",
              quote(value),
              did_you_mean(value, {"hybrid", "delay", "pack", "round_robin", "first_fit"}));
}

Result<std::uint32_t> parse_number(std::string_view name, std::string_view value,
                                   std::uint32_t most) {
  const auto number = parse_unsigned(value);
  if (!number || *number < 1 || *number > most) {
    return fail("{} is {}; use a whole number from 1 to {}", name, quote(value), most);
  }
  return static_cast<std::uint32_t>(*number);
}

Result<SwitchParameters> parse_parameter_list(std::string_view text) {
  SwitchParameters parameters;
  std::set<std::string> seen;
  for (const std::string &item : split(text)) {
    const std::size_t equals = item.find('=');
    const std::string name = to_lower(item.substr(0, equals));
    const std::string value = equals == std::string::npos ? "" : item.substr(equals + 1);
    if (!seen.insert(name).second) return fail("{} is given twice", quote(name));
    if (name == "fpga_placement") {
      parameters.placement = TRY(parse_placement(to_lower(value)));
    } else if (name == "fpga_delay") {
      parameters.delay_s = TRY(parse_number(name, value, 86400));
    } else if (name == "fpga_first_channel") {
      parameters.first_channel = TRY(parse_number(name, value, highest_channel));
    } else if (name == "fpga_audit_interval") {
      parameters.audit_interval = std::chrono::seconds(TRY(parse_number(name, value, 86400)));
    } else {
      const Strings known{"fpga_placement", "fpga_delay", "fpga_first_channel",
                          "fpga_audit_interval"};
      return fail("{} is unknown{}; the parameters are {}", quote(name), did_you_mean(name, known),
                  join(known, ", "));
    }
  }
  return parameters;
}

// Slurm takes a plugin's name with or without its kind: task/cgroup or cgroup.
Strings plugin_names(std::string_view list) {
  Strings names = split(list);
  for (std::string &name : names) name.erase(0, name.find('/') + 1);
  return names;
}

// Gives `list` with `ours` at its end, and without the items that `is_replaced` picks.
template <typename Predicate>
std::string amended(std::string_view list, const Strings &ours, Predicate is_replaced) {
  Strings items = split(list);
  std::erase_if(items, is_replaced);
  append(items, ours);
  return join(items);
}

std::string with_plugins(std::string_view list, const Strings &ours) {
  return amended(list, ours, [&ours](const std::string &item) {
    const std::string name = join(plugin_names(item));
    return name == "none" || contains(plugin_names(join(ours)), name);
  });
}

Result<std::uint32_t> count_licenses(std::string_view licenses, const std::string &name) {
  std::uint32_t total = 0;
  for (const std::string &item : split(licenses, ",;")) {
    if (license_name(item) != name) continue;
    const std::string count = item == name ? "1" : item.substr(name.size() + 1);
    total += TRY(within("Licenses", parse_number(name, count, highest_channel)));
  }
  return total;
}

}  // namespace

Result<SwitchParameters> parse_switch_parameters(std::string_view text) {
  return within("SwitchParameters", parse_parameter_list(text));
}

Result<std::uint32_t> parse_channel_count(std::string_view licenses) {
  const std::uint32_t total = TRY(count_licenses(licenses, channel_license));
  if (total > 0) return total;
  return fail("Licenses lacks the pool of channels; set Licenses={}",
              needed_licenses(licenses, {}));
}

std::string needed_licenses(std::string_view licenses, const Pools &pools) {
  Strings ours;
  if (count_licenses(licenses, channel_license).value_or(0) == 0)
    ours.push_back(fmt::format("{}:{}", channel_license, suggested_channel_count));
  for (const auto &entry : pools)
    ours.push_back(fmt::format("{}:{}", entry.second.license(), entry.second.slot_count()));
  return amended(join(split(licenses, ",;")), ours, [&ours](const std::string &item) {
    return std::ranges::any_of(
        ours, [&item](const std::string &own) { return license_name(own) == license_name(item); });
  });
}

Status check_pool_license(std::string_view licenses, const Pool &pool) {
  const std::size_t slots = pool.slot_count();
  if (TRY(count_licenses(licenses, pool.license())) == slots) return {};
  return fail("the pool {} has {}; Licenses in slurm.conf needs {}:{}", pool.name,
              counted(slots, "slot"), pool.license(), slots);
}

Path first_select_plugin(const std::string &plugin_dirs) {
  for (const std::string &folder : split(plugin_dirs, ":")) {
    if (path_exists(Path(folder) / select_plugin_file)) return Path(folder) / select_plugin_file;
  }
  return {};
}

bool is_our_select_plugin(const Path &file) {
  return path_exists(file) && path_exists(file.parent_path() / "../switch_fpga.so");
}

Status check_select_comes_first(const std::string &plugin_dirs, const Path &ours) {
  if (is_our_select_plugin(first_select_plugin(plugin_dirs))) return {};
  Strings folders = split(plugin_dirs, ":");
  std::erase(folders, ours.native());
  folders.insert(folders.begin(), ours);
  return fail("PluginDir does not begin with our select plugin; set PluginDir={}",
              join(folders, ":"));
}

Strings scheduling_problems(const SlurmSettings &settings) {
  Strings problems;
  if (plugin_names(settings.switch_type) != Strings{"fpga"}) {
    problems.emplace_back("SwitchType is not ours; set SwitchType=switch/fpga");
  }
  // A later plugin could turn a checked request into one that crashes slurmctld.
  const Strings submit_plugins = plugin_names(settings.job_submit_plugins);
  if (submit_plugins.empty() || submit_plugins.back() != "fpga") {
    problems.push_back("JobSubmitPlugins must end with fpga; set JobSubmitPlugins=" +
                       with_plugins(settings.job_submit_plugins, {"fpga"}));
  } else if (std::ranges::count(submit_plugins, "fpga") > 1) {
    // The second would take the type and the nodes that the first has chosen for the user's own.
    problems.push_back("JobSubmitPlugins has fpga twice; set JobSubmitPlugins=" +
                       with_plugins(settings.job_submit_plugins, {"fpga"}));
  }
  if (plugin_names(settings.select_type) != Strings{"cons_tres"}) {
    problems.emplace_back(
        "no other SelectType knows GRES well enough; set SelectType=select/cons_tres");
  }
  if (const auto parsed = parse_switch_parameters(settings.switch_parameters); !parsed) {
    problems.push_back(parsed.error().message);
  }
  if (const auto parsed = parse_channel_count(settings.licenses); !parsed) {
    problems.push_back(parsed.error().message);
  }
  return problems;
}

Strings confinement_problems(const SlurmSettings &settings, const CgroupSettings &cgroup) {
  Strings problems;
  const Strings gres_types = split(settings.gres_types);
  const auto management = std::ranges::find(gres_types, management_gres_name);
  if (std::find(management, gres_types.end(), gres_name) == gres_types.end()) {
    problems.push_back("GresTypes needs fpga_mgmt and, after it, fpga; set GresTypes=" +
                       with_plugins(settings.gres_types, {management_gres_name, gres_name}));
  }
  if (!contains(plugin_names(settings.task_plugin), "cgroup")) {
    problems.push_back("TaskPlugin lacks task/cgroup; set TaskPlugin=" +
                       with_plugins(settings.task_plugin, {"task/cgroup"}));
  }
  if (cgroup.is_disabled)
    problems.emplace_back(
        "devices are not confined; remove CgroupPlugin=disabled from cgroup.conf");
  if (!cgroup.constrains_devices) {
    problems.emplace_back("devices are not confined; add ConstrainDevices=yes to cgroup.conf");
  }
  Strings flags = settings.other_prolog_flags;
  append(flags, {"Contain", "DeferBatch"});
  const std::string line = "set PrologFlags=" + join(flags);
  if (!settings.prolog_contain || !settings.prolog_defer_batch)
    problems.push_back("tasks would not wait for their FPGAs; " + line);
  if (settings.prolog_no_hold)
    problems.push_back("with NoHold tasks would not wait for their FPGAs; " + line);
  if (settings.prolog_run_in_job)
    problems.push_back("with RunInJob units would not be cleaned; " + line);
  return problems;
}

Strings accounting_problems(const SlurmSettings &settings, const Config &config) {
  Strings problems;
  if (!config.user_designs_on_regions.accounts.empty() && !settings.enforces_associations) {
    problems.emplace_back(
        "anyone can name any account, so those of user_designs_on_regions do not count; add "
        "AccountingStorageEnforce=associations");
  }
  if (!settings.uses_accounting) return problems;
  const Strings present = split(to_lower(settings.accounting_tres));
  Strings missing = accounting_tres(config);
  std::erase_if(missing,
                [&present](const std::string &tres) { return contains(present, to_lower(tres)); });
  const auto is_slurms_own = [](const std::string &tres) {
    return contains(Strings{"cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"},
                    to_lower(tres));
  };
  if (!missing.empty())
    problems.push_back("sacct and limits would miss FPGAs; set AccountingStorageTRES=" +
                       amended(settings.accounting_tres, missing, is_slurms_own));
  return problems;
}

Strings preemption_problems(const SlurmSettings &settings, const Config &config) {
  if (settings.preempt_type.empty() || settings.preempt_type.ends_with("none")) return {};
  constexpr std::string_view key = "reorder_count=";
  std::uint64_t count = 1;
  for (const std::string &item : split(to_lower(settings.preempt_parameters))) {
    if (item.starts_with(key)) count = parse_unsigned(item.substr(key.size())).value_or(1);
  }
  if (count >= needed_reorder_count(config)) return {};
  return {"preemption could evict tenants that are not in the way; set PreemptParameters=" +
          amended(settings.preempt_parameters,
                  {fmt::format("{}{}", key, needed_reorder_count(config))},
                  [key](const std::string &item) { return to_lower(item).starts_with(key); })};
}

std::size_t needed_reorder_count(const Config &config) {
  std::size_t most = 1;
  for (const NodeGroup &group : config.groups)
    most = std::max(most, group.layout.count(tenant_type));
  return most;
}

Strings accounting_tres(const Config &config) {
  Strings entries{"gres/fpga"};
  for (const std::string &type : config.types()) entries.push_back("gres/fpga:" + type);
  for (const auto &entry : config.pools) entries.push_back("license/" + entry.second.license());
  return entries;
}

}  // namespace sfpga
