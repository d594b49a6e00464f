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
bool is_silent(const std::string &name) {
  const node_record_t *node = node_named(name);
  return !is_off(name) && !IS_NODE_POWERING_UP(node) && !is_up(node->node_state);
}

void drop_what_is_over(const std::string &node, std::int64_t now, std::vector<GivenUpJob> &jobs) {
  for (GivenUpJob &one : jobs) {
    if (is_off(node)) one.slots.clear();
  }
  std::erase_if(jobs, [now](const GivenUpJob &one) {
    return one.slots.empty() && now > one.since + time_listed_s;
  });
}

}  // namespace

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
  if (!slots.empty())
    log_info(fmt::format("job {} may live on at {}, so {} is withheld until sfpgad there answers",
                         job.id, node, join(slots)));
}

void GivenUpJobs::note_ending(const Allocation &allocation) {
  const SlotGrant &grant = allocation.remote;
  if (!grant.empty()) ending_[allocation.job.id] = {allocation.job, grant.nodes, grant.names()};
}

void GivenUpJobs::note_end(const ControllerConfig &config, NodeExtraCache &extras,
                           std::uint32_t job_id) {
  const auto ended = ending_.extract(job_id);
  if (!ended) return;
  const auto &[job, nodes, slots] = ended.mapped();
  for (const std::string &node : filtered(nodes, is_silent)) add(config, extras, node, job, slots);
}

WithheldSlots GivenUpJobs::review(const ControllerConfig &config, NodeExtraCache &extras) {
  WithheldSlots withheld;
  for (const auto &[id, ending] : ending_) {
    for (const std::string &node : filtered(ending.nodes, is_silent)) {
      if (is_down(node)) add(config, extras, node, ending.job, ending.slots);
      // Slurm can give the job's licences to another as soon as it has set the node down.
      for (const std::string &slot : ending.slots) withheld.try_emplace(slot, false);
    }
  }
  const std::int64_t now = time(nullptr);
  for (const std::string &node : std::exchange(nodes_, {})) {
    if (node_named(node) == nullptr) continue;
    extras.amend(config, node,
                 [&](NodeExtra &extra) { drop_what_is_over(node, now, extra.given_up); });
    for (const GivenUpJob &one : extras.extra_of(node).given_up) {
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
