// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga status and links: what one job holds, or waits for.
#include "records/job_record.h"
#include "sfpga/commands.h"
#include "sfpga/job/local_agent.h"
#include "sfpga/output.h"
#include "sfpga/view/waits.h"
#include "slurm_text/gres_text.h"
#include "slurm_text/job_options.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

bool has_task(const slurm::JobStatus &job, std::uint64_t task) {
  constexpr std::size_t most_tasks = 4000001;  // This is Slurm's limit on an array's size.
  const auto tasks = parse_array_tasks(job.array_tasks, most_tasks);
  // Slurm cuts a long list short.
  return tasks ? contains(*tasks, task) : job.array_tasks.ends_with("...");
}

// Takes an id as squeue shows it: 12, an array's task 12_3, or a component 12+1.
Result<slurm::JobStatus> find_job(const std::string &argument) {
  const std::string text = argument.empty() ? variable("SLURM_JOB_ID").value_or("") : argument;
  if (text.empty()) return fail("this is not inside a job; name one, as in 'sfpga status 1234'");
  const Strings numbers = split(text, "_+");
  const auto id = parse_unsigned(numbers[0]);
  const auto member = parse_unsigned(numbers.size() == 2 ? numbers[1] : "");
  if (!id || *id == 0 || *id > UINT32_MAX || (numbers.size() > 1 && !member))
    return fail("{} is not a job id such as 1234, 1234_5 or 1234+1", quote(text));
  slurm::initialise();
  const Progress progress("asking slurmctld");
  if (!member) return slurm::load_job(static_cast<std::uint32_t>(*id));
  const bool is_task = contains(text, '_');
  for (const slurm::JobStatus &job : TRY(slurm::load_job_family(static_cast<std::uint32_t>(*id)))) {
    if (is_task ? has_task(job, *member) : job.leader != 0 && job.component == *member) return job;
  }
  return fail("slurmctld knows no job {}", text);
}

std::string per_task_of(const slurm::JobStatus &job) {
  const auto asked = fpgas_in(job.tres_per_task);
  return asked.empty() ? "" : asked[0].text;
}

const char *name_of(slurm::JobPhase phase) {
  switch (phase) {
    case slurm::JobPhase::pending: return "pending";
    case slurm::JobPhase::holding: return "running";
    case slurm::JobPhase::releasing: return "completing";
    case slurm::JobPhase::finished: break;
  }
  return "finished";
}

// Gives 0 if the energy is not known.
std::uint64_t joules_of(const JobRecord &record) {
  return joules_in(energy_mj_of(record).value_or(0));
}

Json slots_as_json(const RecordedSlots &remote) {
  if (remote.pool.empty()) return {};
  Json slots = Json::array();
  for (const std::string &slot : remote.slots)
    slots.push_back({{"slot", slot}, {"design", text_or_null(remote.design_of(slots.size()))}});
  return {{"pool", remote.pool},
          {"slots", slots},
          {"load_ms", remote.load_ms ? Json(*remote.load_ms) : Json()}};
}

void print_slots(const RecordedSlots &remote) {
  const Strings designs = transformed(remote.designs, &RecordedDesign::label);
  print_table({{"POOL", "SLOTS", "DESIGNS", "LOAD"},
               {remote.pool, join(remote.slots), join(designs),
                remote.load_ms ? fmt::format("{} ms", *remote.load_ms) : ""}});
}

void print_as_json(const slurm::JobStatus &job, const JobRecord &record,
                   const std::vector<Wait> &waits) {
  const auto slots = slots_asked_by(job);
  const Strings subjects = distinct(transformed(waits, &Wait::subject));
  Json nodes = Json::array();
  for (const RecordedNode &node : record.nodes) {
    Json units = Json::array();
    for (const std::string &unit : node.units) {
      units.push_back({{"unit", unit},
                       {"design", text_or_null(record.design_of(node, units.size()))},
                       {"reused", contains(node.reused, unit)}});
    }
    Json switches = Json::array();
    for (const auto &[board, from, to, ms] : node.switches)
      switches.push_back({{"board", board}, {"from", from}, {"to", to}, {"ms", ms}});
    nodes.push_back({{"node", node.name},
                     {"switches", switches},
                     {"units", units},
                     {"load_ms", node.load_ms ? Json(*node.load_ms) : Json()},
                     {"error", text_or_null(node.error)}});
  }
  print_json({{"job", job.id},
              {"user", job.user},
              {"state", name_of(job.phase)},
              {"request", job.gres},
              {"request_per_task", per_task_of(job)},
              {"waits_for", subjects},
              {"reason", text_or_null(job.asked.reason)},
              {"channel", number_or_null(record.channel)},
              {"self_loaded", record.is_self_loaded},
              {"error", text_or_null(record.error)},
              {"nodes", nodes},
              {"energy_joules", number_or_null(joules_of(record))},
              {"links", record.links},
              {"omitted_links", record.omitted_links},
              {"remote_request", slots ? Json(slots->text()) : Json()},
              {"remote", slots_as_json(record.remote)}});
}

