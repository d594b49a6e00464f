// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga status and links: what one job holds, or waits for.
#include <cstdlib>

#include "core/admin_comment.h"
#include "core/gres_text.h"
#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "sfpga/waits.h"

namespace sfpga::cli {
namespace {

Result<std::uint32_t> job_id_of(const std::string &argument) {
  const char *own_job = std::getenv("SLURM_JOB_ID");
  const std::string text = argument.empty() && own_job != nullptr ? own_job : argument;
  if (text.empty()) {
    return fail("this is not inside a job; name one, as in 'sfpga status 1234'");
  }
  const auto id = parse_unsigned(text);
  if (!id || *id == 0 || *id > UINT32_MAX) {
    return fail("{} is not a job id; use the number that 'squeue -o %A' prints", quote(text));
  }
  return static_cast<std::uint32_t>(*id);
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
  Strings designs;
  for (const RecordedDesign &design : remote.designs) designs.push_back(design.label());
  print_table({{"POOL", "SLOTS", "DESIGNS", "LOAD"},
               {remote.pool, join(remote.slots), join(designs),
                remote.load_ms ? fmt::format("{} ms", *remote.load_ms) : ""}});
}

void print_as_json(const slurm::JobStatus &job, const JobRecord &record,
                   const std::vector<Wait> &waits) {
  const auto slots = slots_asked_by(job);
  Strings subjects;
  for (const Wait &wait : waits) subjects.push_back(wait.subject);
  Json nodes = Json::array();
  for (const RecordedNode &node : record.nodes) {
    Json units = Json::array();
    for (const std::string &unit : node.units) {
      units.push_back({{"unit", unit},
                       {"design", text_or_null(record.design_of(node, units.size()))},
                       {"reused", contains(node.reused, unit)}});
    }
    nodes.push_back({{"node", node.name},
                     {"units", units},
                     {"load_ms", node.load_ms ? Json(*node.load_ms) : Json()},
                     {"error", text_or_null(node.error)}});
  }
  print_json({{"job", job.id},
              {"user", job.user},
              {"state", name_of(job.phase)},
              {"request", job.gres},
              {"waits_for", subjects},
              {"reason", text_or_null(job.wishes.reason)},
              {"channel", number_or_null(record.channel)},
              {"self_loaded", record.is_self_loaded},
              {"error", text_or_null(record.error)},
              {"nodes", nodes},
              {"links", record.links},
              {"omitted_links", record.omitted_links},
              {"remote_request", slots ? Json(slots->text()) : Json()},
              {"remote", slots_as_json(record.remote)}});
}

void print_headline(const slurm::JobStatus &job, const JobRecord &record) {
  fmt::print("Job {} of {} is {}", job.id, job.user, name_of(job.phase));
  if (!job.gres.empty()) fmt::print(", with {} per node", job.gres);
  if (const auto slots = slots_asked_by(job))
    fmt::print("{} --fpga-remote={}", job.gres.empty() ? ", with" : " and", slots->text());
  fmt::print("{}.\n",
             record.channel != no_channel ? fmt::format(" on channel {}", record.channel) : "");
}

void print_waits(const slurm::JobWishes &wishes, const std::vector<Wait> &waits) {
  for (const Wait &wait : waits) fmt::print("It waits for {}.\n", on_one_line(wait.text));
  if (!waits.empty()) return;
  fmt::print(
      "{}. Slurm's reason is {}.\n",
      wishes.is_eligible ? "The FPGAs that it needs are free" : "It does not wait for FPGAs yet",
      on_one_line(wishes.reason));
}

void print_as_text(const slurm::JobStatus &job, const JobRecord &record,
                   const std::vector<Wait> &waits) {
  print_headline(job, record);
  if (job.phase == slurm::JobPhase::pending) print_waits(job.wishes, waits);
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
  if (!record.links.empty()) fmt::print("LINKS\n");
  print_links(false, record.links, record.omitted_links);
}

Result<JobRecord> record_of(const slurm::JobStatus &job) {
  auto record = TRY(within(fmt::format("job {}", job.id), find_record(job.admin_comment)));
  if (job.phase == slurm::JobPhase::pending) record.reset();  // Of a run before a requeue.
  if (!record && fpgas_in(job.gres).empty() && !slots_asked_by(job)) {
    return fail("job {} has no FPGAs", job.id);
  }
  return record.value_or(JobRecord{});
}

}  // namespace

Result<int> status(const Options &options, const std::string &job_argument) {
  const slurm::JobStatus job = TRY(job_id_of(job_argument).and_then(slurm::load_job));
  const JobRecord record = TRY(record_of(job));
  std::vector<Wait> waits;
  if (job.phase == slurm::JobPhase::pending) {
    waits = TRY(waits_of(options.config_file, job));
  }
  (options.json ? print_as_json : print_as_text)(job, record, waits);
  return 0;
}

Result<int> show_links(const Options &options, const std::string &job_argument) {
  const JobRecord record = TRY(record_of(TRY(job_id_of(job_argument).and_then(slurm::load_job))));
  print_links(options.json, record.links, record.omitted_links);
  return 0;
}

}  // namespace sfpga::cli
