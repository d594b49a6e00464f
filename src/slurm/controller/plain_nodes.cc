// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/plain_nodes.h"

#include "slurm/controller/job_books.h"

namespace sfpga::slurm {

bool has_untyped_fpgas(const node_record_t *node) {
  return std::ranges::any_of(split(text_of(node->config_ptr->gres)), [](const std::string &item) {
    const Strings fields = split(item, ":");
    return !fields.empty() && fields[0] == gres_name &&
           (fields.size() == 1 || parse_unsigned(fields[1]));
  });
}

void settle_whole_plain_nodes(const Config &config, job_record_t &job) {
  if (config.plain_nodes.empty() || !takes_whole_nodes(job)) return;
  const std::vector<node_record_t *> nodes = nodes_of(job);
  const auto is_ours = [&config](const node_record_t *node) {
    return config.layout_of(node->name) != nullptr;
  };
  const bool has_untyped = std::ranges::any_of(nodes, has_untyped_fpgas);
  if (has_untyped || std::ranges::any_of(nodes, is_ours)) forget_whole_node_fpgas(job);
  for (gres_job_state_t *entry : fpga_entries(job.gres_list_alloc)) {
    if (!has_untyped || text_of(entry->type_name) != board_type) continue;
    xfree(entry->type_name);
    entry->type_id = 0;
  }
}

void forget_whole_node_fpgas(job_record_t &job) {
  if (!takes_whole_nodes(job) || asks_in_another_form(job)) return;
  std::vector<GresItem> asked = fpga_items(job);
  if (asked.size() > 1) return;
  // What the job asked for comes first.
  for (gres_state_t *gres : items_of<gres_state_t>(job.gres_list_req)) {
    if (gres->plugin_id != gres_id(gres_name)) continue;
    if (asked.empty()) {
      list_delete_ptr(job.gres_list_req, gres);
    } else {
      static_cast<gres_job_state_t *>(gres->gres_data)->gres_per_node = asked.back().count;
      asked.clear();
    }
  }
}

}  // namespace sfpga::slurm
