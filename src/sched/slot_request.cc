// SPDX-License-Identifier: GPL-2.0-or-later
// The rules for what a job may ask of a pool. Each refusal says what to type instead.
#include "sched/request.h"

#include "model/fit.h"
#include "util/nearest.h"

namespace sfpga {
namespace {

Result<const Pool *> find_pool(const Pools &pools, const std::string &name) {
  if (const auto found = pools.find(name); found != pools.end()) return &found->second;
  const Strings names = keys_of(pools);
  if (names.empty()) return fail("there is no pool {}; fpga.yaml declares none", quote(name));
  return fail("there is no pool {}{}; use one of {}", quote(name), did_you_mean(name, names),
              join(names, ", "));
}

// The design must fit every slot, since the job may get any.
Status check_fits(const Pool &pool, const Design &design) {
  std::set<std::tuple<std::string, Part, Part>> kinds;  // Most slots are alike.
  for (const PoolBoard &board : pool.boards) {
    for (const Slot &slot : board.slots) {
      if (kinds.emplace(board.model.name, region_count(board.model), slot.part()).second)
        TRY(plan_for_unit(design, slot.name, board.model, slot.part()));
    }
  }
  return {};
}

}  // namespace

Result<SlotRequest> parse_slot_request(std::string_view text) {
  const Strings words = split(text, ":");
  const auto count = words.size() == 2 ? parse_unsigned(words[1]) : std::optional(1UL);
  if (words.empty() || words.size() > 2 || !is_plain_name(words[0]) || count.value_or(0) == 0) {
    return fail("--fpga-remote is {}; use POOL, or POOL:N for N slots of that one pool",
                quote(text));
  }
  return SlotRequest{words[0], *count};
}

Result<const Pool *> check_slot_request(const Pools &pools, const SlotRequest &request,
                                        const Designs &designs, bool may_bring_designs) {
  const Pool *pool = TRY(within("--fpga-remote", find_pool(pools, request.pool)));
  if (const std::size_t most = pool->slot_count(); request.count > most) {
    return fail("--fpga-remote asks for {}, and the pool {} has {}; use at most --fpga-remote={}",
                counted(request.count, "slot"), pool->name, most,
                SlotRequest{pool->name, most}.text());
  }
  for (const Designs &list : lists_by_task(designs)) {
    if (list.size() <= 1 || list.size() == request.count) continue;
    return fail("there are {} designs for {}; name one design for all slots, or one for each",
                list.size(), counted(request.count, "slot"));
  }
  for (const Design &design : designs) {
    if (design.is_users_own() && pool->shares_boards() && !may_bring_designs) {
      return fail(
          "{} is your own file, and the boards of the pool {} are shared, where this site loads "
          "only catalogue designs for such a job",
          quote(design.path), pool->name);
    }
    TRY(check_fits(*pool, design));
  }
  return pool;
}

Result<std::string> with_pool_license(std::string_view licenses,
                                      const std::optional<SlotRequest> &request) {
  const std::string own = request ? pool_license_prefix + request->pool : "";
  for (const std::string &item : split(licenses, ",;|")) {
    if (!item.starts_with(pool_license_prefix) || license_name(item) == own) continue;
    return fail("the licence {} comes only with --fpga-remote; take it out of --licenses",
                quote(license_name(item)));
  }
  if (!request) return std::string(licenses);
  return with_license(licenses, own, request->count);
}

}  // namespace sfpga
