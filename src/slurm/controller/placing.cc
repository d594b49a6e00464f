// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/placing.h"

#include "slurm/client/options.h"
#include "slurm/controller/plain_nodes.h"

#include "slurm/controller/holdings.h"
#include "slurm/controller/job_terms.h"
#include "slurm/controller/launches.h"
#include "slurm/controller/node_books.h"
#include "slurm/controller/refusals.h"

namespace sfpga::slurm {
namespace {

struct Choice {
  std::size_t offset;
  NodeBooks node;
  const Layout *layout;
  Bits bits;
};

class Placer {
 public:
  Placer(const Site &site, const Service &service, const History &history, job_record_t &job,
         JobBooks &books, Allocation &allocation)
      : site_(site),
        service_(service),
        history_(history),
        job_(job),
        books_(books),
        allocation_(allocation) {}

  Status place() {
    // Such a job is held once it is back in the queue.
    if (!site_.problem.empty() || !books_.request())
      allocation_.is_put_back = may_be_requeued(job_);
    if (!site_.problem.empty()) return fail("{}", site_.problem);
    const Request request = TRY(books_.request());
    const JobTerms terms = JobTerms::of_job(job_);
    allocation_.type = request.type;
    allocation_.may_bring_designs =
        site_.config.is_region_type(request.type) && terms.may_bring_designs(site_);
    allocation_.designs = TRY(designs_at_start(job_, designs_variable));
    allocation_.always_loads =
        spank_variable(job_.spank_job_env, job_.spank_job_env_size, reload_variable).has_value();
    TRY(check_designs(site_.config, request, allocation_.designs, allocation_.may_bring_designs));

    // Slurm has settled by now whether --prefer can be had.
    const char *in_use = job_.details != nullptr ? job_.details->features_use : nullptr;
    const std::vector<node_record_t *> nodes = books_.nodes();
    const std::string spec = links_of(job_);
    Needs needs(request, allocation_.designs, in_use != nullptr ? in_use : terms.constraint,
                TRY(ports_for_links(site_.config, request, spec, nodes.size())));
    std::vector<Choice> choices;
    for (std::size_t offset = 0; offset < nodes.size(); ++offset) {
      if (!site_.config.is_plain(nodes[offset]->name)) {
        choices.push_back(TRY(choose(*nodes[offset], offset, needs)));
      } else if (needs.needs_agent()) {
        return fail("{}", needs.plain_misfit(nodes[offset]->name));
      }
    }
    if (site_.config.fabric.connects_ports()) allocation_.network = TRY(network_of(choices, spec));
    allocation_.channel_devices = site_.config.fabric.device;
    for (Choice &choice : choices) charge(choice, nodes[choice.offset]->name);
    allocation_.is_self_loaded = !needs.has_designs() && !site_.config.is_region_type(request.type);
    restore_asked_type();
    // At a restart Slurm ends a job that holds a type which slurm.conf does not give its node.
    if (std::ranges::any_of(nodes, has_untyped_fpgas)) books_.run_as("");
    return {};
  }

 private:
  Result<Choice> choose(const node_record_t &node, std::size_t offset, Needs &needs) {
    auto books = NodeBooks::of(node);
    if (!books) return fail("slurm.conf gives {} no FPGAs", node.name);
    const Layout *layout = TRY(agreed_layout(site_, node, *books));
    // Slurm can rebuild an idle node's records when it registers.
    books->take_over(*layout);
    Bits held = books->held();
    const Bits &out = service_.out_of(node.name);
    books->hold(held, out);

    const Request &request = needs.asked();
    const auto has_enough = [&] {
      return sfpga::place(*layout, held, request.type, request.count, Placement::first_fit)
          .has_value();
    };
    const bool had_enough = out.empty() || has_enough();
    append(held, out);
    Bits closed = bits_that_refused(job_, node.name, *layout);
    const bool was_refused = !closed.empty();
    append(closed, held);
    std::optional<Bits> bits = pick(*layout, node.name, offset, closed, needs);
    if (!bits && was_refused) {
      if (may_be_requeued(job_) && keep_away(site_, service_, job_, needs)) {
        allocation_.is_put_back = allocation_.met_fault = true;
        return fail("the only free units of {} are those that have refused its design", node.name);
      }
      bits = pick(*layout, node.name, offset, held, needs);
    }
    if (bits) return Choice{offset, *books, layout, std::move(*bits)};
    if (!has_enough()) {
      // Slurm chose the node just before it heard of that.
      if (had_enough && !out.empty()) {
        allocation_.is_put_back = allocation_.met_fault = may_be_requeued(job_);
        return fail("{} has units out of service: {}", node.name, service_.describe(node.name));
      }
      return fail("Slurm started the job on {}, which has fewer than {} free units of type {}",
                  node.name, request.count, request.type);
    }
    allocation_.is_put_back =
        may_be_requeued(job_) && needs.suits(*layout, request.type) != Suits::never;
    return fail("no free unit of {} will do: {}", node.name, needs.misfit(*layout, held));
  }

