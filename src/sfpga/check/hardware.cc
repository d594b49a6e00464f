// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga check --hardware: a load, read-back, reset and clean cycle on one unit that gets no jobs.
#include <unistd.h>

#include "bitstream/resolve.h"
#include "model/fit.h"
#include "sfpga/job/local_agent.h"
#include "sfpga/output.h"
#include "slurm/api/cluster.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

// The ledger keeps the check and a job apart in any case, but the job would then fail.
Status check_is_drained(const std::string &node, const std::string &unit) {
  auto nodes = TRY(within("give --offline if Slurm is not running", slurm::load_nodes()));
  // A fault is not enough: the check's own cleaning can end it.
  if (!nodes[node].takes_jobs || find_outage(nodes[node].extra.drains, unit) != nullptr) return {};
  return fail("{0} {1} takes jobs; first: sfpga drain {0} {1} --reason check", node, unit);
}

Result<Designs> choose_design(const LocalNode &node, const Unit &unit, const std::string &named) {
  if (!named.empty()) return resolve_designs(named, node.config);
  const Model &model = node.layout().model_of(unit);
  if (Designs approved = designs_to_try(node.config, model, unit.part, 1); !approved.empty())
    return approved;
  Strings candidates;
  if (model.scrubs_by_design()) candidates.push_back(model.scrub);
  if (!model.blank.empty()) candidates.push_back(model.blank);
  for (const std::string &candidate : candidates) {
    auto designs = resolve_designs(candidate, node.config);
    if (designs && !designs->at(0).images.empty() && plan_loads(designs->at(0), model, unit.part)) {
      return designs;
    }
  }
  return fail("no design in the catalogue fits {}; name one with --design", unit.name);
}

}  // namespace

Result<int> check_hardware(const Options &options, const std::string &unit_name,
                           const std::string &design, bool offline) {
  if (geteuid() != 0) return fail("only root can check the hardware");
  const LocalNode node = TRY(local_node(options));
  const Unit *unit = TRY(unit_of(node.config, node.name, unit_name));
  if (!offline) TRY(check_is_drained(node.name, unit_name));
  const Designs designs = TRY(choose_design(node, *unit, design));
  const AgentReply reply = TRY(with_progress("loading, resetting and cleaning " + unit_name, [&] {
    return ask_local_agent(node, AgentRequest::exercise(unit_name, designs));
  }));

  bool ok = true;
  Json steps = Json::array();
  std::vector<Strings> table{{"STEP", "OUTCOME", "TIME", "DETAIL"}};
  for (const auto &[name, outcome, detail, ms] : reply.steps) {
    ok = ok && outcome != step_outcome::failed;
    steps.push_back(
        {{"step", name}, {"outcome", outcome}, {"ms", ms}, {"detail", text_or_null(detail)}});
    table.push_back({name, outcome, fmt::format("{} ms", ms), detail});
  }
  if (options.json) {
    print_json({{"ok", ok}, {"node", node.name}, {"unit", unit_name}, {"steps", steps}});
  } else {
    print_table(table);
  }
  return ok ? 0 : 1;
}

}  // namespace sfpga::cli
