// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/top/scene.h"

#include <algorithm>

namespace sfpga::cli {
namespace {

void add_sensors(const slurm::NodeStatus &node, const Board &board, Row &row) {
  const auto sensors = node.sensors_of(board.name);
  row.temperature = sensors.celsius;
  row.temperature_limit = board.model.max_temperature_c;
  row.watts = sensors.watts;
}

// Gives nothing if all nodes are shown.
std::optional<NodeNames> shown_nodes(const Filter &filter, const Fences &fences) {
  if (filter.partitions.empty())
    return filter.nodes.empty() ? std::nullopt : std::optional(filter.nodes);
  NodeNames nodes;
  for (const std::string &name : filter.partitions) {
    if (fences.partitions && fences.partitions->contains(name))
      nodes.merge(hosts_in(fences.partitions->at(name).nodes));
  }
  std::erase_if(nodes, [&filter](const std::string &node) {
    return !filter.nodes.empty() && !filter.nodes.contains(node);
  });
  return nodes;
}

std::vector<Row> rows_of(const ClusterMap &map, const std::optional<NodeNames> &shown) {
  const auto is_shown = [&shown](const std::string &node) {
    return !shown || shown->contains(node);
  };
  std::vector<Row> rows;
  std::size_t board = 0;
  for (const MappedUnit &unit : map.units) {
    if (!is_shown(unit.node)) continue;
    rows.push_back({unit, unit.node, unit.unit->name});
    if (unit.unit->part == whole_board) {
      board = rows.size() - 1;
      add_sensors(map.nodes.at(unit.node), *unit.board, rows.back());
    } else {
      ++rows[board].regions;
      rows[board].used_regions += unit.holder ? 1U : 0U;
    }
  }
  for (const MappedSlot &slot : map.slots) {
    if (std::ranges::any_of(slot.pool->nodes, is_shown))
      rows.push_back({slot, slot.pool->name, slot.slot.name});
  }
  return rows;
}

// The board of a user's region stays, for its sensors.
void keep_rows_of(const Strings &users, std::vector<Row> &rows) {
  const auto is_theirs = [&users](const Row &row) {
    return row.holder && contains(users, row.holder->user);
  };
  std::vector<Row> kept;
  for (std::size_t nth = 0; nth < rows.size(); ++nth) {
    if (std::ranges::any_of(std::span(rows).subspan(nth, 1 + rows[nth].regions), is_theirs))
      kept.push_back(rows[nth]);
  }
  rows = std::move(kept);
}

bool passes(const slurm::JobStatus &job, const Filter &filter) {
  const auto is_chosen = [&filter](const std::string &name) {
    return contains(filter.partitions, name);
  };
  const auto is_shown = [&filter](const std::string &node) { return filter.nodes.contains(node); };
  return (filter.users.empty() || contains(filter.users, job.user)) &&
         (filter.partitions.empty() || std::ranges::any_of(job.partitions, is_chosen)) &&
         (filter.nodes.empty() || job.asked.required_nodes.empty() ||
          std::ranges::any_of(hosts_in(job.asked.required_nodes), is_shown));
}

Waiter waiter_of(const slurm::JobStatus &job, const std::vector<Wait> &waits) {
  Strings asked = transformed(units_asked_by(job), [](const Request &request) {
    return fmt::format("{}:{}", request.type, request.count);
  });
  if (const auto slots = slots_asked_by(job)) asked.push_back(slots->text());
  // The request has a column of its own, so only the cause is left to tell.
  const auto cause = [](const Wait &wait) { return wait.text.substr(wait.text.find(": ") + 2); };
  return {job.id, job.user, join(asked),
          waits.empty() ? job.asked.reason : join(transformed(waits, cause), "; ")};
}

}  // namespace

Result<Sighting> Sighting::first() {
  Sighting sighting;
  TRY(slurm::refresh(sighting.nodes));
  TRY(slurm::refresh(sighting.jobs));
  sighting.are_jobs_hidden = TRY(cli::are_jobs_hidden());
  sighting.fences.load_partitions();
  sighting.fences.load_reservations();
  return sighting;
}

Status Sighting::advance() {
  constexpr unsigned turns_in_a_round = 32;
  turn = (turn + 1) % turns_in_a_round;
  if (turn == 0) {
    fences.load_partitions();
  } else if (turn == turns_in_a_round / 2) {
    fences.load_reservations();
  } else {
    return turn % 2 == 1 ? slurm::refresh(jobs) : slurm::refresh(nodes);
  }
  return {};
}

Scene scene_of(const Config &config, const Sighting &sighting, const Filter &filter,
               std::size_t most_waiters) {
  const ClusterMap map =
      map_of(config, {}, sighting.nodes.value, sighting.jobs.value, sighting.are_jobs_hidden);
  Scene scene{rows_of(map, shown_nodes(filter, sighting.fences)), {}, 0, map.warnings};
  if (!filter.users.empty()) keep_rows_of(filter.users, scene.rows);
  for (const slurm::JobStatus &job : sighting.jobs.value) {
    if (job.phase != slurm::JobPhase::pending || !asks_for_fpgas(job) || !passes(job, filter))
      continue;
    if (++scene.waiting <= most_waiters)
      scene.waiters.push_back(waiter_of(job, waits_for_units(config, map, sighting.fences, job)));
  }
  return scene;
}

}  // namespace sfpga::cli
