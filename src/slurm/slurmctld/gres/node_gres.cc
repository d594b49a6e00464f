// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/gres/node_gres.h"

#include "sched/request.h"

namespace sfpga::slurm {
namespace {

template <typename T>
void reallocate(T *&array, std::size_t count) {
  xfree(array);
  array = allocate<T>(count);
}

void reallocate_bitmaps(bitstr_t **&array, std::size_t old_count, std::size_t count) {
  for (std::size_t i = 0; array != nullptr && i < old_count; ++i) FREE_NULL_BITMAP(array[i]);
  reallocate(array, count);
}

}  // namespace

std::optional<NodeGres> NodeGres::of(const node_record_t &node) {
  if (node.gres_list == nullptr) return std::nullopt;
  std::uint32_t id = gres_id(gres_name);
  auto *gres_state =
      static_cast<gres_state_t *>(list_find_first(node.gres_list, gres_find_id, &id));
  if (gres_state == nullptr || gres_state->gres_data == nullptr) return std::nullopt;
  const NodeGres gres(*gres_state);
  if (gres.bit_count() == 0 || gres.bit_count() == NO_VAL64) return std::nullopt;
  return gres;
}

TypeCounts NodeGres::types() const {
  if (state_.type_cnt == 0) return {{board_type, bit_count()}};
  TypeCounts types;
  for (std::size_t i = 0; i < state_.type_cnt; ++i)
    types.push_back({text_of(state_.type_name[i]), state_.type_cnt_avail[i]});
  return types;
}

void NodeGres::keep_plain(const Bits &held) {
  if (state_.type_cnt == 0)
    gres_add_type(const_cast<char *>(board_type.c_str()), &state_, bit_count());
  const bool has_files = state_.gres_bit_alloc != nullptr &&
                         static_cast<std::size_t>(bit_size(state_.gres_bit_alloc)) == bit_count();
  if (has_files && (state_.topo_cnt > 0 || state_.type_cnt == 1)) set_allocated(held, {});
  // Slurm does not charge the type's count for a job that holds no type.
  if (state_.type_cnt != 1) return;
  state_.type_cnt_avail[0] = bit_count();
  state_.type_cnt_alloc[0] = state_.gres_cnt_alloc;
}

bool NodeGres::matches(const Layout &layout) const {
  std::size_t typed = 0;
  for (std::size_t i = 0; i < state_.type_cnt; ++i) {
    if (state_.type_cnt_avail[i] != layout.count(text_of(state_.type_name[i]))) return false;
    typed += state_.type_cnt_avail[i];
  }
  return !state_.no_consume && typed == layout.offers().size() && typed == bit_count();
}

void NodeGres::take_over(const Layout &layout) {
  gres_state_.config_flags |= gres_flags;
  // Without these counts, the node's first registration makes Slurm rebuild the records.
  state_.gres_cnt_found = bit_count();
  state_.gres_cnt_avail = bit_count();
  if (is_taken_over(layout)) return;

  // The core bitmaps stay empty: with them, Slurm's own pick could crash it (see Layout).
  resize_topology(bit_count());
  for (std::size_t bit = 0; bit < bit_count(); ++bit) {
    const std::string &type = layout.offers()[bit].type;
    assign_bitmap(state_.topo_gres_bitmap[bit], bit_count(), layout.overlapping(bit));
    assign_string(state_.topo_type_name[bit], type);
    state_.topo_type_id[bit] = gres_id(type);
    state_.topo_gres_cnt_avail[bit] = 1;
  }
}

bool NodeGres::has_records_of(const Layout &layout) const {
  if (bit_count() != layout.offers().size() || state_.topo_cnt != bit_count() ||
      state_.topo_gres_bitmap == nullptr || state_.gres_bit_alloc == nullptr)
    return false;
  const std::size_t last = bit_count() - 1;
  bitstr_t *overlaps = state_.topo_gres_bitmap[last];
  return overlaps != nullptr && state_.topo_type_name[last] != nullptr &&
         state_.topo_type_name[last] == layout.offers()[last].type &&
         static_cast<std::size_t>(bit_set_count(overlaps)) == layout.overlapping(last).size();
}

void NodeGres::count_blocked(const Layout &layout, Overrides &overrides) {
  const std::vector<bool> blocked = layout.blocked_by(allocated());
  overrides.set(state_.gres_cnt_alloc,
                static_cast<std::uint64_t>(std::ranges::count(blocked, true)));
  for (std::size_t type = 0; type < state_.type_cnt; ++type) {
    std::uint64_t count = 0;
    for (std::size_t bit = 0; bit < blocked.size(); ++bit)
      count += blocked[bit] && state_.topo_type_id[bit] == state_.type_id[type] ? 1U : 0U;
    overrides.set(state_.type_cnt_alloc[type], count);
  }
}

void NodeGres::hand_back() {
  if (state_.topo_cnt != bit_count() || state_.topo_gres_bitmap == nullptr) return;
  for (std::size_t bit = 0; bit < bit_count(); ++bit) {
    assign_bitmap(state_.topo_gres_bitmap[bit], bit_count(), {bit});
  }
}

bool NodeGres::has_free(const std::string &type) const {
  const std::uint32_t id = gres_id(type);
  for (std::size_t record = 0; record < state_.topo_cnt; ++record) {
    if (state_.topo_type_id[record] == id &&
        state_.topo_gres_cnt_alloc[record] < state_.topo_gres_cnt_avail[record])
      return true;
  }
  return false;
}

std::vector<std::uint64_t> NodeGres::counts() const {
  const Bits bits = allocated();
  std::vector<std::uint64_t> numbers(bits.begin(), bits.end());
  if (state_.topo_gres_cnt_alloc != nullptr) {
    numbers.insert(numbers.end(), state_.topo_gres_cnt_alloc,
                   state_.topo_gres_cnt_alloc + state_.topo_cnt);
  }
  numbers.insert(numbers.end(), state_.type_cnt_alloc, state_.type_cnt_alloc + state_.type_cnt);
  numbers.push_back(state_.gres_cnt_alloc);
  return numbers;
}

void NodeGres::set_allocated(const Bits &bits, const Bits &out) {
  assign_bitmap(state_.gres_bit_alloc, bit_count(), bits);
  state_.gres_cnt_alloc = static_cast<std::uint64_t>(bit_set_count(state_.gres_bit_alloc));
  xfree(state_.gres_used);  // Slurm caches the counts there, as text.
  std::fill_n(state_.type_cnt_alloc, state_.type_cnt, 0);
  for (std::size_t record = 0; record < state_.topo_cnt; ++record) {
    bitstr_t *overlaps = state_.topo_gres_bitmap[record];
    if (overlaps == nullptr || bit_size(overlaps) != bit_size(state_.gres_bit_alloc)) continue;
    const auto blockers = static_cast<std::uint64_t>(bit_overlap(overlaps, state_.gres_bit_alloc));
    state_.topo_gres_cnt_alloc[record] = blockers + (overlaps_any(record, out) ? 1 : 0);
    for (std::size_t type = 0; type < state_.type_cnt; ++type) {
      if (state_.type_id[type] == state_.topo_type_id[record])
        state_.type_cnt_alloc[type] += blockers;
    }
  }
}

bool NodeGres::keeps_out(const Bits &out) const {
  if (out.empty()) return true;
  if (state_.topo_cnt != bit_count() || state_.gres_bit_alloc == nullptr) return false;
  // Looking at a unit's own record is enough, since all records lapse together.
  return std::ranges::all_of(out, [this](std::size_t bit) {
    bitstr_t *overlaps = bit < bit_count() ? state_.topo_gres_bitmap[bit] : nullptr;
    return overlaps != nullptr && bit_size(overlaps) == bit_size(state_.gres_bit_alloc) &&
           state_.topo_gres_cnt_alloc[bit] >
               static_cast<std::uint64_t>(bit_overlap(overlaps, state_.gres_bit_alloc));
  });
}

bool NodeGres::overlaps_any(std::size_t record, const Bits &bits) const {
  bitstr_t *overlaps = state_.topo_gres_bitmap[record];
  return std::ranges::any_of(bits, [overlaps](std::size_t bit) {
    const auto offset = static_cast<bitoff_t>(bit);
    return offset < bit_size(overlaps) && bit_test(overlaps, offset) != 0;
  });
}

bool NodeGres::is_taken_over(const Layout &layout) const {
  if (state_.topo_cnt != bit_count() || state_.topo_gres_bitmap == nullptr) return false;
  for (std::size_t bit = 0; bit < bit_count(); ++bit) {
    bitstr_t *overlaps = state_.topo_gres_bitmap[bit];
    if (overlaps == nullptr || static_cast<std::size_t>(bit_size(overlaps)) != bit_count() ||
        state_.topo_core_bitmap[bit] != nullptr || state_.topo_gres_cnt_avail[bit] != 1 ||
        text_of(state_.topo_type_name[bit]) != layout.offers()[bit].type ||
        bits_of(overlaps) != layout.overlapping(bit)) {
      return false;
    }
  }
  return true;
}

void NodeGres::resize_topology(std::size_t count) {
  for (std::size_t i = 0; state_.topo_type_name != nullptr && i < state_.topo_cnt; ++i) {
    xfree(state_.topo_type_name[i]);
  }
  reallocate(state_.topo_type_name, count);
  reallocate(state_.topo_type_id, count);
  reallocate(state_.topo_gres_cnt_alloc, count);
  reallocate(state_.topo_gres_cnt_avail, count);
  reallocate_bitmaps(state_.topo_gres_bitmap, state_.topo_cnt, count);
  reallocate_bitmaps(state_.topo_core_bitmap, state_.topo_cnt, count);
  reallocate_bitmaps(state_.topo_res_core_bitmap, state_.topo_cnt, count);
  state_.topo_cnt = static_cast<std::uint16_t>(count);
}

}  // namespace sfpga::slurm
