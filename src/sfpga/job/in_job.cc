// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga load, reset and action. sfpgad learns from the kernel whose job is asking.
#include "bitstream/resolve.h"
#include "sfpga/job/local_agent.h"
#include "util/nearest.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

// An empty list means all the job's units on this node.
Result<Strings> chosen_units(const LocalNode &node, const UnitChoice &choice) {
  for (const std::string &unit : choice.units) TRY(unit_of(node.config, node.name, unit));
  if (choice.all || !choice.units.empty()) return choice.units;
  Strings open;
  for (const PreparedUnit &unit :
       own_units(TRY(ask_local_agent(node, AgentRequest::describe())).units)) {
    if (!unit.devices.empty()) open.push_back(unit.name);
  }
  if (!open.empty()) return open;
  // For units that have no devices, or have lost them, there is only the variable. It can name no
  // more than the command line could.
  const auto of_step = variable("SLURM_FPGA_UNITS");
  if (of_step == "") return fail("this step has no units; name some of the job's");
  return split(of_step.value_or(""));
}

// SLURM_FPGA_DEVICES cannot follow a reset that renames a device.
void warn_of_new_devices(const PreparedUnit &unit) {
  const auto devices = variable("SLURM_FPGA_DEVICES");
  if (!devices || !contains(split(variable("SLURM_FPGA_UNITS").value_or("")), unit.name)) return;
  const auto is_known = [&](const std::string &path) { return contains(split(*devices), path); };
  if (std::ranges::all_of(unit.devices, is_known)) return;
  warn(fmt::format("{} now has {}, which only new steps have in SLURM_FPGA_DEVICES", unit.name,
                   join(unit.devices)));
}

std::string doing(const std::string &action, const std::string &designs) {
  return action == action::load ? "loading " + designs : "resetting";
}

Result<Json> change_here(const Options &options, const std::string &action,
                         const std::string &designs, const UnitChoice &choice) {
  const LocalNode node = TRY(node_of_job(options));
  const Strings chosen = TRY(chosen_units(node, choice));
  const AgentReply reply = TRY(with_progress(doing(action, designs), [&]() -> Result<AgentReply> {
    return ask_local_agent(
        node, action == action::load
                  ? AgentRequest::load(chosen, TRY(resolve_designs(designs, node.config)))
                  : AgentRequest::reset(chosen));
  }));
  Json units = Json::array();
  for (const PreparedUnit &unit : reply.units) {
    warn_of_new_devices(unit);
    units.push_back({{"node", node.name},
                     {"unit", unit.name},
                     {"design", text_or_null(unit.design)},
                     {"bitstreams", unit.bitstreams},
                     {"devices", unit.devices}});
  }
  return units;
}

Result<int> change(const Options &options, const std::string &action, const std::string &designs,
                   const UnitChoice &choice) {
  Strings arguments{action, "--all", "--json", "--config", options.config_file};
  if (action == action::load) append(arguments, {"--", designs});
  const Json units = TRY(choice.all_nodes ? run_on_all_nodes(doing(action, designs), arguments)
                                          : change_here(options, action, designs, choice));
  if (options.json) {
    print_json({{"units", units}});
    return 0;
  }
  for (const Json &unit : units) {
    fmt::print("{} {} {} {}\n", unit["node"].get<std::string>(), unit["unit"].get<std::string>(),
               action == action::load ? "holds" : "was reset, and holds",
               unit["design"].is_null() ? "no known design" : unit["design"].get<std::string>());
  }
  return 0;
}

// This only helps with typing mistakes. sfpgad decides what may run.
Status check_action_spelling(const SiteActions &actions, const Strings &words) {
  const auto found = actions.find(words[0]);
  if (found == actions.end()) {
    return fail("the site has no such action as {}{}; 'sfpga action' lists them", quote(words[0]),
                did_you_mean(words[0], keys_of(actions)));
  }
  const Strings &known = found->second.arguments;
  if (known.empty() || words.size() != 2 || contains(known, words[1])) return {};
  return fail("{} takes one of {}, not {}{}", found->first, join(known, ", "), quote(words[1]),
              did_you_mean(words[1], known));
}

Result<int> list_actions(const Options &options) {
  Json actions = Json::array();
  std::vector<Strings> table{{"ACTION", "ARGUMENTS", "MODELS", "DESCRIPTION"}};
  for (const auto &[name, action] : TRY(slurm::load_config(options.config_file)).actions) {
    actions.push_back({{"name", name},
                       {"arguments", action.arguments},
                       {"models", action.models},
                       {"description", text_or_null(action.description)}});
    table.push_back({name, join(action.arguments),
                     action.models.empty() ? "all" : join(action.models), action.description});
  }
  options.json ? print_json({{"actions", actions}}) : print_table(table);
  return 0;
}

}  // namespace

Result<int> load(const Options &options, const std::string &designs, const UnitChoice &choice) {
  return change(options, action::load, designs, choice);
}

Result<int> reset(const Options &options, const UnitChoice &choice) {
  return change(options, action::reset, "", choice);
}

Result<int> run_action(const Options &options, const Strings &words, const UnitChoice &choice) {
  if (words.empty()) return list_actions(options);
  const LocalNode node = TRY(node_of_job(options));
  TRY(check_action_spelling(node.config.actions, words));
  const Strings chosen = TRY(chosen_units(node, choice));
  const AgentReply reply = TRY(with_progress("running " + join(words, " "), [&] {
    return ask_local_agent(node, AgentRequest::run(chosen, words));
  }));
  for (const PreparedUnit &unit : reply.units) warn_of_new_devices(unit);
  const Strings units = transformed(reply.units, &PreparedUnit::name);
  options.json ? print_json({{"units", units}, {"output", reply.output}})
               : fmt::print("{}", reply.output);
  return 0;
}

}  // namespace sfpga::cli
