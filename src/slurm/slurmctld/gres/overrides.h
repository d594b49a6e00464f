// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers in Slurm's records that hold only for one call of cons_tres.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace sfpga::slurm {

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

}  // namespace sfpga::slurm
