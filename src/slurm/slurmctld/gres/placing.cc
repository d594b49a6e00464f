// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/gres/placing.h"

#include "slurm/slurmctld/gres/demands.h"
#include "slurm/slurmctld/gres/exclusive.h"
#include "slurm/slurmctld/jobs/allocations.h"
#include "slurm/slurmctld/jobs/job_constraints.h"
#include "slurm/slurmctld/jobs/launches.h"

namespace sfpga::slurm {
namespace {

struct Choice {
  std::size_t offset;
  NodeGres node;
  const Layout *layout;
  Picks picks;
  BoardShells shells;  // The boards have these once the job has started.
};

// Gives the units in the order of the job's requests, and within each request by name.
Strings units_of(const Layout &layout, const Picks &picks) {
  return flattened(picks, [&layout](const Bits &bits) { return layout.unit_names(bits); });
}

class Placer {
 public:
  Placer(const ControllerConfig &config, const NodeExtraCache &extras, const History &history,
         job_record_t &job, JobGres &gres, Allocation &allocation)
      : config_(config),
        extras_(extras),
        history_(history),
        job_(job),
        gres_(gres),
        allocation_(allocation) {}

  Status place(const Selection &selection, const CountsByNode &counts) {
    const std::vector<node_record_t *> nodes = gres_.nodes();
    Demand demand = TRY(read_demand(nodes.size()));
    may_spread_ = selection.may_spread;
    std::vector<Choice> choices;
    for (std::size_t offset = 0; offset < nodes.size(); ++offset) {
      const std::string name = nodes[offset]->name;
      if (config_.is_plain(name)) {
        if (demand.needs_agent()) return fail("{}", demand.plain_misfit(name));
      } else if (selection.takes_all && counts.at(offset).at(0) == 0) {
        allocation_.has_bare_nodes = true;
      } else {
        const Bits closed = selection.closed.contains(name) ? selection.closed.at(name) : Bits{};
        choices.push_back(TRY(choose(*nodes[offset], offset, demand, counts.at(offset), closed)));
      }
    }
    if (config_.fabric.connects_ports())
      allocation_.network = TRY(network_of(choices, notes_.links.value_or("")));
    allocation_.channel_devices = config_.fabric.device;
    for (Choice &choice : choices) charge(choice, nodes[choice.offset]->name, demand.requests());
    allocation_.is_self_loaded =
        demand.designs().empty() &&
        !std::ranges::all_of(demand.requests(), [this](auto &one) { return is_of_regions(one); });
    // At a restart Slurm ends a job that holds a type which slurm.conf does not give its node.
    if (std::ranges::any_of(nodes, has_untyped_fpgas)) gres_.run_without_type();
    return {};
  }

 private:
  bool is_of_regions(const Request &request) const { return config_.is_region_type(request.type); }

  Result<Demand> read_demand(std::size_t node_count) {
    // Such a job is held once it is back in the queue.
    if (!config_.problem.empty() || !gres_.requests()) ask_for_requeue(job_, LaunchEvent::misfit);
    if (!config_.problem.empty()) return fail("{}", config_.problem);
    const Requests requests = TRY(gres_.requests());
    allocation_.type = join(transformed(requests, &Request::type));
    allocation_.may_bring_designs =
        std::ranges::any_of(requests, [this](auto &one) { return is_of_regions(one); }) &&
        JobConstraints::of_job(job_).may_bring_designs(config_);
    allocation_.designs = TRY(next_designs_of(job_, notes_.designs));
    allocation_.always_loads = notes_.reload.has_value();
    TRY(check_designs(config_, requests, allocation_.designs, allocation_.may_bring_designs));
    Demand demand(config_, requests, allocation_.designs, constraint_in_use(job_),
                  TRY(ports_for_links(config_, requests, notes_.links.value_or(""), node_count)));
    allocation_.designs = demand.designs();
    return demand;
  }