void print_headline(const slurm::JobStatus &job, const JobRecord &record) {
  fmt::print("Job {} of {} is {}", job.id, job.user, name_of(job.phase));
  if (!job.gres.empty()) fmt::print(", with {} per node", job.gres);
  const std::string per_task = per_task_of(job);
  if (!per_task.empty())
    fmt::print("{} {} per task", job.gres.empty() ? ", with" : " and", per_task);
  if (const auto slots = slots_asked_by(job))
    fmt::print("{} --fpga-remote={}", job.gres.empty() && per_task.empty() ? ", with" : " and",
               slots->text());
  fmt::print("{}.\n",
             record.channel != no_channel ? fmt::format(" on channel {}", record.channel) : "");
}

void print_waits(const slurm::JobRequest &asked, const std::vector<Wait> &waits) {
  for (const Wait &wait : waits) fmt::print("It waits for {}.\n", on_one_line(wait.text));
  if (waits.empty()) {
    fmt::print("{}\n", asked.is_eligible
                           ? "Enough FPGAs are free, unless they are reserved or closed to it."
                           : "It does not wait for FPGAs yet.");
  }
  if (!asked.reason.starts_with(reason_prefix))
    fmt::print("Slurm's reason is {}.\n", on_one_line(asked.reason));
}

void print_switches(const JobRecord &record) {
  for (const RecordedNode &node : record.nodes) {
    for (const auto &[board, from, to, ms] : node.switches) {
      fmt::print("{}\n",
                 on_one_line(fmt::format("{} {} was switched from the shell {} to {} in {} ms.",
                                         node.name, board, from, to, ms)));
    }
  }
}

void print_energy(const JobRecord &record) {
  const std::uint64_t joules = joules_of(record);
  fmt::print("Its FPGAs' energy is {}.\n", joules > 0 ? fmt::format("{} J", joules) : "unknown");
}

void print_as_text(const slurm::JobStatus &job, const JobRecord &record,
                   const std::vector<Wait> &waits) {
  print_headline(job, record);
  if (job.phase == slurm::JobPhase::pending) print_waits(job.asked, waits);
  if (!record.error.empty())
    fmt::print("It could not run{}: {}\n", record.is_requeued ? ", and is requeued" : "",
               on_one_line(record.error));
  if (!record.remote.pool.empty()) print_slots(record.remote);
  if (record.nodes.empty()) return;

  std::vector<Strings> table{{"NODE", "UNITS", "DESIGNS", "LOAD"}};
  for (const RecordedNode &node : record.nodes) {
    Strings designs;
    for (const RecordedDesign &design : node.holds.empty() ? record.designs : node.holds) {
      designs.push_back(design.name.empty() ? "-" : design.label());
    }
    std::string loaded = node.load_ms ? fmt::format("{} ms", *node.load_ms) : "";
    if (!node.reused.empty()) loaded += ", reused in " + join(node.reused);
    table.push_back({node.name, join(node.units), join(designs),
                     node.error.empty() ? loaded : "failed: " + node.error});
  }
  print_table(table);
  if (record.omitted_nodes > 0) fmt::print("and {} more nodes\n", record.omitted_nodes);
  print_switches(record);
  if (job.phase == slurm::JobPhase::finished) print_energy(record);
  if (!record.links.empty()) fmt::print("LINKS\n");
  print_links(false, record.links, record.omitted_links);
}

Result<JobRecord> record_of(const slurm::JobStatus &job) {
  auto record = TRY(within(fmt::format("job {}", job.id), find_record(job.admin_comment)));
  // The record is of a run before a requeue.
  if (job.phase == slurm::JobPhase::pending) record.reset();
  if (!record && !asks_for_fpgas(job)) return fail("job {} has no FPGAs", job.id);
  return record.value_or(JobRecord{});
}

}  // namespace

Result<int> status(const Options &options, const std::string &job_argument) {
  const slurm::JobStatus job = TRY(find_job(job_argument));
  const bool is_pending = job.phase == slurm::JobPhase::pending;
  // Components start together, so each waits for what any of them lacks.
  const auto components =
      is_pending && job.leader != 0 ? TRY(slurm::load_job_family(job.leader)) : std::vector{job};
  const bool is_waiting = is_pending && std::ranges::any_of(components, asks_for_fpgas);
  const JobRecord record = is_waiting ? JobRecord{} : TRY(record_of(job));
  const auto waits =
      is_waiting ? TRY(waits_of(options.config_file, components)) : std::vector<Wait>{};
  (options.json ? print_as_json : print_as_text)(job, record, waits);
  return 0;
}

Result<int> show_links(const Options &options, const std::string &job_argument) {
  const JobRecord record = TRY(record_of(TRY(find_job(job_argument))));
  print_links(options.json, record.links, record.omitted_links);
  return 0;
}

}  // namespace sfpga::cli
