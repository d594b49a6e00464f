// SPDX-License-Identifier: GPL-2.0-or-later
// Gives back what a job had on this node. Slurm gives it to no other job until this is done.
#include "slurm/readiness.h"
#include "slurm/slurmd/slurmd.h"

#include <fcntl.h>

#include "configured.h"
#include "confine/closed_devices.h"
#include "confine/device_view.h"
#include "confine/slot_users.h"
#include "protocol/client.h"
#include "slurm/api/reporter.h"
#include "slurm/guard.h"
#include "util/clock.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {
namespace {

using namespace std::chrono_literals;

// A slurmctld that is away gives nothing out, so waiting for it holds up no job.
Status withhold(std::uint32_t job_id, const reporter::Node &node, const NodeExtra &more) {
  const auto give_up = Clock::now() + 30min;
  Status published = reporter::add_to_extra(SFPGAD_PATH, node, more);
  if (!published) {
    log_error(fmt::format("job {}: cannot tell slurmctld what it has left, and tries again: {}",
                          job_id, published.error().message));
  }
  while (!published && Clock::now() < give_up && pause_for(1s, {}))
    published = reporter::add_to_extra(SFPGAD_PATH, node, more);
  return published;
}

Status release_slots(std::uint32_t job_id, const std::string &node, const Readiness &readiness) {
  const Path agent = readiness.pool_agent_dir;
  if (agent.empty()) return {};
  Status released;
  for (const SlotUser &user : slot_users(agent)) {
    if (user.job.id == job_id && released)
      released = release_slot_user(SFPGAD_PATH, agent, user.job);
  }
  if (!released) {
    NodeExtra more;
    more.pools.stuck = readiness.remote.names();
    TRY(withhold(job_id, {node, agent}, more));
  }
  // The devices are still closed if the job never got its slots.
  if (released) released = reopen_devices(devices_of(readiness.remote.slots));
  // If this call fails, sfpgad only takes longer to find a new lease.
  static_cast<void>(call_agent(agent, AgentRequest::expect_leases(), {0s, 2s, {}}));
  return released;
}

// An agent that is away is not waited for: when it starts, it sees that the job is gone.
Status release_units(std::uint32_t job_id, const std::string &node, const Readiness &readiness) {
  const Path agent = readiness.agent_dir;
  if (agent.empty()) return {};
  const auto request =
      AgentRequest::release(job_id, readiness.error.empty() ? Strings{} : readiness.given);
  // A slurmd that is reconfigured waits only ten seconds for this, and a channel that may be up has
  // to be withheld by then.
  const auto patience = readiness.has_ports ? 8s : 30s;
  const auto reply =
      within(fmt::format("job {}", job_id), call_agent(agent, request, {0s, patience, {}}));
  if ((!reply || reply->busy) && readiness.has_ports) {
    NodeExtra more;
    more.local.channels = {readiness.channel};
    TRY(withhold(job_id, {node, agent}, more));
  }
  TRY(reply);
  return {};
}

}  // namespace

Status release_job(std::uint32_t job_id) {
  if (!path_exists(readiness_file(job_id))) return {};
  const FileDescriptor file = TRY(open_file(readiness_file(job_id), O_RDONLY));
  remove_job_files(job_id);
  const Readiness readiness = TRY(read_readiness(file.get()));
  Status slots = release_slots(job_id, conf->node_name, readiness);
  TRY(release_units(job_id, conf->node_name, readiness));
  return slots;
}

}  // namespace sfpga::slurm
