// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga list: every unit and slot of the cluster, and who has it.
#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "sfpga/view/cluster_map.h"
#include "sfpga/view/colours.h"

namespace sfpga::cli {
namespace {

// The number of units or slots in each state.
using Tally = std::map<std::string, std::size_t>;

struct ModelSum {
  Tally boards;
  Tally regions;
  Tally slots;
};

using Summary = std::map<std::string, ModelSum>;

constexpr std::array kinds{std::pair("board", &ModelSum::boards),
                           std::pair("region", &ModelSum::regions),
                           std::pair("slot", &ModelSum::slots)};

Summary summary_of(const ClusterMap &map) {
  Summary summary;
  for (const MappedUnit &unit : map.units) {
    ModelSum &sum = summary[unit.board->model.name];
    ++(unit.unit->part == whole_board ? sum.boards : sum.regions)[unit.state];
  }
  for (const MappedSlot &slot : map.slots) ++summary[slot.pool->model().name].slots[slot.state];
  return summary;
}

Json summary_as_json(const Summary &summary) {
  Json models = Json::array();
  for (auto [model, sum] : summary) {
    Json entry{{"model", model}};
    for (const auto &[kind, tally] : kinds) {
      for (const std::string &state : unit_state::all)
        entry[fmt::format("{}s", kind)][state] = (sum.*tally)[state];
    }
    models.push_back(entry);
  }
  return models;
}

Strings shells_of(const MappedUnit &unit) {
  return transformed(unit.board->model.shell_choices, &ShellChoice::name);
}

// Gives the present shell and the possible ones, or nothing for a board without a choice.
Strings shell_cells(const MappedUnit &unit) {
  return shells_of(unit).empty() ? Strings{} : Strings{unit.shell, join(shells_of(unit))};
}

Strings shell_cells(const MappedSlot & /*slot*/) { return {}; }

void print_map_as_json(const ClusterMap &map, bool only_sums) {
  const Json models = summary_as_json(summary_of(map));
  if (only_sums) return print_json({{"models", models}});
  Json units = Json::array();
  for (const MappedUnit &unit : map.units) {
    units.push_back({{"node", unit.node},
                     {"unit", unit.unit->name},
                     {"types", unit.types},
                     {"model", unit.board->model.name},
                     {"address", unit.board->address},
                     {"shell", text_or_null(unit.shell)},
                     {"shells", shells_of(unit)}});
    add_standing(unit, units.back());
  }
  Json slots = Json::array();
  for (const MappedSlot &slot : map.slots) {
    slots.push_back({{"pool", slot.pool->name},
                     {"slot", slot.slot.name},
                     {"board", slot.slot.board},
                     {"model", slot.pool->model().name},
                     {"properties", slot.slot.properties}});
    add_standing(slot, slots.back());
  }
  Json channels = Json::array();
  for (const auto &[channel, nodes] : map.withheld_channels)
    channels.push_back({{"channel", channel}, {"nodes", nodes}});
  print_json(
      {{"units", units}, {"withheld_channels", channels}, {"slots", slots}, {"models", models}});
}

class Printer {
 public:
  explicit Printer(bool has_colours) : has_colours_(has_colours) {}

  void print(const ClusterMap &map, bool only_sums) const {
    if (!only_sums && (!map.units.empty() || map.slots.empty())) {
      print_rows(map.units, {"NODE", "UNIT", "TYPE", "MODEL"}, [](const MappedUnit &unit) {
        return Strings{unit.node, unit.unit->name, join(unit.types), unit.board->model.name};
      });
    }
    if (!only_sums && !map.slots.empty()) {
      print_rows(map.slots, {"POOL", "SLOT", "MODEL"}, [](const MappedSlot &slot) {
        return Strings{slot.pool->name, slot.slot.name, slot.pool->model().name};
      });
    }
    for (const auto &[model, sum] : summary_of(map)) print_sum(model, sum);
    for (const auto &[channel, nodes] : map.withheld_channels)
      warn(fmt::format("channel {} is withheld until it is down on {}", channel, join(nodes)));
  }

 private:
  template <typename Row, typename Names>
  void print_rows(const std::vector<Row> &rows, const Strings &headings, Names names_of) const {
    const bool has_reasons =
        std::ranges::any_of(rows, [](const Row &row) { return !row.out.reason.empty(); });
    const bool has_shells =
        std::ranges::any_of(rows, [](const Row &row) { return !shell_cells(row).empty(); });
    std::vector<Strings> table{headings};
    append(table[0], {"STATE", "JOB", "USER", "DESIGN", "CHANNEL"});
    if (has_shells) append(table[0], {"SHELL", "SHELLS"});
    if (has_reasons) append(table[0], {"SINCE", "REASON"});
    for (const Row &row : rows) {
      const Holder holder = row.holder.value_or(Holder{});
      table.push_back(names_of(row));
      append(table.back(),
             {row.state, holder.job != 0 ? std::to_string(holder.job) : "", holder.user,
              holder.design, holder.channel != no_channel ? std::to_string(holder.channel) : ""});
      if (has_shells)
        append(table.back(), shell_cells(row).empty() ? Strings(2) : shell_cells(row));
      if (has_reasons) append(table.back(), {time_text(row.out.since), row.out.reason});
    }
    print_table(table, [&](std::size_t row, std::size_t column, const std::string &cell) {
      return row > 0 && column == headings.size() ? painted(rows[row - 1].state, cell) : cell;
    });
    if (!rows.empty()) fmt::print("\n");
  }

  void print_sum(const std::string &model, const ModelSum &sum) const {
    Strings parts;
    for (const auto &[kind, member] : kinds) {
      const Tally &tally = sum.*member;
      Strings counts;
      std::size_t total = 0;
      for (const std::string &state : unit_state::all) {
        if (!tally.contains(state)) continue;
        total += tally.at(state);
        counts.push_back(painted(state, fmt::format("{} {}", tally.at(state), state)));
      }
      if (total > 0)
        parts.push_back(fmt::format("{} ({})", counted(total, kind), join(counts, ", ")));
    }
    fmt::print("{}: {}\n", model, join(parts, ", "));
  }

  std::string painted(const std::string &state, const std::string &text) const {
    return has_colours_ ? in_colour(state, text) : text;
  }

  bool has_colours_;
};

}  // namespace

Result<int> list(const Options &options, const ListChoice &choice) {
  const Config config = TRY(slurm::load_config(options.config_file));
  ClusterMap map = TRY(map_cluster(config, options.node));
  const auto is_left_out = [&choice](const Standing &standing) {
    return !choice.states.empty() && !contains(choice.states, standing.state);
  };
  std::erase_if(map.units, is_left_out);
  std::erase_if(map.slots, is_left_out);
  if (options.json) {
    print_map_as_json(map, choice.only_sums);
  } else {
    Printer(wants_colours(choice.colour)).print(map, choice.only_sums);
    if (!config.plain_nodes.empty() && options.node.empty())
      fmt::print("Not listed, as their FPGAs are plain GRES: {}\n",
                 slurm::as_host_list({config.plain_nodes.begin(), config.plain_nodes.end()}));
  }
  return 0;
}

}  // namespace sfpga::cli
