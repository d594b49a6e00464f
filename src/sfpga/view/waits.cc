// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/view/waits.h"

#include "sched/needs.h"
#include "slurm/api/site_files.h"
#include "slurm_text/gres_text.h"
#include "slurm_text/job_options.h"

namespace sfpga::cli {
namespace {

using Reservations = std::vector<slurm::Reservation>;

NodeNames allowed_nodes(const slurm::JobStatus &job, const slurm::NodeStatuses &nodes,
                        const Fences &fences) {
  const slurm::JobRequest &asked = job.asked;
  NodeNames in_partitions;
  for (const std::string &name : job.partitions) {
    if (fences.partitions && fences.partitions->contains(name) && fences.partitions->at(name).is_up)
      in_partitions.merge(hosts_in(fences.partitions->at(name).nodes));
  }
  const NodeNames excluded = hosts_in(asked.excluded_nodes);
  const NodeNames required = hosts_in(asked.required_nodes);
  const bool has_no_others = required.size() >= asked.node_count;
  NodeNames allowed;
  for (const auto &[name, node] : nodes) {
    if ((!fences.partitions || in_partitions.contains(name)) && !excluded.contains(name) &&
        (!has_no_others || required.contains(name)) && may_satisfy(asked.constraint, node.features))
      allowed.insert(name);
  }
  return allowed;
}

// What reservations keep from one job, if it were to start now.
class ReservedParts {
 public:
  ReservedParts(const Reservations &reservations, const slurm::JobRequest &asked)
      : now_(time(nullptr)), end_(now_ + asked.time_limit_s) {
    for (const slurm::Reservation &one : reservations) {
      const bool is_own = one.name == asked.reservation;
      if (is_own || (one.attracts && asked.reservation.empty())) {
        open_.push_back(one);
        if (is_own && one.confines) confining_ = {one, hosts_in(one.nodes)};
      } else if (one.has_whole_nodes && asked.reservation.empty() &&
                 overlaps(one.from, one.until)) {
        closed_nodes_.merge(hosts_in(one.nodes));
      }
    }
    is_own_hidden_ = !asked.reservation.empty() && open_.empty();
  }

  bool keeps_out_of(const std::string &node) const {
    return closed_nodes_.contains(node) || (confining_ && !confining_->second.contains(node));
  }

  // A node lists its reserved units by their times, without the reservations' names.
  bool keeps_from(const Unit &unit, const std::vector<ReservedUnit> &reserved) const {
    const auto is_open = [this](const ReservedUnit &kept) {
      return is_own_hidden_ || std::ranges::any_of(open_, [&kept](const slurm::Reservation &one) {
               return one.from == kept.from && one.until == kept.until;
             });
    };
    const auto covers = [&](const ReservedUnit &kept) {
      return is_open(kept) && unit_is_within(unit.name, kept.unit);
    };
    const auto blocks = [&](const ReservedUnit &kept) {
      return !is_open(kept) && overlaps(kept.from, kept.until) &&
             unit_names_overlap(unit.name, kept.unit);
    };
    const bool has_only_its_units =
        confining_ && !confining_->first.has_whole_nodes && std::ranges::any_of(reserved, is_open);
    return has_only_its_units ? std::ranges::none_of(reserved, covers)
                              : std::ranges::any_of(reserved, blocks);
  }

 private:
  bool overlaps(std::int64_t from, std::int64_t until) const { return from < end_ && until > now_; }

