// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/rebuild.h"

#include "slurm/controller/node_books.h"
#include "slurm/controller/placing.h"
#include "slurm/guard.h"

namespace sfpga::slurm {
namespace {

struct NodeUse {
  Bits held;
  std::string problem;
};

using NodeUses = std::unordered_map<const node_record_t *, NodeUse>;

// Bits are positions in the layout, so under a new layout they may name other hardware.
bool still_means_the_same(const Site &site, const job_record_t &job, const node_record_t &node,
                          const Bits &bits) {
  const Allocation *allocation = allocation_of(job);
  const Layout *layout = site.config.layout_of(node.name);
  if (!site.problem.empty() || layout == nullptr || bits.empty()) return true;
  if (allocation == nullptr || !allocation->units.contains(node.name)) return false;
  return bits.back() < layout->offers().size() &&
         layout->unit_names(bits) == allocation->units.at(node.name);
}

void note_running_job(const Site &site, job_record_t &job, JobBooks &books, NodeUses &uses) {
  books.hide_type();
  const std::vector<node_record_t *> nodes = books.nodes();
  for (std::size_t offset = 0; offset < nodes.size(); ++offset) {
    const Bits bits = books.held(offset);
    NodeUse &use = uses[nodes[offset]];
    use.held.insert(use.held.end(), bits.begin(), bits.end());
    if (!still_means_the_same(site, job, *nodes[offset], bits)) {
      use.problem = fmt::format("job {} got its units on {} under another layout", job.job_id,
                                nodes[offset]->name);
    }
  }
}

// Slurm 24.11 lets no plugin refuse a start, so a job that could only fail is held instead.
void hold_or_release(const Site &site, job_record_t &job, const JobBooks &books) {
  const auto request = books.request();
  const std::string problem = !site.problem.empty() ? site.problem
                              : request             ? ""
                                                    : request.error().message;
  const bool held_by_us = job.priority == 0 && text_of(job.state_desc).starts_with(reason_prefix);
  if (!problem.empty() && (job.priority != 0 || held_by_us)) {
    job.priority = 0;
    job.direct_set_prio = 1;
    job.state_reason = WAIT_HELD;
    assign_string(job.state_desc, reason_prefix + problem);
  } else if (problem.empty() && held_by_us) {
    job.direct_set_prio = 0;
    job.state_reason = WAIT_NO_REASON;
    xfree(job.state_desc);
    set_job_prio(&job);
  }
}

void drain(node_record_t &node, const std::string &problem) {
  log_error(problem);
  std::string reason = reason_prefix + problem;
  drain_nodes(node.name, reason.data(), slurm_conf.slurm_user_id);
}

void rebuild_node(const Site &site, node_record_t &node, const NodeUse &use) {
  auto books = NodeBooks::of(node);
  if (!books) return;
  const auto layout = agreed_layout(site, node, *books);
  if (site.problem.empty() && layout) {
    books->take_over(**layout);
  } else {
    books->hand_back();
  }
  books->hold(use.held);
  if (!site.problem.empty()) return;
  if (!layout) {
    drain(node, layout.error().message);
  } else if (!use.problem.empty()) {
    drain(node, use.problem);
  }
}

}  // namespace

void rebuild(const Site &site, Holdings &holdings, const job_record_t *starting) {
  NodeUses uses;
  for (job_record_t *job : items_of<job_record_t>(job_list)) {
    holdings.adopt(*job);
    auto books = JobBooks::of(*job);
    if (!books || job == starting) continue;
    if (IS_JOB_RUNNING(job) || IS_JOB_SUSPENDED(job)) {
      note_running_job(site, *job, *books, uses);
      continue;
    }
    books->restore_type(site.config.default_type);
    if (IS_JOB_PENDING(job)) hold_or_release(site, *job, *books);
  }
  for (int i = 0; node_record_t *node = next_node(&i); ++i) rebuild_node(site, *node, uses[node]);
  holdings.reap();
  last_job_update = time(nullptr);
}

}  // namespace sfpga::slurm
