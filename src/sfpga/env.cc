// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga env: a job's variables for a process that Slurm did not start, and for a container.
#include <cstdlib>

#include "agent/variables.h"
#include "sfpga/local_agent.h"
#include "sfpga/output.h"

namespace sfpga::cli {
namespace {

// mpirun starts all ranks of a node from one task of Slurm's, so its own count comes first.
std::size_t local_rank() {
  for (const char *name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                           "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID", "SLURM_LOCALID"}) {
    if (const auto rank = parse_unsigned(variable(name).value_or(""))) return *rank;
  }
  return 0;
}

// Inside a step, only its own. Its variables count if they are of this very job.
std::vector<PreparedUnit> own_units(const AgentReply &reply) {
  std::vector<PreparedUnit> units = reply.units;
  const auto of_step = variable("SLURM_FPGA_UNITS");
  if (of_step && variable("SLURM_FPGA_CHANNEL") == std::to_string(reply.channel)) {
    std::erase_if(units, [&of_step](const PreparedUnit &unit) {
      return !contains(split(*of_step), unit.name);
    });
  }
  return units;
}

Strings binds_for(const std::vector<PreparedUnit> &units) {
  Strings binds;
  const auto add = [&binds](const std::string &bind) {
    if (!contains(binds, bind)) binds.push_back(bind);
  };
  for (const PreparedUnit &unit : units) {
    for (const std::string &path : unit.devices) add(path);
    for (const std::string &path : unit.extra_devices) add(path);
    for (const std::string &path : unit.bitstreams) add(fmt::format("{0}:{0}:ro", path));
  }
  return binds;
}

void print_export(const std::string &name, const std::string &value) {
  fmt::print("export {}='{}'\n", name, join(split(value, "'"), "'\\''"));
}

// After those that the user has already, each once.
void print_binds(const Strings &ours) {
  Strings binds = split(variable("APPTAINER_BIND").value_or(""));
  for (const std::string &bind : ours) {
    if (!contains(binds, bind)) binds.push_back(bind);
  }
  if (!binds.empty()) print_export("APPTAINER_BIND", join(binds));
}

}  // namespace

Result<int> env(const Options &options, bool for_apptainer) {
  const LocalNode node = TRY(node_of_job(options));
  const AgentReply reply = TRY(ask_local_agent(node, action::describe, {}, {}));
  const std::vector<PreparedUnit> units = own_units(reply);
  const Variables variables = variables_for(units, reply.channel, local_rank());
  if (options.json) {
    print_json({{"variables", variables}, {"binds", binds_for(units)}});
    return 0;
  }
  const std::string prefix = for_apptainer ? "APPTAINERENV_" : "";
  for (const std::string &name : variable_names()) {
    if (variables.contains(name)) {
      print_export(prefix + name, variables.at(name));
    } else {
      fmt::print("unset {}{}\n", prefix, name);
    }
  }
  if (for_apptainer) print_binds(binds_for(units));
  return 0;
}

}  // namespace sfpga::cli
