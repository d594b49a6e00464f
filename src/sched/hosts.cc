// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/hosts.h"

#include <algorithm>
#include <set>

namespace sfpga {
namespace {

bool has_several_shells(Demand &demand, const Hosts &hosts) {
  std::set<std::pair<Strings, std::string>> targets;
  std::set<const Layout *> seen{nullptr};
  for (const Host &host : hosts) {
    if (!host.is_allowed || !seen.insert(host.layout).second || !host.suits(demand)) continue;
    for (const std::size_t bit : demand.fit(*host.layout).usable[0]) {
      const Model &model = host.layout->model_of(host.layout->offers()[bit].unit);
      if (model.shell_choices.size() > 1 && !demand.fit(*host.layout).minds_shells) return true;
      targets.emplace(model.shells, model.part);
    }
  }
  return targets.size() > 1;
}

std::string warning_for(Demand &demand, const Hosts &hosts) {
  if (demand.accepts_other_shells())
    return "some of the job's boards may have another shell than --constraint names";
  if (std::ranges::none_of(demand.designs(), &Design::binds_at_start) ||
      !has_several_shells(demand, hosts))
    return "";
  return "these boards have several shells or parts, and with --fpga-bind=start the job fails if "
         "it gets the wrong one; choose by type or --constraint";
}

}  // namespace

bool Host::suits(Demand &demand) const {
  if (layout != nullptr) return demand.fit(*layout).is_possible;
  return !demand.needs_agent() && demand.has_room_in(plain_types);
}

Result<std::string> check_fits(Demand &demand, const Hosts &hosts, std::size_t node_count) {
  std::size_t nodes = 0;
  const Host *unfit = nullptr;  // This is the unfit node that tells the user most.
  for (const Host &host : hosts) {
    if (!host.is_allowed || !demand.has_room_in(host.types())) continue;
    if (host.suits(demand)) {
      ++nodes;
    } else if (unfit == nullptr || host.is_required ||
               (unfit->layout == nullptr && !unfit->is_required)) {
      unfit = &host;
    }
  }
  // Where the counts are what is wrong, Slurm has its own message.
  if (unfit == nullptr || (nodes >= node_count && !unfit->is_required))
    return warning_for(demand, hosts);

  const std::string misfit =
      unfit->layout != nullptr ? demand.misfit(*unfit->layout) : demand.plain_misfit(unfit->name);
  if (nodes == 0) {
    Strings wanted;
    for (const Request &request : demand.requests())
      wanted.push_back(fmt::format("{} of type {}", counted(request.count, "unit"), request.type));
    return fail("no node has {} for this: {}", join(wanted, " and "), misfit);
  }
  if (nodes >= node_count) return fail("a node of --nodelist will not do: {}", misfit);
  return fail("the {} fit on {}, and the job asks for {}: {}",
              !demand.designs().empty() ? "designs"
              : demand.needs_agent()    ? "links"
                                        : "units",
              counted(nodes, "node"), node_count, misfit);
}

bool counts_suffice(Demand &demand, const Hosts &hosts) {
  return std::ranges::all_of(hosts, [&demand](const Host &host) {
    if (!host.is_allowed || !demand.has_room_in(host.types())) return true;
    if (!host.suits(demand)) return false;
    if (host.layout == nullptr) return true;
    const Demand::Fit &fit = demand.fit(*host.layout);
    const Request &first = demand.requests()[0];
    const bool takes_them_all =
        demand.requests().size() == 1 && host.layout->count(first.type) == first.count;
    return fit.unfit.empty() && !fit.waits_for_boards && (fit.goes_by_count || takes_them_all);
  });
}

std::optional<Request> default_request(const DefaultRequests &defaults, const Strings &partitions,
                                       const Hosts &hosts, std::size_t node_count) {
  const auto first = partitions.empty() ? defaults.end() : defaults.find(partitions.front());
  if (first == defaults.end()) return std::nullopt;
  const DefaultRequest &wanted = first->second;
  for (const std::string &partition : partitions) {
    if (!defaults.contains(partition) || defaults.at(partition) != wanted) return std::nullopt;
  }
  // Slurm takes one count for all nodes. The lowest keeps each of them open to the job.
  std::size_t fewest = Layout::most_offers;
  std::size_t nodes = 0;
  for (const Host &host : hosts) {
    const std::size_t count = count_of(host.types(), wanted.type);
    const bool has_enough = count >= std::max<std::uint64_t>(wanted.count, 1);
    if (host.is_required && !has_enough) return std::nullopt;
    if (!host.is_allowed || !has_enough) continue;
    fewest = std::min(fewest, count);
    ++nodes;
  }
  if (nodes < node_count) return std::nullopt;
  return Request{wanted.type, wanted.count > 0 ? wanted.count : fewest};
}

}  // namespace sfpga
