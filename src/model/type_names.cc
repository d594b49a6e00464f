// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/type_names.h"

#include <algorithm>
#include <cctype>
#include <tuple>

#include "model/design.h"

namespace sfpga {
namespace {

bool suit_the_same_jobs(const Model &left, const Model &right) {
  const auto target = [](const Model &model) {
    return std::tuple(model.can.formats, model.part, model.idcode, model.shells,
                      model.shell_choices, model.region_frames, model.features, model.ports,
                      model.region_ports);
  };
  return target(left) == target(right);
}

bool share_a_name(const Strings &ours, const Strings &theirs) {
  return !theirs.empty() && std::ranges::any_of(ours, [&theirs](const std::string &name) {
    return name.empty() || contains(theirs, name);
  });
}

}  // namespace

bool looks_like_count(std::string word) {
  const std::size_t digits = word.find_first_not_of("0123456789");
  return !word.empty() && digits != 0 &&
         contains(split(",k,m,g,t,p,kb,mb,gb,tb,pb,kib,mib,gib,tib,pib"),
                  to_lower(word.erase(0, digits)));
}

Status TypeNames::add(const std::string &name, const std::string &generic) {
  if (!is_plain_name(name) || std::isalnum(name.front()) == 0) {
    return fail("{} must start with a letter or a digit, and go on with those, '.', '_' or '-'",
                quote(name));
  }
  if (looks_like_count(name)) return fail("Slurm would take {} for a count", quote(name));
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

Status add_own_types(std::vector<Board> &boards, TypeNames &names) {
  for (Board &board : boards) {
    Model &ours = board.model;
    bool for_board = ours.always_has_own_types;
    bool for_regions = ours.always_has_own_types && !ours.region_types.empty();
    for (const Board &other : boards) {
      const Model &theirs = other.model;
      if (ours.name == theirs.name || !theirs.withheld.empty() || suit_the_same_jobs(ours, theirs))
        continue;
      for_board = for_board || share_a_name({ours.gres_type}, {theirs.gres_type});
      for_regions = for_regions || share_a_name(ours.region_types, theirs.region_types);
    }
    const auto add = [&](std::string &own, const std::string &generic) {
      own = fmt::format("{}-{}", ours.name, generic);
      return within(fmt::format("model {} needs a type of its own", quote(ours.name)),
                    names.add(own, generic));
    };
    if (for_board && ours.withheld.empty()) TRY(add(ours.own_board_type, board_type));
    if (for_regions && ours.withheld.empty()) TRY(add(ours.own_region_type, tenant_type));
  }
  return {};
}

}  // namespace sfpga
