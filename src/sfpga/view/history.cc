// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga history: what has run on a unit, and what has happened to it.
#include <unistd.h>

#include "records/history.h"
#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "sfpga/view/runs.h"
#include "slurm/api/node_rpc.h"

namespace sfpga::cli {
namespace {

UnitEvents events_of(const AccountedRun &run, const RecordedNode &node) {
  UnitEvents events;
  const auto add = [&](std::int64_t time_ms, const std::string &unit, const std::string &event,
                       const std::string &design = "", const std::string &detail = "") {
    events.push_back({time_ms, unit, event, detail, run.job.id, run.user, design});
  };
  const std::int64_t began = run.job.started * 1000;
  for (std::size_t nth = 0; nth < node.units.size(); ++nth) {
    const std::string &unit = node.units[nth];
    add(began, unit, unit_event::start);
    if (node.load_ms && !contains(node.unloaded, unit)) {
      add(began, unit, contains(node.reused, unit) ? unit_event::reuse : unit_event::load,
          run.record.design_of({}, nth));
    }
  }
  for (const LaterLoad &load : node.later.list) {
    add((load.time != 0 ? load.time : run.ended) * 1000, load.unit, unit_event::load,
        load.design.label(), load_detail(load.step));
  }
  for (const std::string &unit : run.ended != 0 ? node.units : Strings{})
    add(run.ended * 1000, unit, unit_event::end);
  return events;
}

// Slurm knows which jobs the caller may see. Without slurmdbd it has only the latest.
Result<UnitEvents> jobs_from_slurm(const Config &config, const std::string &node,
                                   std::int64_t since) {
  std::vector<AccountedRun> runs;
  if (slurm::local_settings().settings.uses_accounting) {
    const std::int64_t end = time(nullptr) + 1;
    TRY(for_each_fpga_run(
        config, {.start = since != 0 ? since : end - usual_period_s, .end = end, .node = node},
        [&runs](const AccountedRun &run) { runs.push_back(run); }));
  } else {
    for (const slurm::JobStatus &job : TRY(slurm::load_jobs())) {
      const auto record = find_record(job.admin_comment).value_or(std::nullopt);
      if (record && job.phase != slurm::JobPhase::pending)
        runs.push_back({{job.id, job.started}, job.ended, job.user, "", *record});
    }
  }
  std::ranges::sort(runs, {}, [](const AccountedRun &run) {
    return std::tuple(run.job.started, run.ended == 0, run.ended, run.job.id);
  });
  UnitEvents events;
  for (const AccountedRun &run : runs) {
    const auto own = std::ranges::find(run.record.nodes, node, &RecordedNode::name);
    if (own != run.record.nodes.end()) append(events, events_of(run, *own));
  }
  return events;
}

Result<UnitEvents> jobs_from_file(const Path &folder, const std::string &board) {
  UnitEvents events = TRY(read_history(folder, board, Topic::jobs));
  Fields names;
  for (UnitEvent &event : events) {
    const auto [name, is_new] = names.try_emplace(event.user);
    if (is_new) name->second = slurm::uid_of(event.user).map(slurm::user_name).value_or(event.user);
    event.user = name->second;
  }
  return events;
}

// All that slurmctld knows of a unit's service is what keeps it out now.
UnitEvents present_outages(const NodeExtra &extra) {
  UnitEvents events;
  for (const Outage &fault : extra.local.faults)
    events.push_back({fault.since * 1000, fault.unit, unit_event::fault, fault.reason});
  for (const Outage &drain : extra.drains) {
    const auto is_its_order = [&drain](const DrainOrder &order) {
      return contains(order.units, drain.unit);
    };
    if (std::ranges::none_of(extra.past_orders, is_its_order))
      events.push_back({drain.since * 1000, drain.unit, unit_event::drain, drain.reason});
  }
  return events;
}

UnitEvents gather(const Config &config, const std::string &node, const std::string &board,
                  std::int64_t since) {
  const Path folder = config.history_dir / node;
  const auto or_warn = [](const std::string &what, Result<UnitEvents> events) {
    if (!events) warn(fmt::format("{} are left out: {}", what, events.error().message));
    return std::move(events).value_or(UnitEvents{});
  };
  const NodeExtra extra = slurm::read_extra(node).value_or(NodeRecord{}).extra;
  Result<UnitEvents> own_jobs =
      getuid() == 0 ? jobs_from_file(folder, board) : fail("only root can read them");
  UnitEvents events =
      own_jobs ? std::move(*own_jobs) : or_warn("jobs", jobs_from_slurm(config, node, since));
  if (const Status listable = check_listable(folder); !listable) {
    warn(
        fmt::format("cleanings and past faults are left out: {}; ask on {}, or give the hosts a "
                    "history_dir that they share",
                    listable.error().message, node));
    append(events, present_outages(extra));
  } else {
    append(events, or_warn("faults and drains", read_history(folder, board, Topic::service)));
    append(events, or_warn("cleanings", read_history(folder, board, Topic::cleanings)));
  }
  return with_orders(std::move(events), extra, board);
}

void print_events_as_json(const std::string &node, const std::string &unit,
                          const UnitEvents &events) {
  Json rows = Json::array();
  for (const UnitEvent &event : events) {
    rows.push_back({{"time", event.time_ms / 1000},
                    {"unit", event.unit},
                    {"event", event.event},
                    {"job", number_or_null(event.job)},
                    {"user", text_or_null(event.user)},
                    {"design", text_or_null(event.design)},
                    {"detail", text_or_null(event.detail)}});
  }
  print_json({{"node", node}, {"unit", unit}, {"events", rows}});
}

void print_events_as_table(const UnitEvents &events) {
  std::vector<Strings> table{{"TIME", "UNIT", "EVENT", "JOB", "USER", "DESIGN", "DETAIL"}};
  for (const UnitEvent &event : events) {
    table.push_back({time_text(event.time_ms / 1000), event.unit, event.event,
                     event.job != 0 ? std::to_string(event.job) : "", event.user, event.design,
                     event.detail});
  }
  print_table(table);
}

}  // namespace

Result<int> history(const Options &options, const std::string &unit, const std::string &since) {
  const Config config = TRY(slurm::load_config(options.config_file));
  TRY(unit_of(config, options.node, unit));
  slurm::initialise();
  const std::int64_t from = since.empty() ? 0 : TRY(within("--since", slurm::parse_time(since)));
  // What happens to a board happens to its regions, and the other way round.
  const UnitEvents events = filtered(
      gather(config, options.node, board_name_of(unit), from), [&](const UnitEvent &event) {
        return event.time_ms >= from * 1000 && unit_names_overlap(event.unit, unit);
      });
  options.json ? print_events_as_json(options.node, unit, events) : print_events_as_table(events);
  return 0;
}

}  // namespace sfpga::cli
