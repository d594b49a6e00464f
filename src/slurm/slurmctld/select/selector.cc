// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/select/selector.h"

#include "slurm/slurmctld/gres/exclusive.h"
#include "slurm/slurmctld/jobs/refusals.h"

namespace sfpga::slurm {
namespace {

void keep_to_pool(const Config &config, const JobTest &test) {
  const auto request = slot_request_of(test.job);
  // A job whose pool is gone from fpga.yaml is held.
  const auto pool = request ? config.pools.find(request->pool) : config.pools.end();
  if (pool == config.pools.end()) return;
  const std::string failed = test.is_for_ever() ? "" : node_that_failed(test.job);
  for (int i = 0; const node_record_t *node = next_node_bitmap(test.nodes, &i); ++i) {
    if (!pool->second.nodes.contains(node->name) || failed == node->name) bit_clear(test.nodes, i);
  }
}

void keep_chosen(Candidates &candidates, const JobTest &test) {
  std::erase_if(candidates,
                [&](const Candidate &one) { return bit_test(test.nodes, one.node->index) == 0; });
}

int take_back(const JobTest &test) {
  free_job_resources(&test.job.job_resrcs);
  return SLURM_ERROR;
}

bool awaits_preemption(const JobTest &test) {
  return test.preempted != nullptr && *test.preempted != nullptr && list_count(*test.preempted) > 0;
}

// Gives the most units that the node can add to the job's one request.
std::size_t all_that_are_free(const Candidate &candidate, Demand &demand, const Bits &taken) {
  std::size_t count = candidate.layout->count(demand.requests()[0].type);
  while (count > 0 &&
         !demand.place(*candidate.layout, taken, {count},
                       candidate.preferring(Placement::first_fit), {}, candidate.shells))
    --count;
  return count;
}

}  // namespace

bool needs_no_fpgas(const Config &config, const JobTest &test) {
  return test.job.details == nullptr ||
         (fpga_entries(test.job.gres_list_req).empty() && !slot_request_of(test.job) &&
          (test.is_for_reservation() || !takes_boards(config, test.job)));
}

Selector::Selector(std::shared_ptr<const ControllerConfig> config, NodeExtraCache &extras,
                   const History &history, const ActiveAllocations &allocations,
                   BoardWaiters &board_waiters)
    : config_(std::move(config)),
      extras_(extras),
      history_(history),
      allocations_(allocations),
      board_waiters_(board_waiters),
      demands_(*config_),
      occupancy_(allocations) {}

int Selector::test(const JobTest &asked) {
  if (asked.is_for_reservation()) return test_reservation(asked);
  job_record_t &job = asked.job;
  if (asked.is_for_now()) selected_ = nullptr;
  if (IS_JOB_PENDING((&job))) forget_whole_node_fpgas(job);
  const auto gres = JobGres::of(job);
  keep_to_pool(*config_, asked);
  if (!gres && !slot_request_of(job)) return test_without_units(asked);

  // A job that cannot be tested is about to be held, with the cause.
  const auto wait = [&] { return asked.is_for_ever() ? asked.forward() : SLURM_ERROR; };
  if (!config_->problem.empty() || (asked.is_for_now() && job.priority == 0)) return wait();
  if (!gres) return test_without_units(asked);
  const Result<Demand *> demand = demands_.of(job, *gres);
  if (demand) board_waiters_.note(*config_, job, (*demand)->requests());
  return demand ? test_units(asked, **demand) : wait();
}

Selection Selector::take_selection(const job_record_t &job) {
  occupancy_.forget();
  return std::exchange(selected_, nullptr) == &job ? std::move(selection_) : Selection{};
}

int Selector::test_units(const JobTest &asked, Demand &demand) {
  ReservedUnits reserved(asked);
  JobTest test = asked;
  test.reserved = reserved.for_cons_tres();
  Candidates candidates = find_candidates(test, reserved, demand.requests(), &demand);
  if (test.is_for_now()) spare_recent_shells(candidates, demand);
  int code = SLURM_ERROR;
  {
    Overrides masks;
    const auto preemptable = items_of<job_record_t>(test.preemptable);
    std::erase_if(candidates, [&](const Candidate &one) {
      if (mask(test, one, demand, preemptable, masks)) return false;
      bit_clear(test.nodes, one.node->index);
      return true;
    });
    if (test.is_for_now()) {
      code = test_with_affinity(test, candidates, demand, *config_, history_,
                                may_spread(test, demand));
    } else if (test.is_for_backfill() && (test.req_nodes == 1 || !config_->has_topology)) {
      code = test_by_shortlist(test, candidates, demand, occupancy_);
    } else {
      code = test.forward();
    }
  }
  if (code != SLURM_SUCCESS || !test.is_for_now() || awaits_preemption(test)) return code;
  keep_chosen(candidates, test);
  return settle(test, candidates, demand) ? code : take_back(test);
}

int Selector::test_without_units(const JobTest &test) {
  const int code = test.forward();
  if (code != SLURM_SUCCESS || !test.is_for_now() || awaits_preemption(test) ||
      !config_->problem.empty() || !takes_boards(*config_, test.job))
    return code;
  // On a plain node Slurm takes the FPGAs by itself, and would mistake our entry for its own.
  const auto is_plain = [this](const auto *node) { return config_->is_plain(node->name); };
  if (std::ranges::any_of(nodes_of(test.job), is_plain)) return code;
  // The job's nodes are settled, so find_candidates() gets a copy from which to drop some.
  const Bitmap nodes(bit_copy(test.nodes));
  JobTest chosen = test;
  chosen.nodes = nodes.get();
  ReservedUnits reserved(chosen);
  Demand boards(*config_, {{board_type, 1}}, {}, "");
  Candidates candidates = find_candidates(chosen, reserved, boards.requests(), &boards);
  std::erase_if(candidates, [&](const Candidate &one) {
    return !boards.can_be_placed(*one.layout, taken_now(one));
  });
  if (candidates.empty()) return code;
  if (!allocations_.has_spare_channel()) return take_back(test);
  add_fpga_entry(test.job.gres_list_req, board_type);
  return settle(test, candidates, boards) ? code : take_back(test);
}

int Selector::test_reservation(const JobTest &asked) {
  if (!config_->problem.empty()) return SLURM_ERROR;
  if (config_->groups.empty()) return asked.forward();
  prepare_reservation_test(asked.job, config_->default_type);
  ReservedUnits reserved(asked);
  JobTest test = asked;
  test.reserved = reserved.for_cons_tres();
  Candidates candidates = find_candidates(test, reserved, requests_of_reservation(test.job));
  int code = SLURM_ERROR;
  {
    Overrides masks;
    for (const Candidate &one : candidates)
      one.gres().hide(one.layout->blocked_by(one.closed), masks);
    code = test.forward();
  }
  if (code != SLURM_SUCCESS) return code;
  keep_chosen(candidates, test);
  return pick_for_reservation(test.job, candidates, occupancy_) ? code : take_back(test);
}

// Also removes from the test the nodes that will never do.
Candidates Selector::find_candidates(const JobTest &test, ReservedUnits &reserved,
                                     const Requests &requests, Demand *demand) {
  const bool needs_agent = demand != nullptr && demand->needs_agent();
  const auto can_fit = [demand](const Layout &layout) {
    return demand == nullptr || demand->fit(layout).is_possible;
  };
  Candidates candidates;
  candidates.reserve(static_cast<std::size_t>(bit_set_count(test.nodes)));
  for (int i = 0; node_record_t *node = next_node_bitmap(test.nodes, &i); ++i) {
    const Layout *layout = layout_of(*node);
    if (layout == nullptr) {
      if (needs_agent || !config_->is_plain(node->name)) bit_clear(test.nodes, i);
      continue;
    }
    auto gres = NodeGres::of(*node);
    if (!gres || !can_fit(*layout)) {
      bit_clear(test.nodes, i);
      continue;
    }
    // Slurm gives an idle node records of its own when it registers.
    if (!gres->has_records_of(*layout)) {
      if (!test.may_write_nodes()) continue;
      if (!gres->matches(*layout)) {
        bit_clear(test.nodes, i);
        continue;
      }
      gres->take_over(*layout);
      gres->set_allocated(gres->allocated(), extras_.out_of(node->name));
    }
    candidates.push_back({node, layout});
    if (layout->has_shell_choices() && demand != nullptr && demand->fit(*layout).minds_shells &&
        !test.is_for_ever()) {
      candidates.back().shells =
          present_shells(extras_, history_, node->name, *layout, gres->allocated());
    }
  }
  close_units(test, candidates);
  for (Candidate &one : candidates) reserved.close(one, requests);
  return candidates;
}

// Closes the units that are out of service, and those that have refused the job's design.
void Selector::close_units(const JobTest &test, Candidates &candidates) const {
  if (test.is_for_ever()) return;
  const bool has_outages = extras_.has_outages();
  const bool was_refused = has_been_refused(test.job);
  for (Candidate &one : candidates) {
    if (has_outages) one.closed = one.out = extras_.out_of(one.node->name);
    if (was_refused) append(one.closed, bits_that_refused(test.job, one.node->name, *one.layout));
  }
}

// Jobs that take turns between two shells would otherwise switch whichever board is free first. So
// a board that has just been used keeps its shell, if the job has another board to wait for.
void Selector::spare_recent_shells(Candidates &candidates, Demand &demand) {
  const auto has_the_shell = [&demand](const Candidate &one) {
    if (one.shells.empty()) return false;
    const Bits foreign = demand.foreign(*one.layout, one.shells);
    const std::vector<bool> shut = one.layout->blocked_by(one.closed);
    return std::ranges::any_of(all_bits(demand.fit(*one.layout).usable), [&](std::size_t bit) {
      return !shut[bit] && !contains(foreign, bit);
    });
  };
  if (std::ranges::none_of(candidates, has_the_shell)) return;
  for (Candidate &one : candidates) {
    for (const std::size_t bit : demand.foreign(*one.layout, one.shells)) {
      const time_t until = history_.shells_of(one.node->name)
                               .kept_until(one.layout->boards()[one.layout->board_of(bit)]);
      if (until <= time(nullptr)) continue;
      one.closed.push_back(bit);
      retry_at_ = std::min(retry_at_.value_or(until), until);
    }
  }
}

Tenancies Selector::leaving(const JobTest &test, const Candidate &candidate,
                            const std::vector<job_record_t *> &preemptable) {
  if (test.is_for_now() && preemptable.empty()) return {};
  occupancy_.update();
  return occupancy_.leaving(candidate, preemptable);
}

// Hides the units that will not do. Gives false if none will.
bool Selector::mask(const JobTest &test, const Candidate &candidate, Demand &demand,
                    const std::vector<job_record_t *> &preemptable, Overrides &masks) {
  const Layout &layout = *candidate.layout;
  const Demand::Fit &fit = demand.fit(layout);
  if (fit.goes_by_count && !fit.waits_for_boards && fit.unfit.empty() && candidate.closed.empty())
    return true;
  NodeGres gres = candidate.gres();
  std::vector<bool> hidden = layout.blocked_by(candidate.closed);
  for (const std::size_t bit : fit.unfit) hidden[bit] = true;
  Bits closed = candidate.closed;
  if (fit.waits_for_boards && !candidate.shells.empty()) {
    const std::uint32_t tasks = test.job.details->num_tasks;
    append(closed, demand.awaiting_switch(layout, candidate.shells, gres.allocated(), candidate.out,
                                          candidate.closed, leaving(test, candidate, preemptable),
                                          is_set(tasks) ? std::max(tasks, 1U) : 1));
    for (const std::size_t bit : closed) hidden[bit] = true;
  }
  // Where only certain sets of units will do, cons_tres is shown the one that is free first.
  if (!fit.goes_by_count && !test.is_for_ever()) {
    const auto picks = soonest_picks(demand, layout, gres.allocated(), closed,
                                     leaving(test, candidate, preemptable));
    if (!picks) return false;
    hidden.assign(hidden.size(), true);
    for (const std::size_t bit : all_bits(*picks)) hidden[bit] = false;
  }
  gres.hide(hidden, masks);
  return true;
}

Bits Selector::taken_now(const Candidate &candidate) {
  extras_.follow(*config_, *candidate.node);
  Bits taken = candidate.gres().allocated();
  append(taken, candidate.closed);
  append(taken, extras_.out_of(candidate.node->name));
  return taken;
}

// Replaces cons_tres's pick, whose bits may be of any type, by one that Slurm can charge. Gives
// false if a node's latest Extra leaves too few units.
bool Selector::settle(const JobTest &test, const Candidates &chosen, Demand &demand) {
  selection_ = {{},
                takes_boards(*config_, test.job) && demand.designs().size() <= 1,
                may_spread(test, demand)};
  const auto entries = fpga_entries(test.job.gres_list_req);
  for (const Candidate &one : chosen) {
    const Bits taken = taken_now(one);
    std::vector<gres_job_state_t *> own;
    Counts counts;
    for (const Request &request : demand.requests()) {
      own.push_back(entry_of_type(entries, request.type));
      if (own.back() == nullptr) return false;
      counts.push_back(std::max(request.count, selected_count(*own.back(), one.index())));
    }
    if (selection_.takes_all)
      counts[0] = std::max(counts[0], all_that_are_free(one, demand, taken));
    const auto picks = demand.place(*one.layout, taken, counts,
                                    one.preferring(Placement::first_fit), {}, one.shells);
    if (!picks) return false;
    for (std::size_t nth = 0; nth < own.size(); ++nth)
      select_bits(*own[nth], one.index(), one.layout->offers().size(), (*picks)[nth]);
    if (!one.closed.empty()) selection_.closed[one.node->name] = one.closed;
  }
  selected_ = &test.job;
  return true;
}

bool Selector::may_spread(const JobTest &test, const Demand &demand) {
  return can_save_a_load(test, demand, *config_) && !board_waiters_.has_any();
}

// A dynamic node can take the index of one that was deleted.
const Layout *Selector::layout_of(const node_record_t &node) {
  if (node.index >= layouts_.size()) layouts_.resize(node.index + 1);
  auto &[name, layout] = layouts_[node.index];
  if (name != node.name) {
    name = node.name;
    layout = config_->layout_of(name);
  }
  return layout;
}

}  // namespace sfpga::slurm
