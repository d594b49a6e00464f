// SPDX-License-Identifier: GPL-2.0-or-later
// Runs sfpga on each node of a job, as a step of that job, so that Slurm decides who may.
#include "sfpga/job/local_agent.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/program.h"
#include "records/job_record.h"
#include "slurm/api/cluster.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

Result<std::vector<std::uint32_t>> component_ids() {
  std::vector<std::uint32_t> ids;
  const auto add = [&ids](const std::string &name) {
    const auto id = parse_unsigned(variable(name.c_str()).value_or(""));
    if (id) ids.push_back(static_cast<std::uint32_t>(*id));
    return id.has_value();
  };
  while (add(fmt::format("SLURM_JOB_ID_HET_GROUP_{}", ids.size()))) continue;
  if (ids.empty() && !add("SLURM_JOB_ID")) return fail("this is not inside a job");
  return ids;
}

// Drops the variables by which the caller's step or profile would set srun's tasks and resources.
std::vector<char *> plain_environment() {
  std::vector<char *> kept;
  for (char **entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const bool is_slurms = text.starts_with("SLURM_") || text.starts_with("SRUN_");
    if (!is_slurms || text.starts_with("SLURM_CONF")) kept.push_back(*entry);
  }
  kept.push_back(nullptr);
  return kept;
}

// Gives srun's output. Its errors are passed on at the end, so that no progress line garbles them.
Result<std::string> run_srun(Strings words, const std::string &doing) {
  const std::vector<char *> argv = argument_vector(words);
  const FileDescriptor output = TRY(memory_file());
  const FileDescriptor errors = TRY(memory_file());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
  pid_t child = -1;
  const int problem =
      posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), plain_environment().data());
  posix_spawn_file_actions_destroy(&actions);
  errno = problem;
  int status = 0;
  if (problem != 0) return fail_errno("cannot run srun");
  TRY(with_progress(doing, [&]() -> Status {
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
      return fail_errno("cannot wait for srun");
    return {};
  }));
  fmt::print(stderr, "{}", TRY(written_to(errors)));
  if (status != 0) return fail("it did not succeed on every node");
  return written_to(output);
}

// Each line starts with its task's number and a colon.
Result<Json> collect_units(const std::string &output) {
  std::map<std::uint64_t, std::string> reports;
  for (const std::string &line : split(output, "\n")) {
    const std::size_t colon = line.find(':');
    const auto task = parse_unsigned(trimmed(line.substr(0, colon)));
    if (task) reports[*task] += line.substr(colon + 1);
  }
  Json units = Json::array();
  for (const auto &[task, text] : reports) {
    // A site's TaskProlog can print in front of the report.
    const Json report =
        Json::parse(text.substr(std::min(text.find('{'), text.size())), nullptr, false);
    if (!report.contains("units")) return fail("a node answered with {}", quote(text));
    units.insert(units.end(), report["units"].begin(), report["units"].end());
  }
  return units;
}

}  // namespace

Result<Json> run_on_all_nodes(const std::string &doing, const Strings &arguments,
                              std::optional<std::size_t> only) {
  Json units = Json::array();
  const std::vector<std::uint32_t> ids = TRY(component_ids());
  if (only >= ids.size()) return fail("this job has {}", counted(ids.size(), "component"));
  for (std::size_t component = 0; component < ids.size(); ++component) {
    if (component != only.value_or(component)) continue;
    const auto record = TRY(find_record(TRY(slurm::load_job(ids[component])).admin_comment));
    if (!record || record->nodes.empty()) continue;
    const std::size_t nodes = record->nodes.size() + record->omitted_nodes;
    Strings words{"srun",
                  fmt::format("--jobid={}", ids[0]),
                  fmt::format("--nodes={}", nodes),
                  fmt::format("--ntasks={}", nodes),
                  "--ntasks-per-node=1",
                  "--cpus-per-task=1",
                  "--overlap",
                  "--gres=none",
                  "--mpi=none",
                  "--input=none",
                  "--label",
                  "--quiet",
                  "--kill-on-bad-exit=0",
                  "--wait=0",
                  "--job-name=sfpga"};
    // The nodes are named, since the job may have plain nodes too.
    words.push_back("--nodelist=" + join(transformed(record->nodes, &RecordedNode::name)));
    if (ids.size() > 1) words.push_back(fmt::format("--het-group={}", component));
    words.push_back(std::filesystem::read_symlink("/proc/self/exe"));
    append(words, arguments);
    const Json more = TRY(run_srun(words, doing + " on all nodes").and_then(collect_units));
    units.insert(units.end(), more.begin(), more.end());
  }
  if (units.empty())
    return fail("{} has no FPGAs",
                ids.size() > 1 && only ? fmt::format("component {}", *only) : "this job");
  return units;
}

}  // namespace sfpga::cli
