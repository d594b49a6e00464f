// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/gres/job_gres.h"

#include <array>

namespace sfpga::slurm {
namespace {

bool mentions_fpgas(const char *tres) { return text_of(tres).find(gres_name) != std::string::npos; }

// Goes by the job's own request. Slurm's lists also have what --exclusive brought on plain nodes.
bool asks_for_fpgas(const job_record_t &job) {
  return !fpga_items(job).empty() || asks_in_another_form(job) || has_taken_all(job);
}

bool is_fpga(const GresItem &item) { return item.name == gres_name; }

// The site's other items stay, and ours take the place of the first FPGA.
void write_items(char *&tres, const Requests &requests, bool is_per_task) {
  std::vector<GresItem> items = parse_gres(tres);
  auto place = std::ranges::find_if(items, is_fpga) - items.begin();
  std::erase_if(items, is_fpga);
  for (const Request &request : requests)
    items.insert(items.begin() + place++, {gres_name, request.type, request.count});
  Strings spelled = is_per_task ? split(text_of(tres)) : Strings{};
  std::erase_if(spelled, [](const std::string &item) { return item.find("gres") != item.npos; });
  for (const GresItem &item : items) {
    spelled.push_back(fmt::format("gres/{}{}{}{}{}", item.name, item.type.empty() ? "" : ":",
                                  item.type, is_per_task ? '=' : ':', item.count));
  }
  assign_string(tres, join(spelled));
}

Requests requests_as_written(const job_record_t &job) {
  return transformed(fpga_items(job), [](const GresItem &item) {
    return Request{item.type, item.count, item.is_per_task};
  });
}

void set_entry_bits(gres_job_state_t &entry, std::size_t offset, std::size_t bit_count,
                    const Bits &bits) {
  if (!covers(entry, offset) || entry.gres_bit_alloc[offset] == nullptr) return;
  assign_bitmap(entry.gres_bit_alloc[offset], bit_count, bits);
  entry.gres_cnt_node_alloc[offset] = bits.size();
}

}  // namespace

std::vector<GresItem> parse_gres(const char *tres) {
  std::string text = text_of(tres);
  std::string kind = "gres";
  std::vector<GresItem> items;
  for (char *rest = text.data(); rest != nullptr;) {
    char *kind_pointer = kind.data();
    char *name = nullptr;
    char *type = nullptr;
    std::uint64_t count = 0;
    // At a malformed item this stops, and Slurm refuses the job later for the same reason.
    slurm_get_next_tres(&kind_pointer, nullptr, &name, &type, &count, &rest);
    GresItem item{take_string(name), take_string(type), count};
    if (!item.name.empty()) items.push_back(std::move(item));
  }
  return items;
}

std::vector<GresItem> parse_gres(const char *per_node, const char *per_task) {
  std::vector<GresItem> items = parse_gres(per_node);
  for (GresItem &item : parse_gres(per_task)) {
    item.is_per_task = true;
    items.push_back(std::move(item));
  }
  return items;
}

void write_requests(char *&per_node, char *&per_task, const Requests &requests) {
  const bool is_per_task = requests.at(0).is_per_task;
  write_items(is_per_task ? per_task : per_node, requests, is_per_task);
}

// --ntasks-per-gpu asks for GPUs without naming them.
template <typename Job>
static bool wants_channel(const Config &config, const Job &job, std::uint16_t tasks_per_gpu) {
  if (JobNotes::of(job).slot_request()) return true;
  if (config.fabric.channel_gres.empty()) return false;
  std::vector<GresItem> items{{"gpu", "", tasks_per_gpu != NO_VAL16 ? tasks_per_gpu : 0U}};
  for (const char *tres :
       {job.tres_per_node, job.tres_per_job, job.tres_per_socket, job.tres_per_task})
    append(items, parse_gres(tres));
  return names_channel_gres(config, items);
}

bool wants_channel(const Config &config, const job_desc_msg_t &desc) {
  return wants_channel(config, desc, desc.ntasks_per_tres);
}

bool wants_channel(const Config &config, const job_record_t &job) {
  return wants_channel(config, job,
                       job.details != nullptr ? job.details->ntasks_per_tres : NO_VAL16);
}

bool asks_in_another_form(const job_record_t &job) {
  return std::ranges::any_of(
      std::array{job.tres_per_job, job.tres_per_socket},
      [](const char *tres) { return mentions_fpgas(tres) && names_fpga(parse_gres(tres)); });
}

std::vector<GresItem> fpga_items(const job_record_t &job) {
  return filtered(parse_gres(job.tres_per_node, job.tres_per_task), is_fpga);
}

bool takes_whole_nodes(const job_record_t &job) {
  return job.details != nullptr && (job.details->whole_node & WHOLE_NODE_REQUIRED) != 0;
}

bool is_active(const job_record_t &job) { return is_under_way(job) || IS_JOB_COMPLETING((&job)); }

JobGres::JobGres(job_record_t &job)
    : job_(job),
      requested_(fpga_entries(job.gres_list_req)),
      allocated_(fpga_entries(job.gres_list_alloc)) {}

std::optional<JobGres> JobGres::of(job_record_t &job) {
  if (job.gres_list_req == nullptr) return std::nullopt;
  JobGres gres(job);
  if (gres.requested_.empty() || !asks_for_fpgas(job)) return std::nullopt;
  return gres;
}

Result<Requests> JobGres::requests() const {
  Requests requests = requests_as_written(job_);
  if (has_taken_all(job_)) return requests.empty() ? Requests{{board_type, 1}} : requests;
  const bool has_license = job_.het_job_offset > 0 || names_channel_license(text_of(job_.licenses));
  if (requests.empty() || !check_go_together(requests) || asks_in_another_form(job_) ||
      std::ranges::any_of(requests, &std::string::empty, &Request::type) || !has_license) {
    return fail(
        "the job was not checked by job_submit/fpga; submit it again, or repeat its request with "
        "scontrol update");
  }
  return requests;
}

std::size_t JobGres::count_allocated(std::size_t offset, const std::string &type) const {
  const gres_job_state_t *entry = entry_of_type(requested_, type);
  return entry != nullptr && covers(*entry, offset) ? entry->gres_cnt_node_alloc[offset] : 0;
}

// Slurm replays from the one list, and frees and launches from the other.
void JobGres::set_allocated(std::size_t offset, std::size_t bit_count, const std::string &type,
                            const Bits &bits) {
  for (const auto *entries : {&requested_, &allocated_}) {
    if (gres_job_state_t *entry = entry_of_type(*entries, type))
      set_entry_bits(*entry, offset, bit_count, bits);
  }
}

void JobGres::clear_allocated(std::size_t offset, std::size_t bit_count) {
  for (const auto *entries : {&requested_, &allocated_}) {
    for (gres_job_state_t *entry : *entries) set_entry_bits(*entry, offset, bit_count, {});
  }
}

void JobGres::run_without_type() {
  Requests requests = requests_as_written(job_);
  set_note(job_, &JobNotes::awaited_type, std::exchange(requests.at(0).type, ""));
  write_requests(job_.tres_per_node, job_.tres_per_task, requests);
  for (gres_job_state_t *entry : allocated_) set_type(*entry, "");
}

void JobGres::await_type(const std::string &type) {
  Requests requests = requests_as_written(job_);
  requests.at(0).type = type;
  write_requests(job_.tres_per_node, job_.tres_per_task, requests);
  for (gres_job_state_t *entry : requested_) set_type(*entry, type);
  if (job_.tres_req_cnt == nullptr || job_.details == nullptr) return;
  gres_stepmgr_set_job_tres_cnt(job_.gres_list_req, job_.details->min_nodes, job_.tres_req_cnt,
                                false);
  set_job_tres_req_str(&job_, false);
}

void JobGres::make_explicit() {
  for (gres_state_t *gres_state : items_of<gres_state_t>(job_.gres_list_req)) {
    if (gres_state->plugin_id == gres_id(gres_name)) gres_state->config_flags |= GRES_CONF_EXPLICIT;
  }
}

void JobGres::refresh_details() {
  gres_stepmgr_job_build_details(job_.gres_list_alloc, job_.nodes, &job_.gres_detail_cnt,
                                 &job_.gres_detail_str, &job_.gres_used);
}

void JobGres::hide_type(const Config &config) {
  // Slurm finds the entries for a whole plain node by their types.
  const auto is_plain = [&config](const node_record_t *node) {
    return config.is_plain(node->name);
  };
  if (takes_whole_nodes(job_) && std::ranges::all_of(nodes(), is_plain)) return;
  for (gres_job_state_t *entry : requested_) set_type(*entry, "");
}

void JobGres::restore_type(const std::string &default_type) {
  Requests requests = requests_as_written(job_);
  if (const auto awaited = note_of(job_, &JobNotes::awaited_type); awaited && !requests.empty()) {
    requests[0].type = *awaited;
    write_requests(job_.tres_per_node, job_.tres_per_task, requests);
  }
  set_note(job_, &JobNotes::awaited_type, std::nullopt);
  // Slurm keeps the entries in the order of the request.
  for (std::size_t nth = 0; nth < requested_.size(); ++nth) {
    if (requested_[nth]->type_name != nullptr) continue;
    const bool has_type = nth < requests.size() && !requests[nth].type.empty();
    set_type(*requested_[nth], has_type ? requests[nth].type : default_type);
  }
}

}  // namespace sfpga::slurm
