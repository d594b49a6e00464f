// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/view/cluster_map.h"

#include "records/journal.h"
#include "sched/slot_allocator.h"
#include "sfpga/output.h"
#include "slurm/api/site_files.h"
#include "slurm_text/gres_text.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

using Holders = std::map<std::string, Holder>;  // The key is a unit's or a slot's name.

struct Allocations {
  std::map<std::string, Holders> by_node;
  Holders slots;
  bool is_complete = true;
  Strings warnings;
};

// A job that is still completing on one node may have been followed on another.
void note_holder(Holders &holders, const std::string &name, const Holder &holder) {
  if (!holder.is_releasing || !holders.contains(name)) holders[name] = holder;
}

Allocations allocations_of(const std::vector<slurm::JobStatus> &jobs) {
  Allocations allocations;
  for (const slurm::JobStatus &job : jobs) {
    const bool is_releasing = job.phase == slurm::JobPhase::releasing;
    if (job.phase != slurm::JobPhase::holding && !is_releasing) continue;
    const auto found = find_record(job.admin_comment);
    if (!found)
      allocations.warnings.push_back(
          fmt::format("job {} is not named: {}", job.id, found.error().message));
    const JobRecord record = found.value_or(std::nullopt).value_or(JobRecord{});
    if (record.omitted_nodes > 0)
      allocations.warnings.push_back(
          fmt::format("job {} is not named on {} of its nodes", job.id, record.omitted_nodes));
    allocations.is_complete = allocations.is_complete && found && record.omitted_nodes == 0;
    for (const RecordedNode &node : record.nodes) {
      for (std::size_t i = 0; i < node.units.size(); ++i) {
        note_holder(allocations.by_node[node.name], node.units[i],
                    {job.id, job.user, is_releasing, record.design_of(node, i), record.channel});
      }
    }
    for (std::size_t i = 0; i < record.remote.slots.size(); ++i) {
      note_holder(allocations.slots, record.remote.slots[i],
                  {job.id, job.user, is_releasing, record.remote.design_of(i), record.channel});
    }
  }
  return allocations;
}

// The counts in a node's GresUsed mislead, but its indexes are the bits that jobs hold.
// Gives false if some may be missing.
bool add_unseen_holders(const Layout &layout, const slurm::NodeStatus &node, Holders &holders) {
  bool is_cut_short = false;
  Strings held;
  for (const ShownGres &used : fpgas_in(node.gres_used)) {
    is_cut_short = is_cut_short || used.bits.size() < used.item.count;
    for (const std::size_t bit : used.bits) {
      if (bit < layout.offers().size()) held.push_back(layout.offers()[bit].unit.name);
    }
  }
  if (is_cut_short) append(held, node.extra.held_units);
  for (const std::string &unit : held) {
    if (holders[unit].is_releasing) holders[unit] = {};
  }
  return !is_cut_short || !node.extra.held_units.empty();
}

// A job is completing until it has left the last of its nodes.
void drop_departed(const slurm::NodeStatus &node, Holders &holders) {
  const Holders all = holders;
  std::erase_if(holders, [&](const auto &entry) {
    const auto follows = [&entry](const auto &other) {
      return !other.second.is_releasing && unit_names_overlap(other.first, entry.first);
    };
    return entry.second.is_releasing && (!node.is_completing || std::ranges::any_of(all, follows));
  });
}

Unavailability why_out(const Board &board, const Unit &unit, const slurm::NodeStatus &node) {
  if (!board.model.withheld.empty()) return {unit_state::offline, board.model.withheld, 0};
  const auto own = unavailability(node.extra, unit.name);
  if (node.takes_jobs || (own && own->state != unit_state::blocked))
    return own.value_or(Unavailability{});
  return {unit_state::offline,
          "its node takes no jobs" + (node.reason.empty() ? "" : ": " + node.reason),
          node.reason_time};
}

// Gives the state of a unit that would be free but for reservations.
std::string state_by_reservations(const Unit &unit, const NodeExtra &extra) {
  std::string state = unit_state::free;
  const std::int64_t now = time(nullptr);
  for (const ReservedUnit &kept : extra.reserved) {
    if (now < kept.from || now >= kept.until) continue;
    if (unit_is_within(unit.name, kept.unit)) return unit_state::reserved;
    if (unit_is_within(kept.unit, unit.name)) state = unit_state::blocked;
  }
  return state;
}

