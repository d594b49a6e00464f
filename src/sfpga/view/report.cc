// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga report: what jobs have used, from slurmdbd.

#include <cmath>

#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "sfpga/view/runs.h"
#include "sfpga/view/unit_times.h"

namespace sfpga::cli {
namespace {

Result<slurm::AccountsQuery> query_of(const ReportChoice &choice) {
  slurm::AccountsQuery query;
  // The period includes this very second, in which a job may have started.
  query.end = time(nullptr) + 1;
  if (!choice.end.empty())
    query.end = std::min(query.end, TRY(within("--end", slurm::parse_time(choice.end))));
  query.start = choice.start.empty() ? query.end - usual_period_s
                                     : TRY(within("--start", slurm::parse_time(choice.start)));
  if (query.start >= query.end)
    return fail("the period from {} until {} is empty; give an earlier --start",
                time_text(query.start), time_text(query.end));
  for (const std::string &user : choice.users)
    query.users.push_back(TRY(within("--user", slurm::uid_of(user))));
  for (const std::string &account : choice.accounts) query.accounts.push_back(to_lower(account));
  return query;
}

double rounded(double value, double steps) { return std::round(value * steps) / steps; }

Json figures_of(const Usage &usage) {
  return {{"jobs", usage.jobs},
          {"board_hours", rounded(usage.board_hours, 1e6)},
          {"region_hours", rounded(usage.region_hours, 1e6)},
          {"loads", std::llround(usage.loads)},
          {"skipped_loads", std::llround(usage.skipped_loads)},
          {"load_seconds", rounded(usage.load_seconds, 1e3)},
          {"energy_joules", usage.energy_joules ? Json(rounded(*usage.energy_joules, 1e3))
                            : usage.jobs == 0   ? Json(0.0)
                                                : Json()},
          {"jobs_without_energy", usage.jobs_without_energy}};
}

// Slots and the FPGAs of plain nodes have no `shares`.
Json figures_of(const TimeShares *shares) {
  const auto hours = [shares](double TimeShares::*member, bool needs_outages) {
    return shares != nullptr && (shares->are_outages_known || !needs_outages)
               ? Json(rounded(shares->*member, 1e6))
               : Json();
  };
  return {{"busy_hours", hours(&TimeShares::busy_hours, false)},
          {"idle_hours", hours(&TimeShares::idle_hours, true)},
          {"out_of_service_hours", hours(&TimeShares::out_of_service_hours, true)}};
}

struct Report {
  Strings by;
  std::map<Strings, Json> rows;
  Json total;
};

void add_outages(const Config &config, const slurm::AccountsQuery &query, UnitTimes &times) {
  const auto of_nodes = slurm::load_node_outages(query);
  if (!of_nodes) warn("times out of service are unknown: " + of_nodes.error().message);
  for (const slurm::NodeOutage &outage : of_nodes.value_or(std::vector<slurm::NodeOutage>{}))
    times.add_outage(outage.node, "", outage.from, outage.until);
  slurm::NodeStatuses nodes = slurm::load_nodes().value_or(slurm::NodeStatuses{});
  std::set<std::string> unread;
  for (const NodeGroup &group : config.groups) {
    for (const std::string &node : group.nodes) {
      for (const Board &board : group.layout.boards()) {
        const auto events = read_history(config.history_dir / node, board.name, Topic::service);
        if (events) times.add_events(node, with_orders(*events, nodes[node].extra, board.name));
        if (!events) unread.insert(node);
        if (!events || !of_nodes) times.note_missing_history(node);
      }
      for (const Outage &outage : nodes[node].extra.outages())
        times.add_outage(node, outage.unit, outage.since, 0);
    }
  }
  if (unread.empty()) return;
  warn(fmt::format(
      "times out of service are unknown for {}, whose history is not in {} here; "
      "a history_dir that the hosts share has it",
      slurm::as_host_list({unread.begin(), unread.end()}), config.history_dir.native()));
}

// A unit without jobs gets a row too.
void add_times(const UnitTimes &times, const std::vector<Grouping> &by, Report &report) {
  const std::map<Strings, TimeShares> rows = times.rows(by);
  for (const auto &entry : rows) report.rows.try_emplace(entry.first, figures_of(Usage{}));
  for (auto &[names, figures] : report.rows)
    figures.update(figures_of(rows.contains(names) ? &rows.at(names) : nullptr));
  const std::map<Strings, TimeShares> total = times.rows({});
  report.total.update(figures_of(total.empty() ? nullptr : &total.begin()->second));
}

Result<Report> make_report(const Config &config, const Strings &names,
                           const slurm::AccountsQuery &query) {
  const auto by = transformed(names, [](const std::string &name) {
    return static_cast<Grouping>(std::ranges::find(grouping_names, name) - grouping_names.begin());
  });
  // A unit is not idle just because these users' jobs were not on it.
  const bool has_times =
      std::ranges::all_of(by, is_of_hardware) && query.users.empty() && query.accounts.empty();
  UsageTable table(config, by, query.start, query.end);
  UnitTimes times(config, query.start, query.end);
  TRY(for_each_fpga_run(config, query, [&](const AccountedRun &run) {
    table.add(run);
    if (has_times) times.add_run(run);
  }));
  Report report{names, {}, figures_of(table.total())};
  for (const auto &[key, usage] : table.rows()) report.rows[key] = figures_of(usage);
  if (has_times) {
    if (getuid() != 0 && slurm::local_settings().hides_jobs)
      warn("the time of jobs that PrivateData hides from you counts as idle");
    add_outages(config, query, times);
    add_times(times, by, report);
  }
  return report;
}

void print_report_as_json(const Report &report, const slurm::AccountsQuery &query) {
  Json rows = Json::array();
  for (const auto &[names, figures] : report.rows) {
    Json row;
    for (std::size_t i = 0; i < names.size(); ++i) row[report.by[i]] = text_or_null(names[i]);
    row.update(figures);
    rows.push_back(row);
  }
  print_json({{"start", query.start},
              {"end", query.end},
              {"by", report.by},
              {"rows", rows},
              {"total", report.total}});
}

Strings line_of(Strings names, const Json &figures, int decimals) {
  for (const Json &figure : figures) {
    names.push_back(figure.is_number_float()
                        ? fmt::format("{:.{}f}", figure.get<double>(), decimals)
                    : figure.is_null() ? "unknown"
                                       : figure.dump());
  }
  return names;
}

std::vector<Strings> lines_of(const Report &report, int decimals) {
  std::vector<Strings> lines{report.by};
  for (const auto &figure : report.total.items()) lines[0].push_back(figure.key());
  for (const auto &[names, figures] : report.rows)
    lines.push_back(line_of(names, figures, decimals));
  return lines;
}

void print_report_as_table(const Report &report, const slurm::AccountsQuery &query) {
  std::vector<Strings> lines = lines_of(report, 2);
  for (std::string &heading : lines[0]) heading = to_upper(heading);
  Strings label(report.by.size(), " ");
  label[0] = "total";
  lines.push_back(line_of(label, report.total, 2));
  fmt::print("From {} until {}\n", time_text(query.start), time_text(query.end));
  print_table(lines);
}

}  // namespace

Result<int> report(const Options &options, const ReportChoice &choice) {
  const Config config = TRY(slurm::load_config(options.config_file));
  const slurm::AccountsQuery query = TRY(query_of(choice));
  const Report made = TRY(make_report(config, distinct(choice.by), query));
  if (choice.csv) {
    print_csv(lines_of(made, 6));
  } else {
    (options.json ? print_report_as_json : print_report_as_table)(made, query);
  }
  return 0;
}

}  // namespace sfpga::cli
