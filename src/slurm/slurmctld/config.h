// SPDX-License-Identifier: GPL-2.0-or-later
// The configuration as slurmctld read it at its last start or reconfigure.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "config/config.h"
#include "slurm_text/slurm_settings.h"

namespace sfpga::slurm {

struct ControllerConfig : Config {
  SwitchParameters parameters;
  std::uint32_t channel_count = 0;
  std::map<std::string, std::uint32_t> group_ids;  // Has each known group that fpga.yaml names.
  // A mistake in fpga.yaml or slurm.conf. It never stops slurmctld: running jobs go on, pending
  // FPGA jobs are held, and new ones are refused with this text.
  std::string problem;
  // Says why the select plugin is not loaded, and what to do. It is empty if the plugin is loaded.
  std::string lack_of_select;
  bool has_topology = false;  // Some nodes are nearer to each other than to the rest.
};

std::shared_ptr<const ControllerConfig> current_config();
void reload_config();

}  // namespace sfpga::slurm
