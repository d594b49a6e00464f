// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga env: a job's variables for a process that Slurm did not start, and for a container.
#include "fabric/device/device.h"
#include "protocol/variables.h"
#include "sfpga/job/local_agent.h"
#include "sfpga/output.h"

namespace sfpga::cli {
namespace {

// mpirun starts all ranks of a node from one Slurm task, so its variables come before Slurm's.
std::size_t local_rank() {
  for (const char *name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                           "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID", "SLURM_LOCALID"}) {
    if (const auto rank = parse_unsigned(variable(name).value_or(""))) return *rank;
  }
  return 0;
}

void add_missing(Strings &binds, const Strings &more) {
  for (const std::string &bind : more) {
    if (!contains(binds, bind)) binds.push_back(bind);
  }
}

// Without --contain Apptainer brings all of /dev, and a device that is bound on top does not open.
Strings binds_for(const std::vector<PreparedUnit> &units, bool is_contained) {
  Strings binds;
  for (const PreparedUnit &unit : units) {
    if (is_contained) {
      add_missing(binds, unit.devices);
      add_missing(binds, unit.extra_devices);
    }
    for (const std::string &path : unit.bitstreams)
      add_missing(binds, {fmt::format("{0}:{0}:ro", path)});
  }
  return binds;
}

void print_export(const std::string &name, const std::string &value) {
  fmt::print("export {}='{}'\n", name, join(split(value, "'"), "'\\''"));
}

// Adds our binds to the user's own, each once, and drops those of our copies of earlier designs.
void print_binds(const Strings &ours, const Path &state_dir) {
  Strings binds = split(variable("APPTAINER_BIND").value_or(""));
  std::erase_if(binds, [&](const std::string &bind) {
    return bind.starts_with((state_dir / "").native()) && !contains(ours, bind);
  });
  add_missing(binds, ours);
  binds.empty() ? fmt::print("unset APPTAINER_BIND\n")
                : print_export("APPTAINER_BIND", join(binds));
}

}  // namespace

Result<int> env(const Options &options, const Container &container) {
  const LocalNode node = TRY(node_of_job(options));
  const AgentReply reply = TRY(ask_local_agent(node, AgentRequest::describe()));
  const std::vector<PreparedUnit> units = own_units(reply.units);
  Variables variables = variables_for(units, reply.channel, local_rank());
  add_links(reply.network, node.name, units, variables);
  Strings binds = binds_for(units, container.is_contained);
  if (const auto device = channel_device(node.config.fabric.device, reply.channel);
      device && path_exists(*device)) {
    variables[channel_device_variable] = *device;
    if (container.is_contained) binds.push_back(*device);
  }
  if (options.json) {
    print_json({{"variables", variables}, {"binds", binds}});
    return 0;
  }
  Strings names = variable_names();
  for (std::size_t index = 0;
       variables.contains(link_variable(index)) || variable(link_variable(index).c_str()); ++index)
    names.push_back(link_variable(index));
  const std::string prefix = container.is_apptainer ? "APPTAINERENV_" : "";
  for (const std::string &name : names) {
    if (variables.contains(name)) {
      print_export(prefix + name, variables.at(name));
    } else {
      fmt::print("unset {}{}\n", prefix, name);
    }
  }
  if (container.is_apptainer) print_binds(binds, node.config.state_dir);
  return 0;
}

}  // namespace sfpga::cli