  // Only without the select plugin, or for links that need more ports than the job's fewest nodes
  // would have, can Slurm have chosen a node that will not do.
  Result<Choice> choose(const node_record_t &node, std::size_t offset, Demand &demand,
                        Counts counts, const Bits &closed) {
    auto gres = NodeGres::of(node);
    if (!gres) return fail("slurm.conf gives {} no FPGAs", node.name);
    const Layout *layout = TRY(agreed_layout(config_, node, *gres));
    // Slurm can rebuild an idle node's records when it registers.
    gres->take_over(*layout);
    Bits held = gres->allocated();
    const BoardShells shells = present_shells(extras_, history_, node.name, *layout, held);
    const Bits &out = extras_.out_of(node.name);
    gres->set_allocated(held, out);
    for (std::size_t nth = 0; nth < counts.size(); ++nth)
      counts[nth] = std::max<std::size_t>(counts[nth], demand.requests().at(nth).count);

    Demand any_units(config_, demand.requests(), {}, "");
    const bool had_enough = out.empty() || any_units.place(*layout, held, counts);
    append(held, out);
    const Bits merely_closed = without(closed, held);
    append(held, closed);
    if (auto picks = pick(*layout, node.name, offset, held, merely_closed, shells, demand, counts))
      return Choice{offset, *gres, layout, *picks, demand.shells_after(*layout, *picks, shells)};
    if (!any_units.place(*layout, held, counts) && demand.requests().size() == 1) {
      // Slurm chose the node just before it heard that these units had left service.
      if (had_enough && !out.empty()) {
        ask_for_requeue(job_, LaunchEvent::fault);
        return fail("{} has units out of service: {}", node.name, extras_.describe(node.name));
      }
      return fail("Slurm started the job on {}, which has fewer than {} free units of type {}",
                  node.name, counts[0], allocation_.type);
    }
    if (demand.fit(*layout).is_possible || !config_.lack_of_select.empty())
      ask_for_requeue(job_, LaunchEvent::misfit);
    return fail("no free unit of {} will do: {}", node.name, demand.misfit(*layout, held));
  }

  std::optional<Picks> pick(const Layout &layout, const std::string &node, std::size_t offset,
                            const Bits &held, const Bits &merely_closed, const BoardShells &shells,
                            Demand &demand, const Counts &counts) {
    Preference preference(
        config_.parameters.placement,
        history_.scores(layout, job_, node, offset,
                        allocation_.always_loads ? Designs{} : allocation_.designs));
    preference.may_spread = may_spread_;
    preference.merely_closed = merely_closed;
    const auto holds_design = [&](std::size_t bit) { return preference.of(bit).holds_design; };
    const bool has_met_fault = faults_met_by(job_) > 0;
    Bits avoided = extras_.cleaning_of(node);
    // What has made one region fail it may well be wrong with the whole board.
    if (has_met_fault) append(avoided, extras_.out_of(node));
    // Only a requeue can end the wait for a cleaning, and a job waits in vain only once.
    const bool may_wait =
        preference.placement == Placement::delay && !has_met_fault && may_be_requeued(job_);
    if (may_wait) std::erase_if(avoided, holds_design);
    std::optional<Picks> picks = demand.place(layout, held, counts, preference, avoided, shells);
    const auto has_alternative = [&](std::size_t bit) {
      Bits with_it = held;
      with_it.push_back(bit);
      return holds_design(bit) &&
             demand.place(layout, with_it, counts, Placement::first_fit, {}, shells);
    };
    if (may_wait && picks && std::ranges::any_of(all_bits(*picks), has_alternative))
      allocation_.cleaning_wait_s[node] = config_.parameters.delay_s;
    return picks;
  }

  // Gives an empty network if the job's units have no ports.
  Result<Network> network_of(const std::vector<Choice> &choices, const std::string &spec) const {
    Network network{{}, spec, allocation_.is_component, 0};
    const std::vector<node_record_t *> nodes = gres_.nodes();
    for (const Choice &choice : choices) {
      network.members.push_back(member_of(nodes[choice.offset]->name, *choice.layout,
                                          units_of(*choice.layout, choice.picks)));
    }
    if (network.ports().empty()) return Network{};
    for (const job_record_t *component : components_of(job_)) {
      const Network &other = allocation_of(*component)->network;
      const BridgeSettings &bridge = config_.fabric.bridge;
      const auto is_elsewhere = [&](const Member &member) {
        return member.node != network.members[0].node;
      };
      if (!bridge.port_namespace.empty() && bridge.trunk_namespace.empty() &&
          std::ranges::any_of(other.members, is_elsewhere))
        return fail("its components span nodes, and the bridge fabric of fpga.yaml has no trunk");
      network.first_port = std::max(network.first_port, other.first_port + other.ports().size());
    }
    TRY(within("--fpga-links", network.links()));
    return network;
  }

