// SPDX-License-Identifier: GPL-2.0-or-later
// The names of GRES types: those that the site chooses, and those that are made for it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/board.h"
#include "util/result.h"

namespace sfpga {

// Slurm reads 2, and also 2k, as a count.
bool looks_like_count(std::string word);

// All the cluster's type names, which Slurm must be able to tell apart.
class TypeNames {
 public:
  // `generic` is `board` or `tenant`: the type that the named units have too.
  Status add(const std::string &name, const std::string &generic);

 private:
  struct Use {
    std::string name;
    std::string generic;
  };

  static std::uint32_t slurm_id(std::string_view name);

  std::map<std::uint32_t, Use> uses_{{slurm_id(board_type), {board_type, board_type}},
                                     {slurm_id(tenant_type), {tenant_type, tenant_type}}};
};

// Slurm can make a job wait only for a type. So a model that stands beside one that takes other
// designs or has other ports, with no type to tell them apart, gets MODEL-board and MODEL-tenant.
// Only these boards of one node decide, so that a change there never changes another node's Gres=.
Status add_own_types(std::vector<Board> &boards, TypeNames &names);

}  // namespace sfpga
