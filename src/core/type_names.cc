// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/type_names.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>

#include "core/abilities.h"
#include "core/design.h"

namespace sfpga {
namespace {

// Slurm would read 2, or 2k, as the count.
bool looks_like_count(std::string name) {
  name.erase(0, name.find_first_not_of("0123456789"));
  return contains(split(",k,m,g,t,p,kb,mb,gb,tb,pb,kib,mib,gib,tib,pib"), to_lower(name));
}

bool take_the_same_designs(const Model &left, const Model &right) {
  const auto target = [](const Model &model) {
    return std::tuple(abilities_of(model).formats, model.part, model.idcode, model.shells,
                      model.region_frames, model.features);
  };
  return target(left) == target(right);
}

bool share_a_name(const Strings &ours, const Strings &theirs) {
  return !theirs.empty() && std::ranges::any_of(ours, [&theirs](const std::string &name) {
    return name.empty() || contains(theirs, name);
  });
}

}  // namespace

Status TypeNames::add(const std::string &name, const std::string &generic) {
  if (!is_plain_name(name) || std::isalnum(name.front()) == 0) {
    return fail("{} must start with a letter or a digit, and go on with those, '.', '_' or '-'",
                quote(name));
  }
  if (std::isdigit(name.front()) != 0 && looks_like_count(name))
    return fail("Slurm would take {} for a count", quote(name));
  if (contains(Strings{board_type, tenant_type, "down", "no_consume", "all"}, to_lower(name)))
    return fail("{} is reserved", quote(name));
  for (const auto &[id, use] : uses_) {
    // Accounting ignores case, and the scheduler does not.
    if (use.name != name && (id == slurm_id(name) || to_lower(use.name) == to_lower(name))) {
      return fail("Slurm gives {} and {} the same id; rename one", quote(name), quote(use.name));
    }
  }
  // Two units of one type that overlap each other would crash slurmctld.
  if (uses_.emplace(slurm_id(name), Use{name, generic}).first->second.generic != generic)
    return fail("{} cannot name both boards and regions", quote(name));
  return {};
}

// Slurm compares types by the sum of their names' little-endian 32-bit words.
std::uint32_t TypeNames::slurm_id(std::string_view name) {
  std::uint32_t id = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    id += static_cast<std::uint32_t>(name[i]) << (8 * (i % 4));
  }
  return id;
}

Status add_own_types(std::vector<std::vector<Board>> &boards_of_nodes, TypeNames &names) {
  std::set<std::pair<std::string, std::string>> needed;  // A model's name, and a generic type.
  for (const std::vector<Board> &boards : boards_of_nodes) {
    for (const Board &board : boards) {
      for (const Board &other : boards) {
        const Model &ours = board.model;
        const Model &theirs = other.model;
        if (ours.name == theirs.name || !ours.withheld.empty() || !theirs.withheld.empty() ||
            take_the_same_designs(ours, theirs))
          continue;
        if (share_a_name({ours.gres_type}, {theirs.gres_type}))
          needed.emplace(ours.name, board_type);
        if (share_a_name(ours.region_types, theirs.region_types))
          needed.emplace(ours.name, tenant_type);
      }
    }
  }
  for (const auto &[model, generic] : needed) {
    const std::string name = fmt::format("{}-{}", model, generic);
    TRY(within(fmt::format("model {} needs a type of its own", quote(model)),
               names.add(name, generic)));
    for (std::vector<Board> &boards : boards_of_nodes) {
      for (Board &board : boards) {
        if (board.model.name != model) continue;
        (generic == board_type ? board.model.own_board_type : board.model.own_region_type) = name;
      }
    }
  }
  return {};
}

}  // namespace sfpga
