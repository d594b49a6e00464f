// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/slots.h"

#include "slurm/guard.h"
#include "slurm/slurmctld/jobs/launches.h"
#include "slurm/slurmctld/jobs/refusals.h"
#include "slurm/slurmctld/state.h"

namespace sfpga::slurm {
namespace {

// The nodes need this long to say which slots they work on. They try each second.
constexpr std::chrono::seconds time_to_settle(6);
constexpr std::chrono::seconds longest_silence(45);

// On a node that has yet to boot, nothing of the job's has begun.
bool is_yet_to_boot(const std::string &name) {
  const node_record_t *node = node_named(name);
  return node != nullptr && (IS_NODE_POWERING_UP(node) || IS_NODE_POWERED_DOWN(node));
}

Ending ending_of(const Allocation &allocation) {
  const SlotGrant &grant = allocation.remote;
  if (grant.nodes.empty()) return Ending::unknown;
  if (grant.has_failed || is_yet_to_boot(grant.nodes[0])) return Ending::failed;
  return allocation.ready_nodes.contains(grant.nodes[0]) ? Ending::ready : Ending::unknown;
}

bool has_news_of_slots(const NodeExtra &extra) {
  return !extra.leases.empty() || !extra.held_slots.empty();
}

NodeView view_of(const ControllerConfig &config, NodeExtraCache &extras, const std::string &name) {
  node_record_t *node = node_named(name);
  if (node == nullptr) return {};
  extras.follow(config, *node);
  return {is_up(node->node_state), IS_NODE_DRAIN(node) != 0, extras.extra_of(name).pools,
          IS_NODE_POWERED_DOWN(node) != 0};
}

}  // namespace

Result<const Pool *> check_slots(const ControllerConfig &config, const SlotRequest &request,
                                 const Designs &designs, const JobConstraints &constraints) {
  const bool may_bring_designs = !designs.empty() && constraints.may_bring_designs(config);
  const Pool *pool = TRY(check_slot_request(config.pools, request, designs, may_bring_designs));
  if (!pool->refusal.empty())
    return fail("the pool {} takes no job until an administrator mends this: {}", pool->name,
                pool->refusal);
  TRY(check_are_listed(config, designs));
  TRY(check_pool_license(text_of(slurm_conf.licenses), *pool));
  return pool;
}

Slots::Slots(const ControllerConfig &config, const NodeExtraCache &extras)
    : allocator_(config.pools),
      is_settling_(!config.pools.empty()),
      settled_at_(Clock::now() + time_to_settle),
      given_up_(config, extras) {
  for (const auto &entry : config.pools) {
    for (const std::string &node : entry.second.nodes) {
      const NodeExtra &extra = extras.extra_of(node);
      if (!has_news_of_slots(extra) || !told_nodes_.insert(node).second) continue;
      allocator_.recall(node, extra.leases);
    }
  }
}

void Slots::adopt(const job_record_t &job, const Allocation &allocation) {
  allocator_.adopt(job.job_id, allocation.remote);
  if (!is_under_way(job)) note_ending(allocation);
}

void Slots::give(const ControllerConfig &config, job_record_t &job, Allocation &allocation) {
  const auto request = slot_request_of(job);
  if (!request) return;
  if (allocation.error.empty())
    allocation.error = error_of(try_to_give(config, job, *request, allocation));
  if (is_salloc_job(job)) allocation.client_wait_s += std::max(allocation.remote.prepare_s, 10U);
}

Status Slots::try_to_give(const ControllerConfig &config, job_record_t &job,
                          const SlotRequest &request, Allocation &allocation) {
  if (!config.problem.empty()) return fail("{}", config.problem);
  const Designs designs = TRY(next_designs_of(job, note_of(job, &JobNotes::remote_designs)));
  const Pool &pool = *TRY(check_slots(config, request, designs, JobConstraints::of_job(job)));
  Strings nodes;
  for (const node_record_t *node : nodes_of(job)) nodes.emplace_back(node->name);
  const auto is_beyond = [&pool](const std::string &node) { return !pool.nodes.contains(node); };
  const auto beyond = std::ranges::find_if(nodes, is_beyond);
  Strings avoided = slots_that_refused(job);
  if (!may_be_requeued(job) || !allocator_.can_do_without(request, avoided)) avoided.clear();
  Result<SlotGrant> grant = is_settling_ ? fail("slurmctld has only just started")
                            : beyond != nodes.end()
                                ? fail("{} does not reach the pool {}", *beyond, pool.name)
                                : allocator_.acquire(job.job_id, request, nodes, avoided);
  if (!grant && !avoided.empty())
    grant = fail("only {} is free, which has refused its design", avoided[0]);
  if (!grant) ask_for_requeue(job, LaunchEvent::fault);
  allocation.remote = TRY(std::move(grant));
  allocation.remote.designs = designs;
  return {};
}

void Slots::note_ending(const Allocation &allocation) {
  allocator_.note_ending(allocation.job.id, ending_of(allocation));
  given_up_.note_ending(allocation);
}

void Slots::hear(const Allocation &allocation, const NodeReport &report) {
  if (!allocation.remote.is_led_by(report.node) || allocation.remote.designs.empty()) return;
  if (!report.is_of_slot) {
    if (report.error.empty()) allocator_.note_loaded(allocation.job.id);
  } else if (report.is_nodes_fault || report.is_refusal) {
    allocator_.note_failed_load(allocation.job.id, report.failed_unit, report.is_nodes_fault);
  }
}

void Slots::release(const ControllerConfig &config, NodeExtraCache &extras, std::uint32_t job_id,
                    const Allocation *allocation) {
  if (allocation != nullptr) given_up_.note_ending(*allocation);
  given_up_.note_end(config, extras, job_id);
  // What the job's nodes last wrote about its slots may not have been read yet.
  if (allocator_.has_slots(job_id)) reconcile(config, extras);
  allocator_.release(job_id, allocation != nullptr ? ending_of(*allocation) : Ending::unknown,
                     time(nullptr));
}

// A slurmctld that is killed forgets its last seconds, so at first no slot is given out or cleaned.
void Slots::settle(const ControllerConfig &config, const NodeExtraCache &extras) {
  for (const auto &[name, pool] : config.pools) {
    limit_license(pool.license(), 0);
    for (const std::string &node : pool.nodes) {
      const Strings &busy = extras.extra_of(node).pools.busy;
      if (!busy.empty()) allocator_.note_busy(node, busy);
    }
  }
  is_settling_ = Clock::now() < settled_at_;
}

// A watcher whose sfpgad has died would keep a board offline for good.
void Slots::drop_stale_losses(const ControllerConfig &config, NodeExtraCache &extras) {
  for (const auto &entry : config.pools) {
    for (const std::string &node : entry.second.watchers) {
      const PoolStatus &status = extras.extra_of(node).pools;
      auto &[beat, heard_at] = beats_[node];
      if (status.lost.empty() || std::exchange(beat, status.beat) != status.beat ||
          heard_at == Clock::time_point{})
        heard_at = Clock::now();
      if (Clock::now() < heard_at + longest_silence) continue;
      log_error(fmt::format("sfpgad on {} is silent, so its probes no longer count", node));
      extras.amend(config, node, [](NodeExtra &extra) {
        extra.pools.lost.clear();
        extra.pools.beat = 0;
      });
    }
  }
}

void Slots::tell_nodes(const ControllerConfig &config, NodeExtraCache &extras) {
  std::map<std::string, NodeExtra> news;
  for (const std::string &node : std::exchange(told_nodes_, {})) news.try_emplace(node);
  for (auto &[node, leases] : allocator_.leases_by_node()) news[node].leases = std::move(leases);
  // Otherwise `sfpga list` has them from the jobs.
  if ((slurm_conf.private_data & PRIVATE_DATA_JOBS) != 0) {
    for (const auto &[name, pool] : config.pools)
      append(news[*pool.nodes.begin()].held_slots, allocator_.held_in(name));
  }
  for (const auto &[node, own] : news) {
    for (const SlotLease &lease : own.leases) {
      if (lease.granted != 0 &&
          !contains(extras.extra_of(node).leases, lease.granted, &SlotLease::granted))
        state().journal.add(JournalEntry::granted(node, lease));
    }
    extras.amend(config, node, [&own = own](NodeExtra &extra) {
      extra.leases = own.leases;
      extra.held_slots = own.held_slots;
    });
    if (has_news_of_slots(own)) told_nodes_.insert(node);
  }
}

void Slots::reconcile(const ControllerConfig &config, NodeExtraCache &extras) {
  if (config.pools.empty()) return;
  const bool was_waiting = is_waiting();
  allocator_.withhold(given_up_.review(config, extras));
  if (is_settling_) settle(config, extras);
  if (is_settling_) return;
  if (state().roll_call.is_on()) allocator_.doubt_leases();
  drop_stale_losses(config, extras);
  const auto view = [&](const std::string &node) { return view_of(config, extras, node); };
  for (const std::string &line : allocator_.reconcile(view, time(nullptr))) log_info(line);
  // The audit holds or releases the jobs that need those slots.
  if (const auto before = std::exchange(out_of_service_, allocator_.out_of_service());
      before != out_of_service_)
    ask_for_audit();
  if (is_waiting() && !was_waiting) wake_thread();
  tell_nodes(config, extras);
  for (const auto &[name, pool] : config.pools) {
    if (limit_license(pool.license(), allocator_.usable(name))) wake_schedulers();
  }
}

JournalEntries Slots::journal_entries(const NodeExtraCache &extras) const {
  JournalEntries entries = given_up_.journal_entries(extras);
  for (const auto &[node, leases] : allocator_.leases_by_node()) {
    for (const SlotLease &lease : leases) {
      if (lease.granted != 0) entries.push_back(JournalEntry::granted(node, lease));
    }
  }
  return entries;
}

}  // namespace sfpga::slurm
