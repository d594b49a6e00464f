// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga metrics: the cluster's FPGAs in Prometheus's text format.
#include "sched/request.h"
#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "sfpga/view/cluster_map.h"

namespace sfpga::cli {
namespace {

using Labels = std::vector<std::pair<std::string, std::string>>;

struct Family {
  const char *name;
  const char *help;

  const char *type() const {
    return std::string_view(name).ends_with("_total") ? "counter" : "gauge";
  }
};

constexpr Family unit_states{
    "sfpga_unit_state", "1 for the state that a board or a region is in, and 0 for the others."};
constexpr Family slot_states{"sfpga_slot_state",
                             "1 for the state that a slot of a pool is in, and 0 for the others."};
constexpr Family free_channels{"sfpga_channels_free", "Channels that a job could have now."};
constexpr Family withheld_channels{"sfpga_channels_withheld",
                                   "Channels whose teardown has not worked yet."};
constexpr Family readings_time{"sfpga_readings_timestamp_seconds",
                               "When the node last sent its sensors and counters."};
constexpr Family temperature{"sfpga_temperature_celsius", "The board's temperature."};
constexpr Family power{"sfpga_power_watts", "The power that the board draws."};
constexpr Family energy{"sfpga_energy_joules_total", "The energy that the board has used."};
constexpr Family loads{"sfpga_loads_total", "Designs that were loaded."};
constexpr Family skipped_loads{"sfpga_skipped_loads_total",
                               "Loads that were skipped, as the unit held the design."};
constexpr Family load_time{"sfpga_load_seconds_total", "Time spent loading, also in vain."};
constexpr Family failures{
    "sfpga_failures_total",
    "Loads and cleanings that failed, and faults that took a unit out of service."};

// Labels need escaping, since a site can name a model anything.
std::string escaped(const std::string &label) {
  std::string text;
  for (const char letter : on_one_line(label)) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  return text;
}

class Metrics {
 public:
  void add(const Family &family, Labels labels, double value) {
    auto known = std::ranges::find(families_, &family, &Samples::family);
    if (known == families_.end()) known = families_.insert(known, {&family, {}});
    known->samples.emplace_back(std::move(labels), value);
  }

  void print_as_text() const {
    for (const auto &[family, samples] : families_) {
      fmt::print("# HELP {0} {1}\n# TYPE {0} {2}\n", family->name, family->help, family->type());
      for (const auto &[labels, value] : samples) {
        Strings pairs;
        for (const auto &[name, text] : labels)
          pairs.push_back(fmt::format("{}=\"{}\"", name, escaped(text)));
        fmt::print("{}{} {}\n", family->name, pairs.empty() ? "" : "{" + join(pairs) + "}", value);
      }
    }
  }

  void print_as_json() const {
    Json all = Json::array();
    for (const auto &[family, samples] : families_) {
      for (const auto &[labels, value] : samples) {
        all.push_back({{"name", family->name},
                       {"labels", std::map<std::string, std::string>(labels.begin(), labels.end())},
                       {"value", value}});
      }
    }
    print_json({{"metrics", all}});
  }

 private:
  struct Samples {
    const Family *family;
    std::vector<std::pair<Labels, double>> samples;
  };

  std::vector<Samples> families_;
};

Labels with(Labels labels, const std::string &name, const std::string &value) {
  labels.emplace_back(name, value);
  return labels;
}

void add_states(Metrics &metrics, const Family &family, const Labels &labels,
                const Standing &standing) {
  for (const std::string &state : unit_state::all)
    metrics.add(family, with(labels, "state", state), standing.state == state ? 1 : 0);
}

void add_board(Metrics &metrics, const slurm::NodeStatus &node, const ReadingsByBoard &all,
               const std::string &board, const Labels &labels) {
  if (!all.contains(board)) return;
  const BoardReadings &readings = all.at(board);
  const auto whole = [](auto number) { return static_cast<double>(number); };
  const auto sensors = node.sensors_of(board);
  if (sensors.celsius) metrics.add(temperature, labels, *sensors.celsius);
  if (sensors.watts) metrics.add(power, labels, *sensors.watts);
  if (readings.power_mw || readings.energy_j > 0)
    metrics.add(energy, labels, whole(readings.energy_j));
  metrics.add(loads, labels, whole(readings.loads));
  metrics.add(skipped_loads, labels, whole(readings.skipped_loads));
  metrics.add(load_time, labels, whole(readings.load_ms) / 1000);
  metrics.add(failures, with(labels, "kind", "load"), whole(readings.failed_loads));
  metrics.add(failures, with(labels, "kind", "cleaning"), whole(readings.failed_cleanings));
  metrics.add(failures, with(labels, "kind", "fault"), whole(readings.faults));
}

void add_readings(Metrics &metrics, const Config &config, const std::string &name,
                  const slurm::NodeStatus &node) {
  const Readings &readings = node.extra.readings;
  if (readings.time == 0) return;
  metrics.add(readings_time, {{"node", name}}, static_cast<double>(readings.time));
  if (const Layout *layout = config.layout_of(name)) {
    for (const Board &board : layout->boards())
      add_board(metrics, node, readings.boards, board.name,
                {{"node", name}, {"board", board.name}, {"model", board.model.name}});
  }
  for (const auto &entry : config.pools) {
    for (const PoolBoard &board : entry.second.boards) {
      add_board(metrics, node, readings.pool_boards, board.name,
                {{"node", name},
                 {"board", board.name},
                 {"model", board.model.name},
                 {"pool", entry.first}});
    }
  }
}

}  // namespace

Result<int> metrics(const Options &options) {
  const Config config = TRY(slurm::load_config(options.config_file));
  const ClusterMap map = TRY(map_cluster(config, options.node));
  Metrics metrics;
  for (const MappedUnit &unit : map.units) {
    add_states(metrics, unit_states,
               {{"node", unit.node},
                {"unit", unit.unit->name},
                {"kind", unit.unit->part == whole_board ? "board" : "region"},
                {"model", unit.board->model.name}},
               unit);
  }
  for (const MappedSlot &slot : map.slots) {
    add_states(
        metrics, slot_states,
        {{"pool", slot.pool->name}, {"slot", slot.slot.name}, {"model", slot.pool->model().name}},
        slot);
  }
  metrics.add(free_channels, {},
              static_cast<double>(TRY(slurm::load_free_licenses())[channel_license]));
  metrics.add(withheld_channels, {}, static_cast<double>(map.withheld_channels.size()));
  for (const std::string &node : map.agents)
    add_readings(metrics, config, node, map.nodes.at(node));
  options.json ? metrics.print_as_json() : metrics.print_as_text();
  return 0;
}

}  // namespace sfpga::cli
