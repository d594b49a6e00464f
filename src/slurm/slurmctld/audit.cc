// SPDX-License-Identifier: GPL-2.0-or-later
// Derives our state, and Slurm's counts of our GRES and licences, from the job list.
#include "slurm/slurmctld/state.h"

#include "records/job_record.h"
#include "slurm/guard.h"
#include "slurm/slurmctld/gres/exclusive.h"
#include "slurm/slurmctld/gres/node_gres.h"
#include "slurm/slurmctld/gres/placing.h"
#include "slurm/slurmctld/jobs/held_jobs.h"
#include "slurm/slurmctld/jobs/refusals.h"

namespace sfpga::slurm {
namespace {

struct NodeUse {
  Bits held;
  std::string problem;
};

using NodeUses = std::unordered_map<const node_record_t *, NodeUse>;

// Bits are positions in the layout, so under a new layout they may name other hardware.
bool still_means_the_same(const ControllerConfig &config, const job_record_t &job,
                          const node_record_t &node, const Bits &bits) {
  const Allocation *allocation = allocation_of(job);
  const Layout *layout = config.layout_of(node.name);
  if (!config.problem.empty() || layout == nullptr || bits.empty()) return true;
  return allocation != nullptr && allocation->layouts.contains(node.name) &&
         allocation->layouts.at(node.name) == layout->fingerprint();
}

SlotGrant grant_on_record(const Config &config, const job_record_t &job,
                          const RecordedSlots &recorded) {
  SlotGrant grant;
  const auto pool = config.pools.find(recorded.pool);
  if (pool == config.pools.end()) return grant;
  grant.pool = recorded.pool;
  grant.slots = filtered(pool->second.slots(),
                         [&](const Slot &slot) { return contains(recorded.slots, slot.name); });
  grant.prepare_s = pool->second.prepare_s(grant.slots.size());
  for (const node_record_t *node : nodes_of(job)) grant.nodes.emplace_back(node->name);
  return grant;
}

// Rebuilds the allocation of a job whose switch info could not be read. Its AdminComment has its
// channel, and tells whether its bits still mean its units. Its nodes loaded its designs long ago,
// unless they are booting.
void recover_allocation(const ControllerConfig &config, job_record_t &job) {
  const auto gres = JobGres::of(job);
  const auto record = gres || wants_channel(config, job) ? record_in(job) : std::nullopt;
  if (!record) return;
  auto allocation = std::make_unique<Allocation>();
  allocation->job = {job.job_id, job.start_time};
  allocation->type = record->type;
  allocation->channel = record->channel;
  allocation->is_component = job.het_job_id != 0;
  allocation->channel_devices = config.fabric.device;
  allocation->error = "slurmctld could not read the job's FPGA allocation; submit it again";
  const std::vector<node_record_t *> nodes = gres ? gres->nodes() : std::vector<node_record_t *>{};
  for (std::size_t offset = 0; offset < nodes.size(); ++offset) {
    const std::string name = nodes[offset]->name;
    const Layout *layout = config.layout_of(name);
    const Bits bits = gres->allocated(offset);
    const auto listed = std::ranges::find(record->nodes, name, &RecordedNode::name);
    if (layout == nullptr || listed == record->nodes.end()) continue;
    allocation->units[name] = listed->units;
    allocation->ready_nodes.insert(name);
    if (config.fabric.connects_ports())
      allocation->network.members.push_back(member_of(name, *layout, listed->units));
    if (!bits.empty() && std::ranges::max(bits) < layout->offers().size() &&
        std::ranges::is_permutation(layout->unit_names(bits), listed->units))
      allocation->layouts[name] = layout->fingerprint();
  }
  allocation->remote = grant_on_record(config, job, record->remote);
  allocation->ready_nodes.insert(allocation->remote.nodes.begin(), allocation->remote.nodes.end());
  log_error(fmt::format("job {}: its FPGA allocation is taken from its AdminComment", job.job_id));
  job.switch_jobinfo = allocation.release();
}

void recover_running(const ControllerConfig &config, job_record_t &job) {
  if (allocation_of(job) == nullptr) recover_allocation(config, job);
  if (allocation_of(job) != nullptr) restore_nodes(job);
}

void note_running_job(const ControllerConfig &config, job_record_t &job, JobGres &gres,
                      NodeUses &uses) {
  gres.hide_type(config);
  const std::vector<node_record_t *> nodes = gres.nodes();
  for (std::size_t offset = 0; offset < nodes.size(); ++offset) {
    if (config.is_plain(nodes[offset]->name)) continue;
    const Bits bits = gres.allocated(offset);
    NodeUse &use = uses[nodes[offset]];
    append(use.held, bits);
    if (!still_means_the_same(config, job, *nodes[offset], bits)) {
      use.problem = fmt::format("job {} got its units on {} under another layout", job.job_id,
                                nodes[offset]->name);
    }
  }
}

// Notes the units that a job holds on plain nodes, even if it never asked for FPGAs.
void note_plain_units(const Config &config, const job_record_t &job, NodeUses &uses) {
  const auto entries = config.plain_nodes.empty() ? std::vector<gres_job_state_t *>{}
                                                  : fpga_entries(job.gres_list_alloc);
  if (entries.empty()) return;
  const std::vector<node_record_t *> nodes = nodes_of(job);
  for (std::size_t offset = 0; offset < nodes.size(); ++offset) {
    if (config.is_plain(nodes[offset]->name))
      append(uses[nodes[offset]].held, allocated_bits(entries, offset));
  }
}

// Makes a job's request what it was before the job's last run, if it had one.
void restore_request(const Config &config, job_record_t &job) {
  restore_own_gres(job);
  if (IS_JOB_PENDING((&job)) && !config.groups.empty()) forget_whole_node_fpgas(job);
  auto gres = JobGres::of(job);
  if (!gres) return;
  gres->restore_type(config.default_type);
  if (!config.groups.empty()) gres->make_explicit();
}

void review_pending(const ControllerConfig &config, const NodeExtraCache &extras,
                    HeldJobs &held_jobs, job_record_t &job, const std::optional<JobGres> &gres) {
  if (!is_active(job) && names_channel_license(text_of(job.licenses))) restore_licenses(job);
  held_jobs.review(job, gres);
  if (gres) state().board_waiters.note(config, job, gres->requests().value_or(Requests{}));
  if (!gres && !slot_request_of(job)) return;
  review_avoided_hardware(config, extras, job);
  if (!is_active(job)) forget_last_run(job);
}

void drain(node_record_t &node, const std::string &problem) {
  if (IS_NODE_DRAIN((&node))) return;
  log_error(problem);
  std::string reason = reason_prefix + problem;
  drain_nodes(node.name, reason.data(), slurm_conf.slurm_user_id);
}

// Derives the node's GRES counts from its jobs. Gives false if they were wrong.
bool rebuild_node(const ControllerConfig &config, node_record_t &node, const NodeUse &use,
                  const Bits &out) {
  auto gres = NodeGres::of(node);
  if (!gres) return true;
  if (config.is_plain(node.name)) {
    gres->keep_plain(use.held);
    return true;
  }
  const auto counts_before = gres->counts();
  const auto layout = agreed_layout(config, node, *gres);
  if (config.problem.empty() && layout) {
    gres->take_over(**layout);
  } else {
    gres->hand_back();
  }
  gres->set_allocated(use.held, out);
  if (!config.problem.empty()) return true;
  if (!layout || !use.problem.empty()) {
    drain(node, layout ? use.problem : layout.error().message);
    return true;
  }
  // Slurm gives an idle node records of its own when it registers, which is no mistake.
  const auto is_zero = [](std::uint64_t count) { return count == 0; };
  return gres->counts() == counts_before ||
         (use.held.empty() && std::ranges::all_of(counts_before, is_zero));
}

// Before 25.11 a starting slurmctld does not count the licences of a completing job, and yet takes
// them back when that job is gone. 24.11 also takes them from a running job that loses its nodes
// (see restore_nodes). Gives a line for each count that was wrong.
Strings recount_licenses(const Config &config, const job_record_t *starting) {
  std::map<std::string, std::uint32_t> used{{channel_license, 0}};
  for (const auto &[name, pool] : config.pools) used[pool.license()] = 0;
  for (const job_record_t *job : items_of<job_record_t>(job_list)) {
    if (job != starting && !is_active(*job)) continue;
    for (const licenses_t *license : items_of<licenses_t>(job->license_list)) {
      // Slurm may have yet to give a starting job its licences.
      if (const auto ours = used.find(text_of(license->name)); ours != used.end())
        ours->second += job == starting ? license->used : license->total;
    }
  }
  Strings mismatches;
  for (const auto &[name, count] : used) {
    if (const std::uint32_t slurms = set_licenses_used(name, count); slurms != count) {
      mismatches.push_back(
          fmt::format("the count of the licence {} disagreed with its jobs, and was too {}", name,
                      slurms < count ? "low" : "high"));
    }
  }
  return mismatches;
}

// Gives a line for each place where the state disagreed with the job list.
Strings rebuild_from_jobs(const ControllerConfig &config, const job_record_t *starting) {
  ControllerState &ours = state();
  const NodeExtraCache &extras = ours.extras;
  ours.hold_reviews.begin();
  ours.next_audit = Clock::now() + config.parameters.audit_interval;
  ours.finished.rebuild();
  ours.board_waiters = {};
  for (job_record_t *job : items_of<job_record_t>(job_list)) ours.launches.review(*job);

  Strings mismatches;
  NodeUses uses;
  HeldJobs held_jobs(config, extras, ours.slots);
  for (job_record_t *job : items_of<job_record_t>(job_list)) {
    const bool is_running = is_under_way(*job);
    if (is_running) note_plain_units(config, *job, uses);
    if (job == starting) continue;
    if (is_running) recover_running(config, *job);
    if (ours.allocations.adopt(*job)) {
      mismatches.push_back(fmt::format("the channel of job {} counted as free", job->job_id));
    }

    if (!is_running) restore_request(config, *job);
    auto gres = JobGres::of(*job);
    if (gres && is_running) note_running_job(config, *job, *gres, uses);
    if (IS_JOB_PENDING(job)) review_pending(config, extras, held_jobs, *job, gres);
  }
  for (int i = 0; node_record_t *node = next_node(&i); ++i) {
    if (rebuild_node(config, *node, uses[node], extras.out_of(node->name))) continue;
    mismatches.push_back(fmt::format("the counts of {} disagreed with its jobs", node->name));
  }
  for (const std::uint32_t job_id : ours.allocations.reap_unannounced()) {
    mismatches.push_back(fmt::format("job {} had ended and still held its channel", job_id));
  }
  append(mismatches, recount_licenses(config, starting));
  return mismatches;
}

void review_saved_jobs() {
  for (job_record_t *job : items_of<job_record_t>(job_list)) {
    undo_steering(*job);
    // Slurm holds a job for which no node will do, and some board may do now.
    if (!IS_JOB_PENDING(job) || job->state_reason != FAIL_BAD_CONSTRAINTS ||
        (!JobGres::of(*job) && !slot_request_of(*job)))
      continue;
    job->state_reason = WAIT_NO_REASON;
    set_job_prio(job);
  }
}

}  // namespace

// The state is never destroyed, since slurmctld exits with threads still running.
ControllerState &state() {
  static auto *const instance = new ControllerState;
  return *instance;
}

void rebuild_once(const job_record_t *starting) {
  ControllerState &ours = state();
  if (ours.is_rebuilt) return;
  const auto began = Clock::now();
  const auto config = current_config();
  ours.allocations.start_afresh({config->parameters.first_channel, config->channel_count});
  ours.extras = {};
  ours.reservations = {};
  if (!config->groups.empty()) register_gres_flags(gres_flags);
  ours.is_rebuilt = true;
  ours.extras.follow(*config);
  ours.slots = Slots(*config, ours.extras);
  review_saved_jobs();
  follow_node_indexes();
  rebuild_from_jobs(*config, starting);
  ours.journal.recall(*config, ours.extras, ours.slots);
  ours.slots.reconcile(*config, ours.extras);
  ours.history.rebuild(*config, starting);
  log_info(fmt::format("took stock of {} jobs in {:.3f} ms", list_count(job_list),
                       std::chrono::duration<double, std::milli>(Clock::now() - began).count()));
}

void audit() {
  for (const std::string &mismatch : rebuild_from_jobs(*current_config(), nullptr))
    log_error(fmt::format("audit: {}; rebuilt from the job list", mismatch));
}

void ask_for_audit() {
  state().next_audit = {};
  wake_thread();
}

}  // namespace sfpga::slurm
