// SPDX-License-Identifier: GPL-2.0-or-later
// What a pending job waits for.
#include "sfpga/view/cluster_map.h"

#include "sched/needs.h"
#include "slurm/api/site_files.h"
#include "slurm_text/gres_text.h"

namespace sfpga::cli {
namespace {

using Names = std::set<std::string>;

Names hosts_in(const std::string &list) {
  const Strings names = slurm::expand_host_list(list).value_or(Strings{});
  return {names.begin(), names.end()};
}

Names allowed_nodes(const slurm::JobRequest &asked, const slurm::NodeStatuses &nodes) {
  Names in_partitions;
  // PrivateData can hide the partitions, and then no node is ruled out by them.
  auto partitions = slurm::load_partitions();
  for (const std::string &name : partitions ? asked.partitions : Strings{})
    in_partitions.merge(hosts_in((*partitions)[name]));
  const Names excluded = hosts_in(asked.excluded_nodes);
  const Names required = hosts_in(asked.required_nodes);
  const bool has_no_others = required.size() >= asked.node_count;
  Names allowed;
  for (const auto &[name, node] : nodes) {
    if ((!partitions || in_partitions.contains(name)) && !excluded.contains(name) &&
        (!has_no_others || required.contains(name)) && may_satisfy(asked.constraint, node.features))
      allowed.insert(name);
  }
  return allowed;
}

std::size_t count_in(const std::string &gres, const std::string &type) {
  std::size_t count = 0;
  for (const ShownGres &shown : fpgas_in(gres))
    count += shown.item.type == type ? shown.item.count : 0;
  return count;
}

// A unit that is being cleaned can be given out.
std::map<std::string, std::size_t> free_units(const Config &config, const ClusterMap &map,
                                              const std::string &type,
                                              const slurm::JobRequest &asked) {
  std::map<std::string, std::size_t> counts;
  for (const MappedUnit &unit : map.units) {
    const bool is_free = unit.out.state.empty() &&
                         (unit.state == unit_state::free || unit.state == unit_state::cleaning ||
                          (asked.is_in_reservation && unit.state == unit_state::reserved));
    if (contains(unit.types, type)) counts[unit.node] += is_free ? 1 : 0;
  }
  for (const auto &[name, node] : map.nodes) {
    const std::size_t all = config.is_plain(name) ? count_in(node.gres, type) : 0;
    if (all > 0)
      counts[name] = node.takes_jobs ? all - std::min(all, count_in(node.gres_used, type)) : 0;
  }
  return counts;
}

// Tells what the request lacks, or gives "" if enough units are free.
std::string lack_of_units(const Config &config, const ClusterMap &map, const Request &request,
                          const slurm::JobRequest &asked) {
  const Names allowed = allowed_nodes(asked, map.nodes);
  Names required = hosts_in(asked.required_nodes);
  if (required.size() > asked.node_count) required.clear();  // Slurm then takes any of them.
  std::size_t able = 0;
  std::size_t most_free = 0;
  std::size_t tasks = 0;
  Strings short_ones;  // The required nodes that have too few.
  for (const auto &[node, count] : free_units(config, map, request.type, asked)) {
    if (!allowed.contains(node)) continue;
    most_free = std::max(most_free, count);
    tasks += count / std::max<std::size_t>(request.count, 1);
    if (count >= request.count) {
      ++able;
    } else if (required.contains(node)) {
      short_ones.push_back(node);
    }
  }
  if (request.is_per_task && tasks < asked.task_count)
    return fmt::format("enough are free for {}", counted(tasks, "task"));
  if (able >= asked.node_count && short_ones.empty()) return "";
  if (asked.node_count == 1) {
    return most_free == 0 ? "none is free on a node that it can use"
                          : fmt::format("no node that it can use has more than {} free", most_free);
  }
  if (!short_ones.empty()) return "too few are free on " + slurm::as_host_list(short_ones);
  if (able == 0) return "none of those that it can use has enough free";
  return fmt::format("only {} of those that it can use {} enough free", able,
                     able == 1 ? "has" : "have");
}

std::optional<Wait> wait_for_units(const Config &config, const ClusterMap &map,
                                   const Request &request, const slurm::JobRequest &asked) {
  const std::string lack = lack_of_units(config, map, request, asked);
  if (lack.empty()) return std::nullopt;
  const bool is_regions = config.is_region_type(request.type);
  std::string wanted = counted(request.count, is_regions ? "region" : "whole board");
  if (request.type != board_type && request.type != tenant_type)
    wanted += " of type " + request.type;
  if (request.is_per_task) {
    wanted += " for each of " + counted(asked.task_count, "task");
  } else if (asked.node_count > 1) {
    wanted += fmt::format(" on each of {} nodes", asked.node_count);
  }
  return Wait{is_regions ? "regions" : "board", fmt::format("{}: {}", wanted, lack)};
}

Result<std::vector<Wait>> waits_for_units(const Path &config_file,
                                          const std::vector<slurm::JobStatus> &components) {
  std::vector<Wait> waits;
  if (std::ranges::all_of(components,
                          [](const slurm::JobStatus &job) { return units_asked_by(job).empty(); }))
    return waits;
  const Config config = TRY(slurm::load_config(config_file));
  const ClusterMap map = TRY(map_cluster(config));
  for (const slurm::JobStatus &job : components) {
    for (const Request &request : units_asked_by(job)) {
      auto wait = wait_for_units(config, map, request, job.asked);
      if (!wait) continue;
      if (components.size() > 1) wait->text += fmt::format(" (component {})", job.component);
      waits.push_back(*wait);
    }
  }
  return waits;
}

void add_waits_for_licenses(const slurm::JobStatus &job,
                            std::map<std::string, std::size_t> free_licenses,
                            std::vector<Wait> &waits) {
  if (names_channel_license(job.licenses) && free_licenses[channel_license] == 0)
    waits.push_back({"channel", "a channel: all are taken"});
  const auto slots = slots_asked_by(job);
  if (!slots) return;
  const std::size_t free = free_licenses[pool_license_prefix + slots->pool];
  if (free >= slots->count) return;
  const std::string how_many =
      free == 0 ? "none is" : fmt::format("only {} {}", free, free == 1 ? "is" : "are");
  waits.push_back({"slots", fmt::format("{} of the pool {}: {} free", counted(slots->count, "slot"),
                                        slots->pool, how_many)});
}

}  // namespace

Result<std::vector<Wait>> waits_of(const Path &config_file,
                                   const std::vector<slurm::JobStatus> &components) {
  for (const slurm::JobStatus &job : components) {
    if (const std::string &reason = job.asked.reason; reason.starts_with(reason_prefix))
      return std::vector<Wait>{
          {"administrator", "an administrator: " + reason.substr(reason_prefix.size())}};
    if (!job.asked.is_eligible) return std::vector<Wait>{};
  }
  std::vector<Wait> waits = TRY(waits_for_units(config_file, components));
  const auto free_licenses = TRY(slurm::load_free_licenses());
  for (const slurm::JobStatus &job : components) add_waits_for_licenses(job, free_licenses, waits);
  return waits;
}

Requests units_asked_by(const slurm::JobStatus &job) {
  Requests requests;
  for (const ShownGres &shown : fpgas_in(job.gres))
    requests.push_back({shown.item.type, shown.item.count});
  for (const ShownGres &shown : fpgas_in(job.tres_per_task))
    requests.push_back({shown.item.type, shown.item.count, true});
  return requests;
}

std::optional<SlotRequest> slots_asked_by(const slurm::JobStatus &job) {
  for (const std::string &item : split(job.licenses)) {
    if (!item.starts_with(pool_license_prefix)) continue;
    if (const auto request = parse_slot_request(item.substr(pool_license_prefix.size())))
      return *request;
  }
  return std::nullopt;
}

}  // namespace sfpga::cli
