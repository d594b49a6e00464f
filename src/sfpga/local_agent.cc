// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/local_agent.h"

#include "agent/client.h"
#include "bitstream/digest.h"
#include "slurm/api/site_files.h"

namespace sfpga::cli {

Result<LocalNode> local_node(const Options &options) {
  LocalNode node{TRY(slurm::load_config(options.config_file)),
                 options.node.empty() ? slurm::local_node_name() : options.node};
  if (node.config.layout_of(node.name) == nullptr) {
    return fail("this runs on {}, for which fpga.yaml lists no boards", quote(node.name));
  }
  return node;
}

Result<AgentReply> ask_local_agent(const LocalNode &node, const std::string &action,
                                   const Strings &units, const Designs &designs) {
  TRY(encode_designs(designs));  // For its limits.
  std::vector<FileDescriptor> files;
  std::vector<int> numbers;
  for (const std::string &path : user_files(designs)) {
    numbers.push_back(files.emplace_back(TRY(open_regular_file(path))).get());
  }
  // A check loads once and cleans up to three times.
  const Patience patience{std::chrono::seconds(action == action::exercise ? 0 : 30),
                          std::chrono::seconds(3 * longest_wait_s(node.layout())),
                          {}};
  return call_agent(agent_dir(node.config, node.name), {action, {}, 0, units, designs}, patience,
                    numbers);
}

}  // namespace sfpga::cli