  void charge(Choice &choice, const std::string &node, const Requests &requests) {
    Bits held = choice.node.allocated();
    append(held, all_bits(choice.picks));
    choice.node.set_allocated(held, extras_.out_of(node));
    for (std::size_t nth = 0; nth < requests.size(); ++nth)
      gres_.set_allocated(choice.offset, choice.node.bit_count(), requests[nth].type,
                          choice.picks[nth]);
    allocation_.units[node] = units_of(*choice.layout, choice.picks);
    for (const std::size_t bit : choice.shells.empty() ? Bits{} : all_bits(choice.picks)) {
      const std::size_t board = choice.layout->board_of(bit);
      if (!choice.shells[board].empty())
        allocation_.shells[node][choice.layout->boards()[board].name] = choice.shells[board];
    }
    allocation_.layouts[node] = choice.layout->fingerprint();
  }

  const ControllerConfig &config_;
  const NodeExtraCache &extras_;
  const History &history_;
  job_record_t &job_;
  JobGres &gres_;
  Allocation &allocation_;
  const JobNotes notes_ = JobNotes::of(job_);
  bool may_spread_ = false;
};

// Gives the longest that the job's nodes can take, if none has to wait for another job's load.
unsigned time_to_prepare_s(const ControllerConfig &config, const Allocation &allocation) {
  unsigned longest = 10;
  for (const auto &[node, units] : allocation.units) {
    const Layout &layout = *config.layout_of(node);
    unsigned seconds = allocation.network.members.empty() ? 0 : 2 * config.fabric.timeout_s;
    for (const std::string &name : units) {
      const Model &model = layout.model_of(*layout.find_unit(name));
      seconds +=
          (model.clean_timeout_s + model.load_timeout_s) * (model.shell_choices.empty() ? 1 : 2);
    }
    longest = std::max(longest, seconds);
  }
  return longest;
}

}  // namespace

CountsByNode undo_slurms_pick(const Config &config, const NodeExtraCache &extras, JobGres &job) {
  const std::vector<node_record_t *> nodes = job.nodes();
  const Requests requests = job.requests().value_or(Requests{});
  CountsByNode counts(nodes.size());
  for (std::size_t offset = 0; offset < nodes.size(); ++offset) {
    for (const Request &request : requests)
      counts[offset].push_back(job.count_allocated(offset, request.type));
    auto node = NodeGres::of(*nodes[offset]);
    if (!node || config.is_plain(nodes[offset]->name)) continue;
    const Bits picked = job.allocated(offset);
    Bits held = node->allocated();
    std::erase_if(held, [&picked](std::size_t bit) { return contains(picked, bit); });
    node->set_allocated(held, extras.out_of(nodes[offset]->name));
    job.clear_allocated(offset, node->bit_count());
  }
  return counts;
}

void place_job(const ControllerConfig &config, const NodeExtraCache &extras, const History &history,
               job_record_t &job, const Selection &selection, const CountsByNode &counts,
               Allocation &allocation) {
  JobGres gres = JobGres::of(job).value();
  allocation.is_component = job.het_job_id != 0;
  if (allocation.error.empty()) {
    Placer placer(config, extras, history, job, gres, allocation);
    allocation.error = error_of(placer.place(selection, counts));
  }
  if (is_salloc_job(job)) allocation.client_wait_s = time_to_prepare_s(config, allocation);
  gres.hide_type(config);
  gres.refresh_details();
}

BoardShells present_shells(const NodeExtraCache &extras, const History &history,
                           const std::string &node, const Layout &layout, const Bits &held) {
  if (!layout.has_shell_choices()) return {};
  return history.shells_of(node).present(layout, extras.extra_of(node).local.shells, held);
}

Member member_of(const std::string &node, const Layout &layout, const Strings &units) {
  Member member{node, {}};
  for (const std::string &name : units) {
    const Unit *unit = layout.find_unit(name);
    if (unit == nullptr) continue;
    const Board &board = layout.boards()[unit->board];
    member.units.push_back({name, board.address, port_count(board.model, unit->part)});
  }
  return member;
}

Result<const Layout *> agreed_layout(const ControllerConfig &config, const node_record_t &node,
                                     const NodeGres &gres) {
  const Layout *layout = config.layout_of(node.name);
  if (layout == nullptr) {
    return fail(
        "slurm.conf gives {} FPGAs, and fpga.yaml does not list it, in nodes or plain_nodes",
        node.name);
  }
  if (!gres.matches(*layout)) {
    return fail("slurm.conf and fpga.yaml differ on {}; set Gres={}", node.name, layout->gres());
  }
  return layout;
}

}  // namespace sfpga::slurm
