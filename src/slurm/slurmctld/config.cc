// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/config.h"

#include <mutex>

#include "configured.h"
#include "slurm/api/site_files.h"
#include "slurm/guard.h"
#include "slurm/slurmctld/select/wrapper.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {
namespace {

struct CurrentConfig {
  std::mutex mutex;
  std::shared_ptr<const ControllerConfig> config;
};

// The holder is never destroyed, since slurmctld exits with threads still running.
CurrentConfig &current() {
  static auto *const instance = new CurrentConfig;
  return *instance;
}

Status read_config(ControllerConfig &config) {
  const Path copy = Path(text_of(slurm_conf.state_save_location)) / config_file_name;
  const Result<Config> yaml = load_config_and_keep_copy(site_config_file(), copy);
  // The last good copy still tells which nodes are plain, and which jobs get FPGAs without asking.
  static_cast<Config &>(config) = yaml ? *yaml : load_config(copy).value_or(Config{});
  const SlurmSettings settings = settings_of(slurm_conf);
  // Jobs that have only a channel go on whatever else is wrong.
  config.parameters =
      parse_switch_parameters(settings.switch_parameters).value_or(SwitchParameters{});
  config.channel_count = parse_channel_count(settings.licenses).value_or(0);
  if (!yaml) return Failure(yaml.error());
  if (const Strings problems = scheduling_problems(settings); !problems.empty()) {
    return fail("slurm.conf: {}", join(problems, ". "));
  }
  for (const std::string &group : config.user_designs_on_regions.groups) {
    if (gid_t id = 0; gid_from_string(group.c_str(), &id) == 0) {
      config.group_ids[group] = id;
    } else {
      log_error(fmt::format("user_designs_on_regions: there is no group {}", quote(group)));
    }
  }
  return {};
}

std::string why_select_is_lacking() {
  if (is_select_wrapped()) return "";
  if (const Status first = check_select_comes_first(text_of(slurm_conf.plugindir), SELECT_DIR);
      !first)
    return first.error().message;
  return fmt::format("slurmctld has skipped {}; install the build for Slurm {}, and reconfigure",
                     first_select_plugin(text_of(slurm_conf.plugindir)).native(),
                     SLURM_VERSION_STRING);
}

bool has_topology() {
  const std::string plugin = text_of(slurm_conf.topology_plugin);
  return !(plugin.ends_with("default") || plugin.ends_with("flat")) ||
         path_exists(beside_slurm_conf("topology.yaml"));
}

std::shared_ptr<const ControllerConfig> load_controller_config() {
  auto config = std::make_shared<ControllerConfig>();
  config->lack_of_select = why_select_is_lacking();
  config->has_topology = has_topology();
  if (!config->lack_of_select.empty())
    log_error("jobs that need the select plugin will not start: " + config->lack_of_select);
  if (const Status status = read_config(*config); !status) {
    config->problem = status.error().message;
    log_error("no FPGA job will start until this is mended: " + config->problem);
  }
  return config;
}

}  // namespace

std::shared_ptr<const ControllerConfig> current_config() {
  const std::scoped_lock lock(current().mutex);
  if (!current().config) current().config = load_controller_config();
  return current().config;
}

void reload_config() {
  const std::scoped_lock lock(current().mutex);
  current().config = load_controller_config();
}

}  // namespace sfpga::slurm