  const std::int64_t now_;
  const std::int64_t end_;
  Reservations open_;
  std::optional<std::pair<slurm::Reservation, NodeNames>> confining_;
  NodeNames closed_nodes_;
  bool is_own_hidden_ = false;
};

std::size_t count_in(const std::string &gres, const std::string &type) {
  std::size_t count = 0;
  for (const ShownGres &shown : fpgas_in(gres))
    count += shown.item.type == type ? shown.item.count : 0;
  return count;
}

// A unit that is being cleaned can be given out.
bool is_unused(const MappedUnit &unit) {
  return unit.out.state.empty() &&
         (unit.state == unit_state::free || unit.state == unit_state::cleaning ||
          unit.state == unit_state::reserved);
}

using FreeCounts = std::map<std::string, std::size_t>;  // The key is a node.

// Without `reserved`, reservations count for nothing.
FreeCounts free_units(const Config &config, const ClusterMap &map, const std::string &type,
                      const slurm::JobRequest &asked, const ReservedParts *reserved) {
  const Strings features = features_in(asked.constraint);
  FreeCounts counts;
  bool can_switch = false;
  for (const MappedUnit &unit : map.units) {
    // A board comes before its regions.
    if (unit.unit->part == whole_board) can_switch = is_unused(unit);
    if (!contains(unit.types, type)) continue;
    const bool has_shell =
        unit.shell.empty() || can_switch ||
        contains(shells_named(unit.board->model, features), unit.shell, &ShellChoice::name);
    const bool is_kept = reserved != nullptr &&
                         reserved->keeps_from(*unit.unit, map.nodes.at(unit.node).extra.reserved);
    counts[unit.node] += is_unused(unit) && has_shell && !is_kept ? 1U : 0U;
  }
  for (const auto &[name, node] : map.nodes) {
    const std::size_t all = config.is_plain(name) ? count_in(node.gres, type) : 0;
    if (all > 0)
      counts[name] = node.takes_jobs ? all - std::min(all, count_in(node.gres_used, type)) : 0;
  }
  for (auto &[node, count] : counts) {
    if (reserved != nullptr && reserved->keeps_out_of(node)) count = 0;
  }
  return counts;
}

// `able` are the nodes that have enough units.
std::string lack_of_features(const ClusterMap &map, const Strings &able,
                             const slurm::JobRequest &asked) {
  for (const FeatureCount &part : counted_features(asked.constraint)) {
    const std::size_t needed = part.count > 0 ? part.count : asked.node_count;
    const std::size_t found = filtered(able, [&](const std::string &node) {
                                return may_satisfy(part.features, map.nodes.at(node).features);
                              }).size();
    if (found < needed) {
      return fmt::format("it needs {} with {}, and enough are free on {}", counted(needed, "node"),
                         part.features, found);
    }
  }
  return "";
}

// Tells what the request lacks, or gives "" if enough units are free.
std::string lack_of_units(const ClusterMap &map, const NodeNames &allowed, const FreeCounts &free,
                          const Request &request, const slurm::JobRequest &asked) {
  NodeNames required = hosts_in(asked.required_nodes);
  if (required.size() > asked.node_count) required.clear();  // Slurm then takes any of them.
  Strings able;
  std::size_t most_free = 0;
  std::size_t tasks = 0;
  Strings short_ones;  // The required nodes that have too few.
  for (const auto &[node, count] : free) {
    if (!allowed.contains(node)) continue;
    most_free = std::max(most_free, count);
    tasks += count / std::max<std::size_t>(request.count, 1);
    if (count >= request.count) {
      able.push_back(node);
    } else if (required.contains(node)) {
      short_ones.push_back(node);
    }
  }
  if (request.is_per_task && tasks < asked.task_count)
    return fmt::format("enough are free for {}", counted(tasks, "task"));
  if (able.size() >= asked.node_count && short_ones.empty())
    return lack_of_features(map, able, asked);
  if (asked.node_count == 1) {
    return most_free == 0 ? "none is free on a node that it can use"
                          : fmt::format("no node that it can use has more than {} free", most_free);
  }
  if (!short_ones.empty()) return "too few are free on " + slurm::as_host_list(short_ones);
  if (able.empty()) return "none of those that it can use has enough free";
  return fmt::format("only {} of those that it can use {} enough free", able.size(),
                     able.size() == 1 ? "has" : "have");
}

std::optional<Wait> wait_for_units(const Config &config, const ClusterMap &map,
                                   const Fences &fences, const Request &request,
                                   const slurm::JobStatus &job) {
  const slurm::JobRequest &asked = job.asked;
  const NodeNames allowed = allowed_nodes(job, map.nodes, fences);
  const auto lack_with = [&](const ReservedParts *reserved) {
    return lack_of_units(map, allowed, free_units(config, map, request.type, asked, reserved),
                         request, asked);
  };
  const ReservedParts reserved(fences.reservations, asked);
  std::string lack = lack_with(&reserved);
  if (lack.empty()) return std::nullopt;
  if (lack_with(nullptr).empty()) {
    lack += asked.reservation.empty() ? ", since others are reserved before it would end"
                                      : ", since it runs in the reservation " + asked.reservation;
  }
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

Result<std::vector<Wait>> ask_about_units(const Path &config_file,
                                          const std::vector<slurm::JobStatus> &components) {
  std::vector<Wait> waits;
  if (std::ranges::all_of(components,
                          [](const slurm::JobStatus &job) { return units_asked_by(job).empty(); }))
    return waits;
  const Config config = TRY(slurm::load_config(config_file));
  const ClusterMap map = TRY(map_cluster(config));
  Fences fences;
  fences.load_partitions();
  fences.load_reservations();
  for (const slurm::JobStatus &job : components) {
    for (Wait &wait : waits_for_units(config, map, fences, job)) {
      if (components.size() > 1) wait.text += fmt::format(" (component {})", job.component);
      waits.push_back(wait);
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

void Fences::load_partitions() {
  if (auto found = slurm::load_partitions()) partitions = std::move(*found);
}

void Fences::load_reservations() {
  if (auto found = slurm::load_reservations()) reservations = std::move(*found);
}

NodeNames hosts_in(const std::string &host_list) {
  const Strings names = slurm::expand_host_list(host_list).value_or(Strings{});
  return {names.begin(), names.end()};
}

std::vector<Wait> waits_for_units(const Config &config, const ClusterMap &map, const Fences &fences,
                                  const slurm::JobStatus &job) {
  std::vector<Wait> waits;
  for (const Request &request : job.asked.is_eligible ? units_asked_by(job) : Requests{}) {
    if (auto wait = wait_for_units(config, map, fences, request, job)) waits.push_back(*wait);
  }
  return waits;
}

Result<std::vector<Wait>> waits_of(const Path &config_file,
                                   const std::vector<slurm::JobStatus> &components) {
  for (const slurm::JobStatus &job : components) {
    if (const std::string &reason = job.asked.reason; reason.starts_with(reason_prefix))
      return std::vector<Wait>{
          {"administrator", "an administrator: " + reason.substr(reason_prefix.size())}};
    if (!job.asked.is_eligible) return std::vector<Wait>{};
  }
  std::vector<Wait> waits = TRY(ask_about_units(config_file, components));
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