Standing standing_of(const Layout &layout, const Unit &unit, const Holders &holders,
                     const slurm::NodeStatus &node) {
  const bool is_blocked = std::ranges::any_of(holders, [&](const auto &entry) {
    const Unit *other = layout.find_unit(entry.first);
    return other != nullptr && units_overlap(unit, *other);
  });
  const auto is_being_cleaned = std::bind_front(unit_is_within, unit.name);
  Standing standing;
  standing.out = why_out(layout.boards()[unit.board], unit, node);
  if (const auto own = holders.find(unit.name); own != holders.end()) standing.holder = own->second;
  const bool is_unhealthy = standing.out.state == unit_state::unhealthy;
  if (!is_unhealthy && standing.holder) {
    standing.state = standing.holder->is_releasing ? unit_state::cleaning : unit_state::used;
  } else if (!is_unhealthy && is_blocked && find_outage(node.extra.drains, unit.name) == nullptr) {
    standing.state = unit_state::blocked;
  } else if (!standing.out.state.empty()) {
    standing.state = standing.out.state;
  } else if (std::ranges::any_of(node.extra.local.cleaning, is_being_cleaned)) {
    standing.state = unit_state::cleaning;
  } else {
    standing.state = state_by_reservations(unit, node.extra);
  }
  return standing;
}

void add_node(const std::string &name, const Layout &layout, Allocations &allocations,
              ClusterMap &map) {
  const slurm::NodeStatus &node = map.nodes[name];
  Holders &holders = allocations.by_node[name];
  if (!allocations.is_complete && !add_unseen_holders(layout, node, holders))
    map.warnings.push_back(name + " has more units in use than Slurm lists, so some show as free");
  drop_departed(node, holders);
  for (const Channel channel : node.extra.local.channels)
    map.withheld_channels[channel].push_back(name);
  for (const Unit &unit : layout.units()) {
    const auto is_its = [&unit](const Offer &offer) { return offer.unit.name == unit.name; };
    const Strings types = transformed(filtered(layout.offers(), is_its), &Offer::type);
    const Board &board = layout.boards()[unit.board];
    const Fields &shells = node.extra.local.shells;
    map.units.push_back({standing_of(layout, unit, holders, node), name, &unit, &board, types,
                         shells.contains(board.name) ? shells.at(board.name) : ""});
  }
}

Standing standing_of(const Slot &slot, const Outages &lost, const SlotLease *lease,
                     const Outages &withheld, const Holders &holders) {
  Standing standing;
  if (const auto own = holders.find(slot.name); own != holders.end()) standing.holder = own->second;
  const auto reach = std::ranges::find_if(
      withheld, [&slot](const Outage &one) { return unit_names_overlap(one.unit, slot.name); });
  if (const Outage *loss = find_loss(lost, slot)) {
    standing.out = {unit_state::offline, loss->reason, loss->since};
  } else if (reach != withheld.end() && !reach->reason.empty()) {
    standing.out = {unit_state::unhealthy, reach->reason, reach->since};
  } else if (lease != nullptr && !lease->reason.empty()) {
    standing.out = {unit_state::unhealthy, "it cannot be cleaned: " + lease->reason, lease->since};
  }
  if (!standing.out.state.empty()) {
    standing.state = standing.out.state;
  } else if (standing.holder && !standing.holder->is_releasing) {
    standing.state = unit_state::used;
  } else if (standing.holder || lease != nullptr || reach != withheld.end()) {
    standing.state = unit_state::cleaning;
  }
  return standing;
}

// Gives the oldest first. One has a reason only if its node's answer is overdue. As in slurmctld, a
// node counts while it reaches any pool, even if that is no longer the slot's.
Outages withheld_slots(const Config &config, const slurm::NodeStatuses &nodes) {
  Outages withheld;
  for (const auto &[node, status] : nodes) {
    if (!config.reaches_a_pool(node)) continue;
    for (const GivenUpJob &one : status.extra.given_up) {
      const std::string cause = is_cleaning(one.job)
                                    ? node + " may still be cleaning it"
                                    : "an ended job may still reach it from " + node;
      const std::string reason = one.is_overdue(time(nullptr)) ? cause : "";
      for (const std::string &slot : one.slots) withheld.push_back({slot, reason, one.since});
    }
  }
  std::ranges::stable_sort(withheld, {}, &Outage::since);
  return withheld;
}

