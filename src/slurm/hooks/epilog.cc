// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/hooks/epilog.h"

#include <utility>

#include "slurm/hooks/libraries.h"

#include "slurm/compat/headers.h"

namespace sfpga::slurm {
namespace {

bool is_added = false;
char *sites_plugins = nullptr;

}  // namespace

void add_prep_plugin() noexcept {
  // Without our switch plugin no job has anything of ours, and PluginDir may lack our folder.
  if (!is_our_switch()) return;
  // Ours comes first, since Slurm stops at one that fails.
  sites_plugins = slurm_conf.prep_plugins;
  slurm_conf.prep_plugins =
      xstrdup_printf("fpga,%s", sites_plugins != nullptr ? sites_plugins : "");
  is_added = true;
  // Without a list of Epilog scripts, slurmd calls no plugin for a job whose slurmstepds have all
  // been killed. An empty list runs no script.
  if (slurm_conf.epilog == nullptr && main_library().has_agent())
    slurm_conf.epilog = allocate<char *>();
}

void note_prep_plugin_is_loaded() noexcept {
  if (!std::exchange(is_added, false)) return;
  xfree(slurm_conf.prep_plugins);
  slurm_conf.prep_plugins = sites_plugins;
}

}  // namespace sfpga::slurm
