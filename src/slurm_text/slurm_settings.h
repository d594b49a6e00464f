// SPDX-License-Identifier: GPL-2.0-or-later
// Parses our settings in slurm.conf, and checks that Slurm's own are as slurm-fpga needs them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "config/config.h"
#include "model/network.h"

namespace sfpga {

// This starts the reason of each job that we hold and each node that we drain.
inline const std::string reason_prefix = "fpga: ";

// The values of fpga_placement.
enum class Placement {
  first_fit,    // Take the lowest-numbered free units.
  round_robin,  // Take the board, and there the units, that were given out longest ago.
  pack,         // Keep a job's regions on one board, leave whole boards whole, stay near its cores.
  hybrid,       // Pack, but among equals take what has the design, or else what is missed least.
  delay,        // Take what has the design before all else, and otherwise go as hybrid.
};

struct SwitchParameters {
  Placement placement = Placement::hybrid;
  unsigned delay_s = 30;  // Placement::delay lets a job wait so long for a cleaning.
  Channel first_channel = 1;
  std::chrono::seconds audit_interval{60};
};

// Refuses any parameter that it does not know.
Result<SwitchParameters> parse_switch_parameters(std::string_view text);

inline constexpr std::uint32_t suggested_channel_count = 2048;

// Gives the count of the channel licence in slurm.conf's Licenses, which is the number of channels.
Result<std::uint32_t> parse_channel_count(std::string_view licenses);

// Fails unless Licenses has one for each slot of the pool.
Status check_pool_license(std::string_view licenses, const Pool &pool);

// Gives the value that Licenses needs, with the site's other licences kept.
std::string needed_licenses(std::string_view licenses, const Pools &pools);

inline const std::string select_plugin_file = "select_cons_tres.so";

// Gives the select plugin's file that Slurm tries first, or "".
Path first_select_plugin(const std::string &plugin_dirs);
// Fails unless the first select plugin is ours, which is known by our other plugins beside its
// folder. `ours` is the folder to suggest.
Status check_select_comes_first(const std::string &plugin_dirs, const Path &ours);
bool is_our_select_plugin(const Path &file);

// The settings of slurm.conf, as Slurm holds them.
struct SlurmSettings {
  std::string gres_types;
  std::string switch_type;
  std::string switch_parameters;
  std::string job_submit_plugins;
  std::string select_type;
  std::string preempt_type;
  std::string preempt_parameters;
  std::string task_plugin;
  std::string proctrack_type;
  std::string licenses;
  std::string accounting_tres;
  bool uses_accounting = false;
  bool enforces_associations = false;
  bool prolog_contain = false;
  bool prolog_defer_batch = false;
  bool prolog_run_in_job = false;
  bool prolog_no_hold = false;
  Strings other_prolog_flags;
};

struct CgroupSettings {
  bool constrains_devices = false;
  bool is_disabled = false;
};

// Each of these lists what is wrong, with the line that mends it. Slurm takes only a setting's last
// line, so that line has what the site has set already.
Strings scheduling_problems(const SlurmSettings &settings);
Strings confinement_problems(const SlurmSettings &settings, const CgroupSettings &cgroup);
Strings accounting_problems(const SlurmSettings &settings, const Config &config);
Strings preemption_problems(const SlurmSettings &settings, const Config &config);

// Slurm evicts jobs in order until the new one fits, and each further pass can spare some of them.
// It takes a pass for each victim to spare all that are not in the way.
std::size_t needed_reorder_count(const Config &config);

// Gives the entries that AccountingStorageTRES needs.
Strings accounting_tres(const Config &config);

}  // namespace sfpga
