// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/job/local_agent.h"

#include <unistd.h>

#include <cstdlib>

#include "protocol/client.h"
#include "slurm/api/site_files.h"

namespace sfpga::cli {

Result<LocalNode> local_node(const Options &options) {
  LocalNode node{TRY(slurm::load_config(options.config_file)), options.node_name()};
  if (node.config.layout_of(node.name) == nullptr) {
    if (!options.node.empty()) return no_boards_on(node.config, node.name);
    return fail("this runs on {}, for which fpga.yaml lists no boards", quote(node.name));
  }
  return node;
}

Result<LocalNode> node_of_job(const Options &options) {
  LocalNode node{TRY(slurm::load_config(options.config_file)), options.node_name()};
  if (node.config.layout_of(node.name) != nullptr) return node;
  for (const Path &dir : list_folder(node.config.run_dir)) {
    LocalNode other{node.config, dir.filename()};
    if (node.config.layout_of(other.name) != nullptr &&
        call_agent(dir, AgentRequest::describe(), {}))
      return other;
  }
  return fail(
      "run it in a job, on one of its nodes: this runs on {}, for which fpga.yaml lists no boards",
      quote(node.name));
}

std::optional<std::string> variable(const char *name) {
  const char *value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::vector<PreparedUnit> own_units(std::vector<PreparedUnit> units) {
  const auto is_closed = [](const std::string &path) {
    return access(path.c_str(), R_OK) != 0 && (errno == EPERM || errno == ENOENT);
  };
  return filtered(std::move(units), [&is_closed](const PreparedUnit &unit) {
    return unit.devices.empty() || !std::ranges::all_of(unit.devices, is_closed) ||
           !std::ranges::all_of(unit.extra_devices, is_closed);
  });
}

Result<AgentReply> ask_local_agent(const LocalNode &node, const AgentRequest &request) {
  TRY(encode_designs(request.designs));  // This only checks the limits of the encoding.
  std::vector<FileDescriptor> files;
  for (const std::string &path : user_files(request.designs))
    files.push_back(TRY(open_regular_file(path)));
  // The longest request is a hardware check, which loads once and cleans up to three times.
  const std::chrono::seconds longest(3 * longest_wait_s(node.config, node.layout()));
  // An action is not asked for twice, since it may not be safe to repeat.
  const bool is_repeated = request.action != action::exercise && request.action != action::run;
  const Timeouts timeouts{std::chrono::seconds(is_repeated ? 30 : 0), longest, {}};
  return call_agent(agent_dir(node.config, node.name), request, timeouts,
                    transformed(files, &FileDescriptor::get));
}

}  // namespace sfpga::cli
