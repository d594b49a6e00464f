// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/stalls.h"

#include "slurm/slurmctld/config.h"
#include "slurm/slurmctld/jobs/allocations.h"
#include "slurm/slurmctld/jobs/launches.h"

namespace sfpga::slurm {
namespace {

// Slurm may take several tries to deliver a launch, and a node to deliver a report.
bool is_long_ago(std::int64_t moment) {
  return time(nullptr) - moment >= slurm_conf.batch_start_timeout + 4 * slurm_conf.msg_timeout;
}

// A gap in the reports says that slurmctld could not be reached, so others could not reach it
// either.
void forget_across_a_gap(Allocation &allocation) {
  const time_t now = time(nullptr);
  if (now - std::exchange(allocation.last_missed_at, now) <= 2 * report_interval.count()) return;
  allocation.script_missed_since = 0;
  allocation.node_missed_since.clear();
}

// A node may boot and a Prolog may run for as long as they like.
bool is_held_by_slurm(const job_record_t *job) {
  return IS_JOB_CONFIGURING(job) || IS_JOB_SUSPENDED(job) || job->state_reason == WAIT_PROLOG ||
         (job->details != nullptr && job->details->prolog_running != 0 && job->batch_flag != 0);
}

}  // namespace

bool is_script_overdue(job_record_t &job, const std::string &node) {
  const bool was_held = std::ranges::any_of(all_components_of(job), is_held_by_slurm);
  // The extern step that reports is the last thing that a prolog starts.
  end_node_prolog(job, node);
  for (job_record_t *component : components_of(job)) {
    for (const std::string &ready : allocation_of(*component)->ready_nodes)
      end_node_prolog(*component, ready);
  }
  forget_across_a_gap(*allocation_of(job));
  std::int64_t &since = allocation_of(job)->script_missed_since;
  if (was_held || since == 0) since = time(nullptr);
  // For --get-user-env, slurmd runs the user's login before the batch step, for two minutes at most
  // unless the site allows more.
  constexpr std::int64_t longest_login_s = 600;
  return is_long_ago(since) && (is_long_ago(since + longest_login_s) || !gets_user_env(job));
}

std::optional<SilentNode> find_silent_node(job_record_t &job, const std::string &reporter) {
  // One node's reports are enough, or a job of many nodes would go through them all for each.
  const std::set<std::string> &ready = allocation_of(job)->ready_nodes;
  if (ready.empty() || *ready.begin() != reporter) return std::nullopt;
  // The select plugin comes last in an upgrade. A node of release 0.1 says nothing while it loads.
  if (!current_config()->lack_of_select.empty()) return std::nullopt;
  for (job_record_t *component : components_of(job)) {
    Allocation &allocation = *allocation_of(*component);
    if (allocation.ready_nodes.size() >= allocation.node_count()) continue;
    forget_across_a_gap(allocation);
    if (is_held_by_slurm(component)) allocation.node_missed_since.clear();
    for (const std::string &node : allocation.reporting_nodes()) {
      if (allocation.ready_nodes.contains(node) ||
          !is_long_ago(allocation.node_missed_since.try_emplace(node, time(nullptr)).first->second))
        continue;
      allocation.node_missed_since.clear();
      return SilentNode{component, lost_extern_step(allocation.job, node)};
    }
  }
  return std::nullopt;
}

}  // namespace sfpga::slurm
