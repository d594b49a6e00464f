// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/step/step.h"

#include <fcntl.h>
#include <sys/file.h>

#include <optional>

#include "agent/client.h"
#include "slurm/guard.h"
#include "slurm/node/node_setup.h"
#include "slurm/step/readiness.h"
#include "slurm/step/report.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {
namespace {

using namespace std::chrono_literals;

// Enough for systemd to restart the agent.
constexpr auto wait_for_agent = 30s;

struct Notes {
  std::optional<Allocation> allocation;
  Bits bits;
  Result<std::map<std::string, std::string>> variables = fail("the step's FPGAs were not checked");
};

Notes &notes() {
  static auto *const instance = new Notes;  // Outlives the daemon's threads.
  return *instance;
}

// Found without fpga.yaml, so that a mistake there does not keep a running job from being cleaned.
Path readiness_file(std::uint32_t job_id) {
  return Path(text_of(conf->spooldir)) / "fpga" / std::to_string(job_id);
}

std::string on_this_node(std::string_view failure) {
  return fmt::format("{}: {}", conf->node_name, failure);
}

Result<AgentReply> have_units_prepared(const Allocation &allocation, const Credentials &user) {
  if (!allocation.error.empty()) return fail("{}", allocation.error);
  const NodeSetup &setup = node_setup();
  const auto units = allocation.units.find(conf->node_name);
  if (units == allocation.units.end()) return fail("slurmctld gave the job no units here");
  if (setup.unit_of_bit.empty()) return fail("slurmd knows of no FPGAs here");

  std::vector<FileDescriptor> files;
  std::vector<int> descriptors;
  for (const Design &design : allocation.designs) {
    if (!design.is_file()) continue;
    files.push_back(TRY(open_as_user(design.path, user)));
    descriptors.push_back(files.back().get());
  }
  return call_agent(setup.agent_dir,
                    {action::prepare, allocation.job, user.uid, units->second, allocation.designs},
                    {wait_for_agent, std::chrono::seconds(setup.prepare_timeout_s)}, descriptors);
}

// The job's first step on this node asks, and leaves the answer for the others.
Result<Readiness> with_other_nodes(const Path &file, std::uint32_t job_id) {
  const FileDescriptor lock = TRY(open_file(file, O_RDONLY));
  TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX));
  Readiness readiness = TRY(read_readiness(file));
  if (!readiness.awaits_other_nodes) return readiness;

  // This node's units are ready, so a slurmctld that is away is no reason to fail the job.
  const auto failure = recorded_failure(job_id);
  if (!failure) log_error(failure.error().message);
  readiness.error = failure.value_or("");
  readiness.awaits_other_nodes = false;
  TRY(write_readiness(file, readiness));
  return readiness;
}

Result<std::map<std::string, std::string>> variables_from(const Readiness &readiness) {
  Strings unit_names;
  for (const std::size_t bit : notes().bits) {
    if (bit >= node_setup().unit_of_bit.size())
      return fail("slurmd knows fewer FPGAs than slurmctld");
    unit_names.push_back(node_setup().unit_of_bit[bit].name);
  }
  return step_variables(readiness, unit_names);
}

Result<std::map<std::string, std::string>> find_variables(std::uint32_t job_id) {
  const Path file = readiness_file(job_id);
  if (!path_exists(file)) {
    if (!notes().allocation && notes().bits.empty()) return {};
    return fail("{}",
                on_this_node("the job's FPGAs were not prepared; slurmd's log has the cause"));
  }
  const Readiness readiness = TRY(within(conf->node_name, with_other_nodes(file, job_id)));
  if (!readiness.error.empty()) return fail("{}", readiness.error);
  return within(conf->node_name, variables_from(readiness));
}

}  // namespace

void note_allocation(const Allocation &allocation) {
  // With enable_stepmgr the extern step later copies other steps' info, from other threads.
  if (running_in_slurmstepd() && !notes().allocation) notes().allocation = allocation;
}

void note_step_bits(bitstr_t *bits) { notes().bits = bits_of(bits); }

Status prepare_job(std::uint32_t job_id, const Credentials &user) {
  const Path file = readiness_file(job_id);
  unlink(file.c_str());  // Of an earlier job with this id, whose epilog never ran.
  if (!notes().allocation) return {};
  const Allocation &allocation = *notes().allocation;

  // Written first, so that the epilog releases the units even if this process is killed.
  Readiness readiness;
  readiness.agent_dir = node_setup().agent_dir;
  readiness.channel = allocation.channel;
  readiness.error = on_this_node("preparing the FPGAs was interrupted");
  TRY(write_readiness(file, readiness));
  const auto reply = have_units_prepared(allocation, user);
  const std::string failure = reply ? "" : reply.error().message;
  if (!reply) log_error(fmt::format("job {}: {}", job_id, failure));
  readiness.error = reply ? "" : on_this_node(failure);
  if (reply) readiness.units = reply->units;
  readiness.awaits_other_nodes = reply && allocation.units.size() > 1;
  // An epilog that overtook us has removed the file, and nobody would remove a new one.
  if (!path_exists(file)) return release_job(job_id);
  TRY(write_readiness(file, readiness));

  if (reply && allocation.designs.empty()) return {};
  return report_to_controller(
      {allocation.job, conf->node_name, reply ? reply->load_ms : 0, failure});
}

void begin_step(std::uint32_t job_id) { notes().variables = find_variables(job_id); }

Result<std::map<std::string, std::string>> task_variables() { return notes().variables; }

Status release_job(std::uint32_t job_id) {
  if (conf == nullptr) return fail("slurmd sent the epilog no configuration");
  const Path file = readiness_file(job_id);
  std::string agent = notes().allocation ? node_setup().agent_dir : "";
  if (path_exists(file)) {
    const auto readiness = read_readiness(file);
    unlink(file.c_str());
    agent = TRY(readiness).agent_dir;
  }
  if (agent.empty()) return {};
  // An agent that is away is not waited for: when it starts, it sees that the job is gone.
  AgentRequest request;
  request.action = action::release;
  request.job.id = job_id;
  TRY(within(fmt::format("job {}", job_id), call_agent(agent, request, {0s, 30s})));
  return {};
}

}  // namespace sfpga::slurm
