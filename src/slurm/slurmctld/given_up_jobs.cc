// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/given_up_jobs.h"

#include "slurm/guard.h"
#include "slurm/slurmctld/state.h"

namespace sfpga::slurm {
namespace {

// A job whose start was held up on its node may come to its slots late, so it stays listed so long.
constexpr std::int64_t time_listed_s = 600;

bool is_down(const std::string &name) {
  const node_record_t *node = node_named(name);
  return node != nullptr && IS_NODE_DOWN(node);
}

// A node that is powering up does not respond either, but nothing of the job's has begun there.
// Slurm sets a node down to reboot it, but only once its jobs have ended.
bool is_silent(const std::string &name) {
  const node_record_t *node = node_named(name);
  return !is_off(name) && !IS_NODE_POWERING_UP(node) && !IS_NODE_REBOOT_ISSUED(node) &&
         !is_up(node->node_state);
}

std::vector<GivenUpJob> without_what_is_over(const std::string &node, std::int64_t now,
                                             std::vector<GivenUpJob> jobs) {
  for (GivenUpJob &one : jobs) {
    if (is_off(node)) one.slots.clear();
  }
  std::erase_if(jobs, [now](const GivenUpJob &one) {
    return one.slots.empty() && (is_cleaning(one.job) || now > one.since + time_listed_s);
  });
  return jobs;
}

}  // namespace

bool is_completing_on(const job_record_t *job, const std::string &name) {
  const node_record_t *node = node_named(name);
  return job != nullptr && node != nullptr && job->node_bitmap_cg != nullptr &&
         bit_test(job->node_bitmap_cg, node->index);
}

GivenUpJobs::GivenUpJobs(const ControllerConfig &config, const NodeExtraCache &extras) {
  for (const auto &entry : config.pools) {
    for (const std::string &node : entry.second.nodes) {
      if (!extras.extra_of(node).given_up.empty()) nodes_.insert(node);
    }
  }
}

void GivenUpJobs::add(const ControllerConfig &config, NodeExtraCache &extras,
                      const std::string &node, const JobRun &job, const Strings &slots) {
  // The sfpgad of a node that has been taken out of all pools would never answer.
  if (!config.reaches_a_pool(node) ||
      contains(extras.extra_of(node).given_up, job, &GivenUpJob::job))
    return;
  state().journal.add(JournalEntry::given_up(node, job, slots));
  extras.amend(config, node, [&](NodeExtra &extra) {
    extra.given_up.push_back({job, slots, time(nullptr)});
  });
  nodes_.insert(node);
  if (slots.empty()) return;
  const std::string what = is_cleaning(job) ? "a cleaning" : fmt::format("job {}", job.id);
  log_info(fmt::format("{} may live on at {}, so {} is withheld until sfpgad there answers", what,
                       node, join(slots)));
}

void GivenUpJobs::note_ending(const Allocation &allocation) {
  const SlotGrant &grant = allocation.remote;
  if (grant.empty()) return;
  EndingJob &ending =
      ending_.try_emplace(allocation.job.id, EndingJob{allocation.job, grant.names()})
          .first->second;
  for (const std::string &node : grant.nodes) ending.nodes.try_emplace(node, Seen::responding);
}

void GivenUpJobs::note_end(const ControllerConfig &config, NodeExtraCache &extras,
                           std::uint32_t job_id) {
  if (const auto ended = ending_.extract(job_id)) follow(config, extras, ended.mapped(), nullptr);
}

void GivenUpJobs::follow(const ControllerConfig &config, NodeExtraCache &extras, EndingJob &ending,
                         const job_record_t *job) {
  // As a job begins to end, Slurm may not have listed the nodes that it waits for.
  const bool has_list =
      job != nullptr && job->node_bitmap_cg != nullptr && bit_ffs(job->node_bitmap_cg) >= 0;
  for (auto &[node, seen] : ending.nodes) {
    if (seen == Seen::done) continue;
    if (is_completing_on(job, node) && !is_down(node)) {
      seen = is_silent(node) ? Seen::silent : Seen::responding;
    } else if (seen == Seen::silent || is_silent(node)) {
      // The last look counts too, since a forced power-down takes away NOT_RESPONDING.
      add(config, extras, node, ending.job, ending.slots);
      seen = Seen::done;
    } else if (has_list) {
      seen = Seen::done;
    }
  }
}

WithheldSlots GivenUpJobs::review(const ControllerConfig &config, NodeExtraCache &extras) {
  WithheldSlots withheld;
  for (auto &[id, ending] : ending_) {
    follow(config, extras, ending, find_job_record(id));
    // Slurm can give the job's licences to another as soon as it has set a silent node down.
    const auto was_silent = [](const auto &entry) { return entry.second == Seen::silent; };
    if (std::ranges::none_of(ending.nodes, was_silent)) continue;
    for (const std::string &slot : ending.slots) withheld.try_emplace(slot, false);
  }
  const std::int64_t now = time(nullptr);
  for (const std::string &node : std::exchange(nodes_, {})) {
    // A node that has been deleted gets its Extra back if it is created again.
    node_record_t *record = node_named(node);
    if (record == nullptr) {
      nodes_.insert(node);
      continue;
    }
    extras.follow(config, *record);
    const auto listed = without_what_is_over(node, now, extras.extra_of(node).given_up);
    if (listed != extras.extra_of(node).given_up)
      extras.amend(config, node, [&listed](NodeExtra &extra) { extra.given_up = listed; });
    for (const GivenUpJob &one : listed) {
      nodes_.insert(node);
      for (const std::string &slot : one.slots) withheld[slot] |= one.is_overdue(now);
    }
  }
  return withheld;
}

JournalEntries GivenUpJobs::journal_entries(const NodeExtraCache &extras) const {
  JournalEntries entries;
  for (const std::string &node : nodes_) {
    for (const GivenUpJob &one : extras.extra_of(node).given_up)
      entries.push_back(JournalEntry::given_up(node, one.job, one.slots));
  }
  return entries;
}

}  // namespace sfpga::slurm
