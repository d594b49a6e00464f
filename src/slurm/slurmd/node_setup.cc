// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmd/node_setup.h"

#include "model/json.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Unit, name, board, part)

namespace slurm {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(NodeSetup, unit_of_bit, inventory, agent_dir,
                                                prepare_timeout_s, hides_devices, is_plain,
                                                pool_agent_dir, slot_devices)

constexpr unsigned node_setup_version = 1;

NodeSetup &node_setup() {
  static auto *const setup = new NodeSetup;  // It outlives the daemon's threads.
  return *setup;
}

std::string encode_node_setup(const NodeSetup &setup) {
  return encode_document(node_setup_version, setup);
}

Result<NodeSetup> decode_node_setup(std::string_view text) {
  return decode_document<NodeSetup>("slurmd's list of FPGAs", node_setup_version, text);
}

}  // namespace slurm
}  // namespace sfpga