void add_pool(const Pool &pool, const Outages &withheld, Allocations &allocations,
              ClusterMap &map) {
  std::map<std::string, const SlotLease *> leases;
  for (const std::string &node : pool.nodes) {
    const NodeExtra &extra = map.nodes[node].extra;
    for (const SlotLease &lease : extra.leases) leases[lease.slot] = &lease;
    if (allocations.is_complete) continue;
    for (const std::string &slot : extra.held_slots) allocations.slots.try_emplace(slot);
  }
  const Outages lost = lost_in(pool, [&map](const std::string &name) -> NodeView {
    const slurm::NodeStatus &node = map.nodes[name];
    return {node.is_up, node.is_drained, node.extra.pools};
  });
  for (const Slot &slot : pool.slots())
    map.slots.push_back(
        {standing_of(slot, lost, leases[slot.name], withheld, allocations.slots), &pool, slot});
}

void warn_of_unknown_slots(const Pools &pools, const Holders &slots, Strings &warnings) {
  for (const auto &[slot, holder] : slots) {
    const auto has_it = [&slot = slot](const auto &entry) {
      return entry.second.board_of(slot) != nullptr;
    };
    if (std::ranges::any_of(pools, has_it)) continue;
    warnings.push_back(fmt::format(
        "job {} holds {}, which fpga.yaml no longer names; under another name it shows as free",
        holder.job, on_one_line(slot)));
  }
}

}  // namespace

Result<NodeNames> chosen_nodes(const Config &config, const std::string &host_list) {
  if (host_list.empty()) return NodeNames{};
  const Strings names = TRY(slurm::expand_host_list(host_list));
  if (std::ranges::none_of(names,
                           [&config](const std::string &name) { return config.has_agent(name); }))
    return no_boards_on(config, host_list);
  return NodeNames(names.begin(), names.end());
}

Result<bool> are_jobs_hidden() { return getuid() != 0 && TRY(slurm::load_settings()).hides_jobs; }

ClusterMap map_of(const Config &config, const NodeNames &chosen, slurm::NodeStatuses nodes,
                  const slurm::JobStatuses &jobs, bool are_jobs_hidden) {
  const auto is_chosen = [&chosen](const std::string &node) {
    return chosen.empty() || chosen.contains(node);
  };
  Allocations allocations = allocations_of(jobs);
  if (are_jobs_hidden) allocations.is_complete = false;
  ClusterMap map;
  map.nodes = std::move(nodes);
  map.warnings = allocations.warnings;
  warn_of_unknown_slots(config.pools, allocations.slots, map.warnings);
  for (const NodeGroup &group : config.groups) {
    for (const std::string &node : group.nodes) {
      if (is_chosen(node)) add_node(node, group.layout, allocations, map);
    }
  }
  const Outages withheld = withheld_slots(config, map.nodes);
  for (const auto &entry : config.pools) {
    if (std::ranges::any_of(entry.second.nodes, is_chosen))
      add_pool(entry.second, withheld, allocations, map);
  }
  for (const auto &entry : map.nodes) {
    if (is_chosen(entry.first) && config.has_agent(entry.first)) map.agents.push_back(entry.first);
  }
  return map;
}

Result<ClusterMap> map_cluster(const Config &config, const std::string &host_list) {
  const NodeNames chosen = TRY(chosen_nodes(config, host_list));
  slurm::initialise();
  slurm::NodeStatuses nodes = TRY(with_progress("asking slurmctld", slurm::load_nodes));
  const slurm::JobStatuses jobs = TRY(slurm::load_jobs());
  const bool are_hidden = TRY(are_jobs_hidden());
  ClusterMap map = map_of(config, chosen, std::move(nodes), jobs, are_hidden);
  for (const std::string &warning : map.warnings) warn(warning);
  return map;
}

void add_standing(const Standing &standing, Json &entry) {
  const Holder holder = standing.holder.value_or(Holder{});
  entry.update({{"state", standing.state},
                {"job", number_or_null(holder.job)},
                {"user", text_or_null(holder.user)},
                {"design", text_or_null(holder.design)},
                {"channel", number_or_null(holder.channel)},
                {"reason", text_or_null(standing.out.reason)},
                {"since", number_or_null(standing.out.since)}});
}

}  // namespace sfpga::cli
