// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/gres/gres_entries.h"

namespace sfpga::slurm {

std::vector<gres_job_state_t *> fpga_entries(list_t *gres_list) {
  const std::uint32_t id = gres_id(gres_name);
  std::vector<gres_job_state_t *> entries;
  for (gres_state_t *gres : items_of<gres_state_t>(gres_list)) {
    if (gres->plugin_id == id) entries.push_back(static_cast<gres_job_state_t *>(gres->gres_data));
  }
  return entries;
}

gres_job_state_t *entry_of_type(const std::vector<gres_job_state_t *> &entries,
                                const std::string &type) {
  const auto found = std::ranges::find(entries, gres_id(type), &gres_job_state_t::type_id);
  return found != entries.end() ? *found : nullptr;
}

gres_job_state_t &add_fpga_entry(list_t *&gres_list, const std::string &type) {
  gres_key_t key{};
  key.config_flags = gres_flags;
  key.plugin_id = gres_id(gres_name);
  auto *entry = allocate<gres_job_state_t>();
  gres_state_t *gres = gres_create_state(&key, GRES_STATE_SRC_KEY_PTR, GRES_STATE_TYPE_JOB, entry);
  if (gres_list == nullptr) gres_list = list_create(gres_job_list_delete);
  list_append(gres_list, gres);
  assign_string(gres->gres_name, gres_name);
  set_type(*entry, type);
  return *entry;
}

void set_type(gres_job_state_t &entry, const std::string &type) {
  assign_string(entry.type_name, type);
  if (type.empty()) xfree(entry.type_name);
  entry.type_id = gres_id(type);
}

bool covers(const gres_job_state_t &entry, std::size_t offset) {
  return offset < entry.node_cnt && entry.gres_bit_alloc != nullptr &&
         entry.gres_cnt_node_alloc != nullptr;
}

Bits allocated_bits(const std::vector<gres_job_state_t *> &entries, std::size_t offset) {
  Bits bits;
  for (const gres_job_state_t *entry : entries) {
    if (covers(*entry, offset)) append(bits, bits_of(entry->gres_bit_alloc[offset]));
  }
  return bits;
}

std::uint64_t selected_count(const gres_job_state_t &entry, std::size_t index) {
  const bool is_there = entry.gres_cnt_node_select != nullptr && index < entry.total_node_cnt;
  return is_there ? entry.gres_cnt_node_select[index] : 0;
}

void select_bits(gres_job_state_t &entry, std::size_t index, std::size_t bit_count,
                 const Bits &bits) {
  if (entry.total_node_cnt == 0)
    entry.total_node_cnt = static_cast<std::uint32_t>(node_record_count);
  if (index >= entry.total_node_cnt) throw std::out_of_range("a node is newer than a job's GRES");
  if (entry.gres_cnt_node_select == nullptr)
    entry.gres_cnt_node_select = allocate<std::uint64_t>(entry.total_node_cnt);
  if (entry.gres_bit_select == nullptr)
    entry.gres_bit_select = allocate<bitstr_t *>(entry.total_node_cnt);
  assign_bitmap(entry.gres_bit_select[index], bit_count, bits);
  entry.total_gres += bits.size() - std::exchange(entry.gres_cnt_node_select[index], bits.size());
}

}  // namespace sfpga::slurm
