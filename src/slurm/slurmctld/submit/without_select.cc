// SPDX-License-Identifier: GPL-2.0-or-later
// Which jobs cons_tres can schedule exactly by itself. Without the select plugin the others are
// refused or held.
#include "slurm/slurmctld/submit/validate.h"

#include "slurm/slurmctld/gres/reservations.h"

namespace sfpga::slurm {
namespace {

Failure needs_select(const ControllerConfig &config, std::string_view why) {
  return fail("{}, so an administrator must mend this: {}", why, config.lack_of_select);
}

bool may_use_boards(const Host &host) { return host.is_allowed && host.layout != nullptr; }

bool has_reserved_units(const Host &host) {
  const node_record_t *node = node_named(host.name);
  return std::ranges::any_of(reservations_of_units(), [&](const slurmctld_resv_t *reservation) {
    return !reserved_bits(fpga_entries(reservation->gres_list_alloc), *node, *host.layout)
                .empty() &&
           (reservation->ctld_flags & RESV_CTLD_FULL_NODE) == 0;
  });
}

}  // namespace

Status check_units_can_do_without(const ControllerConfig &config, Demand &demand,
                                  const JobConstraints &constraints) {
  if (config.lack_of_select.empty()) return {};
  if (demand.requests()[0].is_per_task) return needs_select(config, "it asks for FPGAs per task");
  const bool has_reservations = !reservations_of_units().empty();
  if (!demand.needs_certain_units() && !has_reservations) return {};
  const Hosts hosts = constraints.hosts(config);
  if (!counts_suffice(demand, hosts)) return needs_select(config, "only some units will do for it");
  for (const Host &host : hosts) {
    if (has_reservations && may_use_boards(host) && has_reserved_units(host))
      return needs_select(config, host.name + " has reserved units");
  }
  return {};
}

Status check_slots_can_do_without(const ControllerConfig &config,
                                  const JobConstraints &constraints) {
  if (config.lack_of_select.empty()) return {};
  JobConstraints anywhere = constraints;
  anywhere.pool.clear();
  const auto pool = config.pools.find(constraints.pool);
  for (const Host &host : anywhere.hosts(config, true)) {
    if (host.is_allowed && pool != config.pools.end() && !pool->second.nodes.contains(host.name))
      return needs_select(config, fmt::format("{} does not reach its pool", host.name));
  }
  return {};
}

Status check_whole_nodes_can_do_without(const ControllerConfig &config,
                                        const JobConstraints &constraints) {
  if (config.lack_of_select.empty() || !config.exclusive_takes_boards ||
      std::ranges::none_of(constraints.hosts(config), may_use_boards))
    return {};
  return needs_select(config, "--exclusive takes a node's boards here");
}

}  // namespace sfpga::slurm
