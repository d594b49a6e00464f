// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/select/wrapper.h"

#include <atomic>
#include <mutex>

#include "slurm/guard.h"
#include "slurm/slurmctld/config.h"
#include "slurm/slurmctld/controller.h"
#include "slurm/slurmctld/select/dropped_lists.h"
#include "slurm/slurmctld/select/job_test.h"

namespace sfpga::slurm {
namespace {

std::atomic<void *> cons_tres = nullptr;
JobTest::Hook cons_tres_job_test = nullptr;
int (*cons_tres_count_nodes)() = nullptr;
// From 26.05 nodes are counted under their read lock, which an estimate can hold at the same time.
std::mutex counts_mutex;

template <typename Pointer>
Pointer symbol_of(void *plugin, const char *name) {
  return reinterpret_cast<Pointer>(dlsym(plugin, name));
}

// Gives null for a plugin that Slurm would skip, and for a copy of ours.
void *open_cons_tres(const Path &file) {
  void *plugin = dlopen(file.c_str(), RTLD_LAZY);
  if (plugin == nullptr) return nullptr;
  const auto *version = symbol_of<const std::uint32_t *>(plugin, "plugin_version");
  const auto init = symbol_of<int (*)()>(plugin, "init");
  if (dlsym(plugin, "sfpga_is_wrapper") == nullptr && version != nullptr &&
      *version == SLURM_VERSION_NUMBER && init != nullptr && init() == SLURM_SUCCESS)
    return plugin;
  dlclose(plugin);
  return nullptr;
}

int open_wrapper() noexcept {
  return guarded_status([]() -> Status {
    for (const std::string &folder : split(text_of(slurm_conf.plugindir), ":")) {
      void *plugin = open_cons_tres(Path(folder) / select_plugin_file);
      if (plugin == nullptr) continue;
      cons_tres_job_test = symbol_of<JobTest::Hook>(plugin, "select_p_job_test");
      cons_tres_count_nodes = symbol_of<int (*)()>(plugin, "select_p_select_nodeinfo_set_all");
      cons_tres = plugin;
      return {};
    }
    return fail("PluginDir lacks Slurm's own {}", select_plugin_file);
  });
}

void close_wrapper() noexcept {
  if (void *plugin = cons_tres.exchange(nullptr)) plugin_unload(plugin);
}

// An exception leaves the job pending.
int job_test(job_record_t *job, bitstr_t *nodes, std::uint32_t min_nodes, std::uint32_t max_nodes,
             std::uint32_t req_nodes, std::uint16_t mode, list_t *preemptable, list_t **preempted,
             resv_exc_t *reserved, will_run_data_t *window) noexcept {
  const JobTest test{cons_tres_job_test, *job,      nodes,    min_nodes, max_nodes, req_nodes, mode,
                     preemptable,        preempted, reserved, window};
  std::unique_lock lock(counts_mutex, std::defer_lock);
  if (!test.may_write_nodes()) lock.lock();
  int code = SLURM_ERROR;
  guarded([&] {
    free_dropped_lists(test);
    code = test_job(test);
  });
  return code;
}

// For a node's AllocTRES, this counts each unit that a job has or blocks under each of its types,
// as CfgTRES does. Slurm's own counts would run below zero if that lasted.
void count_blocked_units(const ControllerConfig &config, Overrides &counts) {
  for (int index = 0; const node_record_t *node = next_node(&index); ++index) {
    auto gres = NodeGres::of(*node);
    if (!gres || gres->is_idle()) continue;
    const Layout *layout = config.layout_of(node->name);
    if (layout != nullptr && gres->has_records_of(*layout)) gres->count_blocked(*layout, counts);
  }
}

int count_nodes() noexcept {
  const std::scoped_lock lock(counts_mutex);
  Overrides counts;
  guarded([&] { count_blocked_units(*current_config(), counts); });
  return cons_tres_count_nodes();
}

SelectHook find_hook(const char *name) noexcept {
  const std::string_view wanted = name;
  if (wanted == "select_p_job_test") return reinterpret_cast<SelectHook>(job_test);
  if (wanted == "select_p_select_nodeinfo_set_all")
    return reinterpret_cast<SelectHook>(count_nodes);
  return symbol_of<SelectHook>(cons_tres, name);
}

}  // namespace

bool is_select_wrapped() { return cons_tres != nullptr; }

}  // namespace sfpga::slurm

extern "C" const SelectWrapper sfpga_select_wrapper{
    sfpga::slurm::open_wrapper, sfpga::slurm::close_wrapper, sfpga::slurm::find_hook};