  std::optional<Bits> pick(const Layout &layout, const std::string &node, std::size_t offset,
                           const Bits &held, Needs &needs) {
    const Preference preference(
        site_.parameters.placement,
        history_.merits(layout, job_, node, offset,
                        allocation_.always_loads ? Designs{} : allocation_.designs));
    const auto holds_design = [&](std::size_t bit) { return preference.of(bit).holds_design; };
    const bool has_met_fault = faults_met_by(job_) > 0;
    Bits avoided = service_.cleaning_of(node);
    // What has made one region fail it may well be wrong with the whole board.
    if (has_met_fault) append(avoided, service_.out_of(node));
    // Only a requeue can end the wait for a cleaning, and a job waits in vain only once.
    const bool may_wait =
        preference.placement == Placement::delay && !has_met_fault && may_be_requeued(job_);
    if (may_wait) std::erase_if(avoided, holds_design);
    std::optional<Bits> bits = needs.place(layout, held, preference, avoided);
    const auto has_stand_in = [&](std::size_t bit) {
      Bits without = held;
      without.push_back(bit);
      return holds_design(bit) && needs.place(layout, without, Placement::first_fit);
    };
    if (may_wait && bits && std::ranges::any_of(*bits, has_stand_in))
      allocation_.cleaning_wait_s[node] = site_.parameters.delay_s;
    return bits;
  }

  // Empty if its units have no ports.
  Result<Network> network_of(const std::vector<Choice> &choices, const std::string &spec) const {
    Network network{{}, spec, allocation_.is_component, 0};
    const std::vector<node_record_t *> nodes = books_.nodes();
    for (const Choice &choice : choices) {
      network.members.push_back(member_of(nodes[choice.offset]->name, *choice.layout,
                                          choice.layout->unit_names(choice.bits)));
    }
    if (network.ports().empty()) return Network{};
    for (const job_record_t *component : components_of(job_)) {
      const Network &other = allocation_of(*component)->network;
      const BridgeSettings &bridge = site_.config.fabric.bridge;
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

  void charge(Choice &choice, const std::string &node) {
    Bits held = choice.node.held();
    append(held, choice.bits);
    choice.node.hold(held, service_.out_of(node));
    books_.hold(choice.offset, choice.node.bit_count(), choice.bits);
    allocation_.units[node] = choice.layout->unit_names(choice.bits);
    allocation_.layouts[node] = choice.layout->fingerprint();
  }

  // The job may have waited for a narrower type, of which its script knows nothing.
  void restore_asked_type() {
    const std::string asked = asked_type(job_, allocation_.type);
    if (asked == allocation_.type) return;
    for (const auto &[node, units] : allocation_.units) {
      for (const std::string &unit : units) {
        if (!site_.config.layout_of(node)->has_type(unit, asked)) return;
      }
    }
    allocation_.type = asked;
    books_.run_as(asked);
  }

  const Site &site_;
  const Service &service_;
  const History &history_;
  job_record_t &job_;
  JobBooks &books_;
  Allocation &allocation_;
};

// If no node has to wait for another job's load.
unsigned time_to_prepare_s(const Site &site, const Allocation &allocation) {
  unsigned longest = 10;
  for (const auto &[node, units] : allocation.units) {
    const Layout &layout = *site.config.layout_of(node);
    unsigned seconds = allocation.network.members.empty() ? 0 : 2 * site.config.fabric.timeout_s;
    for (const std::string &name : units) {
      const Model &model = layout.boards()[layout.find_unit(name)->board].model;
      seconds += model.clean_timeout_s + model.load_timeout_s;
    }
    longest = std::max(longest, seconds);
  }
  return longest;
}

}  // namespace

void undo_slurms_pick(const Config &config, const Service &service, JobBooks &job) {
  const std::vector<node_record_t *> nodes = job.nodes();
  for (std::size_t offset = 0; offset < nodes.size(); ++offset) {
    auto node = NodeBooks::of(*nodes[offset]);
    if (!node || config.is_plain(nodes[offset]->name)) continue;
    const Bits picked = job.held(offset);
    Bits held = node->held();
    std::erase_if(held, [&picked](std::size_t bit) { return contains(picked, bit); });
    node->hold(held, service.out_of(nodes[offset]->name));
    job.hold(offset, node->bit_count(), {});
  }
}

void place_job(const Site &site, const Service &service, const History &history, job_record_t &job,
               JobBooks &books, Allocation &allocation) {
  allocation.is_component = job.het_job_id != 0;
  if (allocation.error.empty()) {
    const Status placed = Placer(site, service, history, job, books, allocation).place();
    if (!placed) allocation.error = placed.error().message;
  }
  if (is_sallocs(job)) allocation.client_wait_s = time_to_prepare_s(site, allocation);
  books.hide_type(site.config);
  books.refresh_details();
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

Result<const Layout *> agreed_layout(const Site &site, const node_record_t &node,
                                     const NodeBooks &books) {
  const Layout *layout = site.config.layout_of(node.name);
  if (layout == nullptr) {
    return fail(
        "slurm.conf gives {} FPGAs, and fpga.yaml does not list it, in nodes or plain_nodes",
        node.name);
  }
  if (!books.matches(*layout)) {
    return fail("slurm.conf and fpga.yaml differ on {}; set Gres={}", node.name, layout->gres());
  }
  return layout;
}

}  // namespace sfpga::slurm
