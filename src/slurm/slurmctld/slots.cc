// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/slots.h"

#include "slurm/guard.h"
#include "slurm/slurmctld/jobs/launches.h"
#include "slurm/slurmctld/jobs/refusals.h"

namespace sfpga::slurm {
namespace {

// For the nodes to say which slots they work on. They try each second.
constexpr std::chrono::seconds time_to_settle(6);
constexpr std::chrono::seconds longest_silence(45);

// Then nothing of the job's has begun there.
bool is_yet_to_boot(std::string name) {
  const node_record_t *node = find_node_record2(name.data());
  return node != nullptr && (IS_NODE_POWERING_UP(node) || IS_NODE_POWERED_DOWN(node));
}

Ending ending_of(const Allocation &allocation) {
  const SlotGrant &grant = allocation.remote;
  if (grant.nodes.empty()) return Ending::unknown;
  if (grant.has_failed || is_yet_to_boot(grant.nodes[0])) return Ending::failed;
  return allocation.ready_nodes.contains(grant.nodes[0]) ? Ending::ready : Ending::unknown;
}

NodeView view_of(const Site &site, Service &service, std::string name) {
  node_record_t *node = find_node_record2(name.data());
  if (node == nullptr) return {};
  service.follow(site, *node);
  return {is_up(node->node_state), IS_NODE_DRAIN(node) != 0, service.health_of(name).pools,
          IS_NODE_POWERED_DOWN(node) != 0};
}

}  // namespace

Result<const Pool *> check_slots(const Site &site, const SlotRequest &request,
                                 const Designs &designs, const JobTerms &terms) {
  const bool may_bring_designs = !designs.empty() && terms.may_bring_designs(site);
  const Pool *pool =
      TRY(check_slot_request(site.config.pools, request, designs, may_bring_designs));
  if (!pool->refusal.empty())
    return fail("the pool {} takes no job until an administrator mends this: {}", pool->name,
                pool->refusal);
  TRY(check_are_listed(site.config, designs));
  TRY(check_pool_license(text_of(slurm_conf.licenses), *pool));
  return pool;
}

Slots::Slots(const Site &site, const Service &service)
    : book_(site.config.pools),
      is_settling_(!site.config.pools.empty()),
      settled_at_(Clock::now() + time_to_settle) {
  for (const auto &entry : site.config.pools) {
    for (const std::string &node : entry.second.nodes) {
      const Chores &chores = service.health_of(node).chores;
      const bool is_told = !chores.empty() || !service.health_of(node).held_slots.empty();
      if (is_told && told_nodes_.insert(node).second) book_.recall(node, chores);
    }
  }
}

void Slots::adopt(const job_record_t &job, const Allocation &allocation) {
  book_.hold(job.job_id, allocation.remote);
  if (!is_under_way(job)) book_.note_ending(job.job_id, ending_of(allocation));
}

void Slots::give(const Site &site, job_record_t &job, Allocation &allocation) {
  const auto request = slot_request_of(job);
  if (!request) return;
  if (allocation.error.empty()) {
    if (const Status given = try_to_give(site, job, *request, allocation); !given)
      allocation.error = given.error().message;
  }
  if (is_sallocs(job)) allocation.client_wait_s += std::max(allocation.remote.prepare_s, 10U);
}

Status Slots::try_to_give(const Site &site, job_record_t &job, const SlotRequest &request,
                          Allocation &allocation) {
  if (!site.problem.empty()) return fail("{}", site.problem);
  const Designs designs = TRY(next_designs_of(job, remote_designs_variable));
  const Pool &pool = *TRY(check_slots(site, request, designs, JobTerms::of_job(job)));
  Strings nodes;
  for (const node_record_t *node : nodes_of(job)) nodes.emplace_back(node->name);
  const auto is_beyond = [&pool](const std::string &node) { return !pool.nodes.contains(node); };
  const auto beyond = std::ranges::find_if(nodes, is_beyond);
  Strings avoided = slots_that_refused(job);
  if (!may_be_requeued(job) || !book_.can_do_without(request, avoided)) avoided.clear();
  Result<SlotGrant> grant = is_settling_ ? fail("slurmctld has only just started")
                            : beyond != nodes.end()
                                ? fail("{} does not reach the pool {}", *beyond, pool.name)
                                : book_.acquire(job.job_id, request, nodes, avoided);
  if (!grant && !avoided.empty())
    grant = fail("only {} is free, which has refused its design", avoided[0]);
  if (!grant) allocation.is_put_back = allocation.met_fault = may_be_requeued(job);
  allocation.remote = TRY(std::move(grant));
  allocation.remote.designs = designs;
  return {};
}

void Slots::note_ending(const Allocation &allocation) {
  book_.note_ending(allocation.job.id, ending_of(allocation));
}

void Slots::hear(const Allocation &allocation, const NodeReport &report) {
  if (!allocation.remote.is_led_by(report.node) || allocation.remote.designs.empty()) return;
  if (!report.is_of_slot) {
    if (report.error.empty()) book_.note_loaded(allocation.job.id);
  } else if (report.is_nodes_fault || report.is_refusal) {
    book_.note_failed_load(allocation.job.id, report.failed_unit, report.is_nodes_fault);
  }
}

void Slots::release(std::uint32_t job_id, const Allocation *allocation) {
  book_.release(job_id, allocation != nullptr ? ending_of(*allocation) : Ending::unknown,
                time(nullptr));
}

// A slurmctld that is killed forgets its last seconds, so at first no slot is given out or cleaned.
void Slots::settle(const Site &site, const Service &service) {
  for (const auto &[name, pool] : site.config.pools) {
    limit_license(pool.license(), 0);
    for (const std::string &node : pool.nodes) {
      const Strings &busy = service.health_of(node).pools.busy;
      if (!busy.empty()) book_.note_busy(node, busy);
    }
  }
  is_settling_ = Clock::now() < settled_at_;
}

// A watcher whose sfpgad has died would keep a board offline for good.
void Slots::drop_stale_losses(const Site &site, Service &service) {
  for (const auto &entry : site.config.pools) {
    for (const std::string &node : entry.second.watchers) {
      const PoolFindings &findings = service.health_of(node).pools;
      auto &[beat, heard_at] = beats_[node];
      if (findings.lost.empty() || std::exchange(beat, findings.beat) != findings.beat ||
          heard_at == Clock::time_point{})
        heard_at = Clock::now();
      if (Clock::now() < heard_at + longest_silence) continue;
      log_error(fmt::format("sfpgad on {} is silent, so its probes no longer count", node));
      service.amend(site, node, [](NodeHealth &health) {
        health.pools.lost.clear();
        health.pools.beat = 0;
      });
    }
  }
}

void Slots::tell_nodes(const Site &site, Service &service) {
  std::map<std::string, std::pair<Chores, Strings>> news;
  for (const std::string &node : std::exchange(told_nodes_, {})) news.try_emplace(node);
  for (auto &[node, chores] : book_.chores_by_node()) news[node].first = std::move(chores);
  // Otherwise `sfpga list` has them from the jobs.
  if ((slurm_conf.private_data & PRIVATE_DATA_JOBS) != 0) {
    for (const auto &[name, pool] : site.config.pools)
      append(news[*pool.nodes.begin()].second, book_.held_in(name));
  }
  for (const auto &[node, own] : news) {
    service.amend(site, node, [&own = own](NodeHealth &health) {
      std::tie(health.chores, health.held_slots) = own;
    });
    if (!own.first.empty() || !own.second.empty()) told_nodes_.insert(node);
  }
}

void Slots::tend(const Site &site, Service &service) {
  if (site.config.pools.empty()) return;
  if (is_settling_) settle(site, service);
  if (is_settling_) return;
  drop_stale_losses(site, service);
  const auto view = [&](const std::string &node) { return view_of(site, service, node); };
  for (const std::string &line : book_.tend(view, time(nullptr))) log_info(line);
  out_of_service_ = book_.out_of_service();
  tell_nodes(site, service);
  for (const auto &[name, pool] : site.config.pools) {
    if (limit_license(pool.license(), book_.usable(name))) wake_schedulers();
  }
}

}  // namespace sfpga::slurm
