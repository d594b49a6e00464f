// SPDX-License-Identifier: GPL-2.0-or-later
// slurmctld's record of one node's fpga GRES, rearranged so that its scheduler sees overlaps.
//
// Each GRES bit gets a topology record of its own, with a capacity of 1 and a bitmap of every bit
// that overlaps it. The record's allocated count then says how many held bits block it. Slurm
// skips a record whose count is not 0, and lowers every overlapped count when a job ends or is
// taken out in a what-if. So scheduling, backfill and preemption are exact without more help.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "model/layout.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// Changes numbers in Slurm's records for one call of cons_tres, and restores them afterwards.
class Overrides {
 public:
  Overrides() = default;
  Overrides(const Overrides &) = delete;
  Overrides &operator=(const Overrides &) = delete;
  ~Overrides() {
    for (; !saved_.empty(); saved_.pop_back()) *saved_.back().first = saved_.back().second;
  }

  void set(std::uint64_t &field, std::uint64_t value) {
    saved_.emplace_back(&field, field);
    field = value;
  }

 private:
  std::vector<std::pair<std::uint64_t *, std::uint64_t>> saved_;
};

// The caller holds slurmctld's node write lock, or the read lock if it only sets Overrides.
class NodeGres {
 public:
  // Gives nothing for a node whose Gres= has no fpga.
  static std::optional<NodeGres> of(const node_record_t &node);

  std::size_t bit_count() const { return state_.gres_cnt_config; }
  // Gives the types of Gres= in slurm.conf. Units without a type count as boards.
  TypeCounts types() const;

  // Makes the untyped units of a plain node boards, as slurmd reports them, since every request has
  // a type. `held` is what the node's jobs have, which Slurm cannot replay if their types are
  // hidden.
  void keep_plain(const Bits &held);

  // Tells whether Gres= in slurm.conf has exactly the layout's types and counts.
  bool matches(const Layout &layout) const;

  // Installs the records of a matching layout, unless they are there. Call set_allocated() next.
  void take_over(const Layout &layout);
  // Takes a quick look that tells our records from any that Slurm builds.
  bool has_records_of(const Layout &layout) const;
  // Makes every bit overlap only itself, as in plain Slurm. That is safe under any request, which
  // overlapping records are not. Call set_allocated() next.
  void hand_back();

  Bits allocated() const { return bits_of(state_.gres_bit_alloc); }
  bool has_free(const std::string &type) const;
  bool is_idle() const { return state_.gres_cnt_alloc == 0; }
  // Gives every number from which Slurm tells what is free, for comparing.
  std::vector<std::uint64_t> counts() const;
  // Sets the held bits, and derives every count from them. What overlaps a bit that is `out` of
  // service counts once more, as if a job that never ends had it. So to Slurm the node still has
  // all its units, and a job that needs them waits rather than being refused.
  void set_allocated(const Bits &bits, const Bits &out);
  // Tells whether those counts stand. Slurm drops them whenever it replays its jobs, as at
  // `scontrol update partition`.
  bool keeps_out(const Bits &out) const;

  // These two need the layout's records. To cons_tres a hidden unit does not exist, now or later.
  void hide(const std::vector<bool> &is_hidden, Overrides &overrides) {
    for (std::size_t bit = 0; bit < is_hidden.size(); ++bit) {
      if (is_hidden[bit]) overrides.set(state_.topo_gres_cnt_avail[bit], 0);
    }
  }
  void count_blocked(const Layout &layout, Overrides &overrides);

 private:
  explicit NodeGres(gres_state_t &gres_state)
      : gres_state_(gres_state), state_(*static_cast<gres_node_state_t *>(gres_state.gres_data)) {}

  bool is_taken_over(const Layout &layout) const;
  bool overlaps_any(std::size_t record, const Bits &bits) const;
  void resize_topology(std::size_t count);

  gres_state_t &gres_state_;
  gres_node_state_t &state_;
};

}  // namespace sfpga::slurm
