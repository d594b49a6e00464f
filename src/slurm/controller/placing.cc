// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/placing.h"

#include "slurm/client/options.h"

#include "core/placement.h"
#include "slurm/controller/node_books.h"

namespace sfpga::slurm {
namespace {

struct Choice {
  NodeBooks node;
  const Layout *layout;
  Bits bits;
};

Result<Choice> choose_on_node(const Site &site, const node_record_t &node, const Request &request,
                              DesignFit &fit) {
  auto books = NodeBooks::of(node);
  if (!books) return fail("slurm.conf gives {} no FPGAs", node.name);
  const Layout *layout = TRY(agreed_layout(site, node, *books));
  // Slurm can rebuild an idle node's records when it registers.
  books->take_over(*layout);
  const Bits held = books->held();
  books->hold(held);
  const Placement placement = site.parameters.placement;
  auto bits = place_designs(*layout, held, request.type, request.count, placement, fit);
  // The node then refuses the design with its reason, before it touches the hardware.
  if (!bits) bits = place(*layout, held, request.type, request.count, placement);
  if (!bits) {
    return fail("Slurm started the job on {}, which has fewer than {} free units of type {}",
                node.name, request.count, request.type);
  }
  return Choice{*books, layout, std::move(*bits)};
}

Status choose_and_charge(const Site &site, job_record_t &job, JobBooks &books,
                         Allocation &allocation) {
  if (!site.problem.empty()) return fail("{}", site.problem);
  const Request request = TRY(books.request());
  allocation.type = request.type;
  allocation.designs = TRY(designs_in(job.spank_job_env, job.spank_job_env_size));
  TRY(check_designs(site.config, request, allocation.designs));

  const std::vector<node_record_t *> nodes = books.nodes();
  std::vector<Choice> choices;
  choices.reserve(nodes.size());
  DesignFit fit(allocation.designs);
  for (const node_record_t *node : nodes)
    choices.push_back(TRY(choose_on_node(site, *node, request, fit)));

  for (std::size_t offset = 0; offset < nodes.size(); ++offset) {
    Choice &choice = choices[offset];
    Bits held = choice.node.held();
    held.insert(held.end(), choice.bits.begin(), choice.bits.end());
    choice.node.hold(held);
    books.hold(offset, choice.node.bit_count(), choice.bits);
    allocation.units[nodes[offset]->name] = choice.layout->unit_names(choice.bits);
    allocation.layouts[nodes[offset]->name] = choice.layout->fingerprint();
  }
  return {};
}

// If no node has to wait for another job's load.
unsigned time_to_prepare_s(const Site &site, const Allocation &allocation) {
  unsigned longest = 10;
  for (const auto &[node, units] : allocation.units) {
    const Layout &layout = *site.config.layout_of(node);
    unsigned seconds = 0;
    for (const std::string &name : units) {
      const Model &model = layout.boards()[layout.find_unit(name)->board].model;
      seconds += model.clean_timeout_s + model.load_timeout_s;
    }
    longest = std::max(longest, seconds);
  }
  return longest;
}

}  // namespace

void undo_slurms_pick(JobBooks &job) {
  const std::vector<node_record_t *> nodes = job.nodes();
  for (std::size_t offset = 0; offset < nodes.size(); ++offset) {
    auto node = NodeBooks::of(*nodes[offset]);
    if (!node) continue;
    const Bits picked = job.held(offset);
    Bits held = node->held();
    std::erase_if(held, [&picked](std::size_t bit) { return contains(picked, bit); });
    node->hold(held);
    job.hold(offset, node->bit_count(), {});
  }
}

void place_job(const Site &site, job_record_t &job, JobBooks &books, Allocation &allocation) {
  allocation.is_component = job.het_job_id != 0;
  if (allocation.error.empty()) {
    const Status placed = choose_and_charge(site, job, books, allocation);
    if (!placed) allocation.error = placed.error().message;
  }
  if (job.batch_flag == 0 &&
      spank_variable(job.spank_job_env, job.spank_job_env_size, allocator_variable)) {
    allocation.client_wait_s = time_to_prepare_s(site, allocation);
  }
  books.hide_type();
  books.refresh_details();
}

Result<const Layout *> agreed_layout(const Site &site, const node_record_t &node,
                                     const NodeBooks &books) {
  const Layout *layout = site.config.layout_of(node.name);
  if (layout == nullptr) {
    return fail("slurm.conf gives {} FPGAs, and fpga.yaml does not list it", node.name);
  }
  if (!books.matches(*layout)) {
    return fail("slurm.conf and fpga.yaml differ on {}; set Gres={}", node.name, layout->gres());
  }
  return layout;
}

}  // namespace sfpga::slurm
