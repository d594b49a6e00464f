// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga config: the lines that Slurm's own files need for this fpga.yaml.
#include "configured.h"
#include "sched/request.h"
#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "slurm/api/site_files.h"
#include "slurm_text/slurm_settings.h"

namespace sfpga::cli {
namespace {

Strings slurm_conf_lines(const Config &config) {
  Strings lines{fmt::format("PluginDir={}:{}:{}", SELECT_DIR, PLUGIN_DIR, SLURM_PLUGIN_DIR),
                "GresTypes=fpga_mgmt,fpga",
                "SwitchType=switch/fpga",
                "JobSubmitPlugins=fpga",
                "SelectType=select/cons_tres",
                "PrologFlags=Contain,DeferBatch",
                "ProctrackType=proctrack/cgroup",
                "TaskPlugin=task/cgroup",
                fmt::format("PreemptParameters=reorder_count={}", needed_reorder_count(config)),
                "Licenses=" + needed_licenses("", config.pools),
                "AccountingStorageTRES=" + join(accounting_tres(config))};
  for (const NodeGroup &group : config.groups) {
    if (group.layout.offers().empty()) continue;
    const std::string features = join(group.layout.features());
    lines.push_back(fmt::format("NodeName={} Gres={}{}", group.host_list, group.layout.gres(),
                                features.empty() ? "" : " Features=" + features));
  }
  return lines;
}

// A GRES type weighs as much as the dearest unit that it can give.
std::string billing_weights(const Config &config) {
  std::map<std::string, Part> weights;
  for (const NodeGroup &group : config.groups) {
    for (const Offer &offer : group.layout.offers()) {
      const Part regions = offer.unit.part == whole_board
                               ? region_count(group.layout.boards()[offer.unit.board])
                               : 1;
      weights[offer.type] = std::max({weights[offer.type], regions, 1});
    }
  }
  Strings items;
  for (const std::string &type : config.types())
    items.push_back(fmt::format("GRES/fpga:{}={}", type, weights[type]));
  for (const auto &entry : config.pools)
    items.push_back(fmt::format("License/{}=1", entry.second.license()));
  return join(items);
}

}  // namespace

Result<int> config(const Options &options) {
  const Config site = TRY(slurm::load_config(options.config_file));
  for (const std::string &reason : site.withheld()) warn(reason);
  const Strings slurm_conf = slurm_conf_lines(site);
  const std::string cgroup_conf = "ConstrainDevices=yes";
  const std::string plugstack_conf = "required " PLUGIN_DIR "/spank_fpga.so";
  if (options.json) {
    print_json({{"slurm.conf", slurm_conf},
                {"cgroup.conf", Strings{cgroup_conf}},
                {"plugstack.conf", Strings{plugstack_conf}},
                {"billing_weights", billing_weights(site)}});
    return 0;
  }
  fmt::print(
      "# slurm.conf. Where a setting or a NodeName line exists already, add to it.\n"
      "# AccountingStorageTRES is only for a cluster with slurmdbd.\n{}\n"
      "# To bill a board as its regions together, give a partition these beside its other "
      "weights:\n"
      "# TRESBillingWeights={}\n\n"
      "# cgroup.conf\n{}\n\n# plugstack.conf\n{}\n",
      join(slurm_conf, "\n"), billing_weights(site), cgroup_conf, plugstack_conf);
  return 0;
}

}  // namespace sfpga::cli
