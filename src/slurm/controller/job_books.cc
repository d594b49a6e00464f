// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/job_books.h"

#include <array>
#include <span>

namespace sfpga::slurm {
namespace {

bool mentions_fpgas(const char *tres) { return text_of(tres).find(gres_name) != std::string::npos; }

// By its own words. Slurm's lists also have what --exclusive has brought it on plain nodes.
bool asks_for_fpgas(const job_record_t &job) {
  return !fpga_items(job).empty() || asks_in_another_form(job);
}

bool covers(const gres_job_state_t &entry, std::size_t offset) {
  return offset < entry.node_cnt && entry.gres_bit_alloc != nullptr &&
         entry.gres_cnt_node_alloc != nullptr;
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

// --ntasks-per-gpu asks for GPUs without naming them.
template <typename Job>
static bool wants_channel(const Config &config, const Job &job, std::uint16_t tasks_per_gpu) {
  if (slot_request_in(job.spank_job_env, job.spank_job_env_size)) return true;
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

void write_gres(char *&tres, const std::vector<GresItem> &items, const std::string &fpga_type) {
  Strings spelled;
  for (const GresItem &item : items) {
    const std::string &type = item.name == gres_name ? fpga_type : item.type;
    spelled.push_back(
        fmt::format("gres/{}{}{}:{}", item.name, type.empty() ? "" : ":", type, item.count));
  }
  assign_string(tres, join(spelled));
}

std::optional<std::string> spank_variable(char **environment, std::uint32_t size,
                                          const std::string &name) {
  const std::string prefix = name + "=";
  for (const char *entry : std::span(environment, environment != nullptr ? size : 0)) {
    const std::string_view text = entry != nullptr ? entry : "";
    if (text.starts_with(prefix)) return std::string(text.substr(prefix.size()));
  }
  return std::nullopt;
}

void set_spank_variable(char **&environment, std::uint32_t &size, const std::string &name,
                        const std::optional<std::string> &value) {
  if (!value && !spank_variable(environment, size, name)) return;
  char **changed = allocate<char *>(size + 2);
  std::uint32_t count = 0;
  for (char *entry : std::span(environment, environment != nullptr ? size : 0)) {
    if (text_of(entry).starts_with(name + "=")) {
      xfree(entry);
    } else {
      changed[count++] = entry;
    }
  }
  if (value) assign_string(changed[count++], name + "=" + *value);
  xfree(environment);
  environment = changed;
  size = count;
}

Result<Designs> designs_in(char **spank_environment, std::uint32_t size,
                           const std::string &variable) {
  const auto text = spank_variable(spank_environment, size, variable);
  return text ? decode_designs(*text) : Designs{};
}

Result<Designs> designs_at_start(const job_record_t &job, const std::string &variable) {
  return designs_of_task(TRY(designs_in(job.spank_job_env, job.spank_job_env_size, variable)),
                         is_set(job.array_task_id) ? std::to_string(job.array_task_id) : "");
}

std::optional<SlotRequest> slot_request_in(char **spank_environment, std::uint32_t size) {
  const auto text = spank_variable(spank_environment, size, remote_variable);
  if (!text) return std::nullopt;
  const Result<SlotRequest> request = parse_slot_request(*text);
  return request ? std::optional(*request) : std::nullopt;
}

std::vector<gres_job_state_t *> fpga_entries(list_t *gres_list) {
  const std::uint32_t id = gres_id(gres_name);
  std::vector<gres_job_state_t *> entries;
  for (gres_state_t *gres : items_of<gres_state_t>(gres_list)) {
    if (gres->plugin_id == id) entries.push_back(static_cast<gres_job_state_t *>(gres->gres_data));
  }
  return entries;
}

bool asks_in_another_form(const job_record_t &job) {
  return std::ranges::any_of(
      std::array{job.tres_per_job, job.tres_per_socket, job.tres_per_task},
      [](const char *tres) { return mentions_fpgas(tres) && names_fpga(parse_gres(tres)); });
}

std::vector<GresItem> fpga_items(const job_record_t &job) {
  std::vector<GresItem> items = parse_gres(job.tres_per_node);
  std::erase_if(items, [](const GresItem &item) { return item.name != gres_name; });
  return items;
}

bool takes_whole_nodes(const job_record_t &job) {
  return job.details != nullptr && (job.details->whole_node & WHOLE_NODE_REQUIRED) != 0;
}

std::vector<node_record_t *> nodes_of(const job_record_t &job) {
  std::vector<node_record_t *> nodes;
  if (job.job_resrcs == nullptr || job.job_resrcs->node_bitmap == nullptr) return nodes;
  for (int i = 0; node_record_t *node = next_node_bitmap(job.job_resrcs->node_bitmap, &i); ++i) {
    nodes.push_back(node);
  }
  return nodes;
}

Bits bits_held(const std::vector<gres_job_state_t *> &entries, std::size_t offset) {
  Bits bits;
  for (const gres_job_state_t *entry : entries) {
    if (!covers(*entry, offset)) continue;
    const Bits own = bits_of(entry->gres_bit_alloc[offset]);
    bits.insert(bits.end(), own.begin(), own.end());
  }
  return bits;
}

// The note is a list of AWAITED=ASKED.
std::string asked_type(const job_record_t &job, const std::string &awaited) {
  std::string asked = awaited;
  for (const std::string &pair :
       split(spank_variable(job.spank_job_env, job.spank_job_env_size, asked_types_variable)
                 .value_or(""))) {
    if (pair.starts_with(awaited + "=")) asked = pair.substr(awaited.size() + 1);
  }
  return asked;
}

void note_asked_type(char **&environment, std::uint32_t &size, const std::string &asked,
                     const std::string &awaited) {
  Strings pairs = split(spank_variable(environment, size, asked_types_variable).value_or(""));
  std::erase_if(pairs,
                [&awaited](const std::string &pair) { return pair.starts_with(awaited + "="); });
  if (asked != awaited) pairs.push_back(awaited + "=" + asked);
  set_spank_variable(environment, size, asked_types_variable,
                     pairs.empty() ? std::nullopt : std::optional(join(pairs)));
}

bool is_active(const job_record_t &job) { return is_under_way(job) || IS_JOB_COMPLETING((&job)); }

JobBooks::JobBooks(job_record_t &job)
    : job_(job),
      requested_(fpga_entries(job.gres_list_req)),
      allocated_(fpga_entries(job.gres_list_alloc)) {}

std::optional<JobBooks> JobBooks::of(job_record_t &job) {
  if (job.gres_list_req == nullptr) return std::nullopt;
  JobBooks books(job);
  if (books.requested_.empty() || !asks_for_fpgas(job)) return std::nullopt;
  return books;
}

Result<Request> JobBooks::request() const {
  const std::vector<GresItem> items = fpga_items(job_);
  const bool has_license = job_.het_job_offset > 0 || names_channel_license(text_of(job_.licenses));
  if (items.size() != 1 || items[0].type.empty() || asks_in_another_form(job_) || !has_license) {
    return fail(
        "the job was not checked by job_submit/fpga; submit it again, or repeat its request with "
        "scontrol update");
  }
  return Request{items[0].type, items[0].count};
}

// Slurm replays from the one list, and frees and launches from the other.
void JobBooks::hold(std::size_t offset, std::size_t bit_count, const Bits &bits) {
  for (const auto *entries : {&requested_, &allocated_}) {
    for (gres_job_state_t *entry : *entries) {
      if (!covers(*entry, offset) || entry->gres_bit_alloc[offset] == nullptr) continue;
      assign_bitmap(entry->gres_bit_alloc[offset], bit_count, bits);
      entry->gres_cnt_node_alloc[offset] = bits.size();
    }
  }
}

void JobBooks::run_as(const std::string &asked_type) {
  set_spank_variable(job_.spank_job_env, job_.spank_job_env_size, awaited_type_variable,
                     fpga_items(job_).at(0).type);
  write_gres(job_.tres_per_node, parse_gres(job_.tres_per_node), asked_type);
  for (gres_job_state_t *entry : allocated_) {
    assign_string(entry->type_name, asked_type);
    if (asked_type.empty()) xfree(entry->type_name);
    entry->type_id = gres_id(asked_type);
  }
}

void JobBooks::await_type(const std::string &type) {
  write_gres(job_.tres_per_node, parse_gres(job_.tres_per_node), type);
  for (gres_job_state_t *entry : requested_) {
    assign_string(entry->type_name, type);
    entry->type_id = gres_id(type);
  }
  if (job_.tres_req_cnt == nullptr || job_.details == nullptr) return;
  gres_stepmgr_set_job_tres_cnt(job_.gres_list_req, job_.details->min_nodes, job_.tres_req_cnt,
                                false);
  set_job_tres_req_str(&job_, false);
}

void JobBooks::make_explicit() {
  for (gres_state_t *gres : items_of<gres_state_t>(job_.gres_list_req)) {
    if (gres->plugin_id == gres_id(gres_name)) gres->config_flags |= GRES_CONF_EXPLICIT;
  }
}

void JobBooks::refresh_details() {
  gres_stepmgr_job_build_details(job_.gres_list_alloc, job_.nodes, &job_.gres_detail_cnt,
                                 &job_.gres_detail_str, &job_.gres_used);
}

void JobBooks::hide_type(const Config &config) {
  // Slurm finds the entries for a whole plain node by their types.
  const auto is_plain = [&config](const node_record_t *node) {
    return config.is_plain(node->name);
  };
  if (takes_whole_nodes(job_) && std::ranges::all_of(nodes(), is_plain)) return;
  for (gres_job_state_t *entry : requested_) {
    xfree(entry->type_name);
    entry->type_id = 0;
  }
}

void JobBooks::restore_type(const std::string &default_type) {
  if (const auto awaited =
          spank_variable(job_.spank_job_env, job_.spank_job_env_size, awaited_type_variable)) {
    write_gres(job_.tres_per_node, parse_gres(job_.tres_per_node), *awaited);
    set_spank_variable(job_.spank_job_env, job_.spank_job_env_size, awaited_type_variable,
                       std::nullopt);
  }
  std::string type = default_type;
  for (const GresItem &item : parse_gres(job_.tres_per_node)) {
    if (item.name == gres_name && !item.type.empty()) type = item.type;
  }
  for (gres_job_state_t *entry : requested_) {
    if (entry->type_name != nullptr) continue;
    assign_string(entry->type_name, type);
    entry->type_id = gres_id(type);
  }
}

}  // namespace sfpga::slurm
