// SPDX-License-Identifier: GPL-2.0-or-later
// Stands before Slurm's select/cons_tres in PluginDir, and hands slurmctld the hooks of
// slurm/slurmctld/select/wrapper.h. Before 25.11 many of Slurm's programs open this file, so it
// links to nothing of ours, and they go on to Slurm's own.
#include <dlfcn.h>

#include "configured.h"
#include "slurm/opaque.h"
#include "slurm/slurmctld/select/wrapper.h"

SFPGA_PLUGIN("cons_tres, with FPGA units", "select/cons_tres");
// With cons_tres's id, Slurm's state files read the same with this plugin and without it.
extern "C" const std::uint32_t plugin_id = SELECT_PLUGIN_CONS_TRES;
// By this symbol a wrapper tells another wrapper from Slurm's own plugin.
extern "C" const bool sfpga_is_wrapper = true;

static const SelectWrapper *wrapper = nullptr;

extern "C" int init() {
  if (dlsym(RTLD_DEFAULT, "lock_slurmctld") == nullptr) return -1;
  void *library = dlopen(PLUGIN_DIR "/libsfpga-slurm.so", RTLD_LAZY);
  if (library == nullptr) return -1;
  wrapper = static_cast<const SelectWrapper *>(dlsym(library, "sfpga_select_wrapper"));
  return wrapper != nullptr ? wrapper->open() : -1;
}

extern "C" void fini() {
  if (wrapper != nullptr) wrapper->close();
}

// Slurm looks the hooks up after init(). Each is an indirect function, so Slurm gets the address of
// cons_tres's own unless we wrap it, and no call passes through this file.
#define HOOK(name)                                                          \
  extern "C" SelectHook find_##name() {                                     \
    return wrapper != nullptr ? wrapper->find("select_p_" #name) : nullptr; \
  }                                                                         \
  extern "C" void select_p_##name() __attribute__((ifunc("find_" #name)))

HOOK(job_begin);
HOOK(job_expand);
HOOK(job_fini);
HOOK(job_ready);
HOOK(job_resized);
HOOK(job_resume);
HOOK(job_suspend);
HOOK(job_test);
HOOK(node_init);
HOOK(reconfigure);
HOOK(select_nodeinfo_set);
HOOK(select_nodeinfo_set_all);

// Slurm has this hook from 26.05.
HOOK(job_mem_reduce);

// Slurm has these hooks until 24.11.
HOOK(get_info_from_plugin);
HOOK(job_init);
HOOK(select_jobinfo_alloc);
HOOK(select_jobinfo_copy);
HOOK(select_jobinfo_free);
HOOK(select_jobinfo_get);
HOOK(select_jobinfo_pack);
HOOK(select_jobinfo_set);
HOOK(select_jobinfo_unpack);
HOOK(select_nodeinfo_alloc);
HOOK(select_nodeinfo_free);
HOOK(select_nodeinfo_get);
HOOK(select_nodeinfo_pack);
HOOK(select_nodeinfo_unpack);
HOOK(state_restore);
HOOK(state_save);
HOOK(step_finish);
HOOK(step_pick_nodes);
HOOK(step_start);
