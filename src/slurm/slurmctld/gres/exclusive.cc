// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/gres/exclusive.h"

#include "slurm/slurmctld/gres/job_gres.h"

namespace sfpga::slurm {
namespace {

// What is refused of a job that asks for FPGAs must not fail one that has asked for none.
bool could_be_an_fpga_job(const job_record_t &job) {
  const bool is_away = job.fed_details != nullptr && !fed_mgr_is_origin_job_id(job.job_id);
  return job.kill_on_node_fail != 0 && (job.bit_flags & CRON_JOB) == 0 && !is_away;
}

}  // namespace

bool has_untyped_fpgas(const node_record_t *node) {
  return std::ranges::any_of(split(text_of(node->config_ptr->gres)), [](const std::string &item) {
    const Strings fields = split(item, ":");
    return !fields.empty() && fields[0] == gres_name &&
           (fields.size() == 1 || parse_unsigned(fields[1]));
  });
}

bool takes_boards(const Config &config, const job_record_t &job) {
  if (!config.exclusive_takes_boards || !takes_whole_nodes(job)) return false;
  const std::vector<GresItem> items = fpga_items(job);
  if (items.empty()) return !note_of(job, &JobNotes::no_gres) && could_be_an_fpga_job(job);
  return items.size() == 1 && !items[0].is_per_task && !note_of(job, &JobNotes::links);
}

// A step has one count for all its nodes, so it gets the lowest.
void note_all_are_taken(job_record_t &job) {
  const gres_job_state_t &entry = *fpga_entries(job.gres_list_req).at(0);
  Request least{entry.type_name, Layout::most_offers};
  for (std::size_t offset = 0; offset < job.node_cnt; ++offset)
    least.count =
        std::min(least.count, covers(entry, offset) ? entry.gres_cnt_node_alloc[offset] : 0);
  set_note(job, &JobNotes::own_gres, text_of(job.tres_per_node));
  if (least.count > 0) write_requests(job.tres_per_node, job.tres_per_task, {least});
}

void restore_own_gres(job_record_t &job) {
  const auto own = note_of(job, &JobNotes::own_gres);
  if (!own) return;
  assign_string(job.tres_per_node, *own);
  if (own->empty()) xfree(job.tres_per_node);
  set_note(job, &JobNotes::own_gres, std::nullopt);
}

void settle_whole_plain_nodes(const Config &config, job_record_t &job) {
  if (config.plain_nodes.empty() || !takes_whole_nodes(job)) return;
  const std::vector<node_record_t *> nodes = nodes_of(job);
  const auto is_ours = [&config](const node_record_t *node) {
    return config.layout_of(node->name) != nullptr;
  };
  if (std::ranges::any_of(nodes, has_untyped_fpgas) || std::ranges::any_of(nodes, is_ours))
    forget_whole_node_fpgas(job);
}

void untype_whole_plain_nodes(const Config &config, job_record_t &job) {
  if (config.plain_nodes.empty() || !takes_whole_nodes(job) ||
      std::ranges::none_of(nodes_of(job), has_untyped_fpgas))
    return;
  for (gres_job_state_t *entry : fpga_entries(job.gres_list_alloc)) {
    if (text_of(entry->type_name) == board_type) set_type(*entry, "");
  }
}

void forget_whole_node_fpgas(job_record_t &job) {
  if (job.gres_list_req == nullptr || asks_in_another_form(job) || has_taken_all(job)) return;
  const std::vector<GresItem> asked = fpga_items(job);
  // A job that asks for no FPGAs may have been exclusive at its last test.
  if (!takes_whole_nodes(job) && !asked.empty()) return;
  std::size_t kept = 0;
  // What the job asked for comes first.
  for (gres_state_t *gres : items_of<gres_state_t>(job.gres_list_req)) {
    if (gres->plugin_id != gres_id(gres_name)) continue;
    if (kept++ >= asked.size()) {
      list_delete_ptr(job.gres_list_req, gres);
    } else if (!asked[kept - 1].is_per_task) {
      static_cast<gres_job_state_t *>(gres->gres_data)->gres_per_node = asked[kept - 1].count;
    }
  }
  // cons_tres finds no node for a job whose list is empty.
  if (list_count(job.gres_list_req) == 0) FREE_NULL_LIST(job.gres_list_req);
}

}  // namespace sfpga::slurm
