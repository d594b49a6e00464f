// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/node_setup.h"

#include "model/json.h"
#include "protocol/client.h"
#include "slurm/hooks/bare_step.h"

#include "slurm/compat/internals.h"

namespace sfpga {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Unit, name, board, part)
}  // namespace sfpga

namespace sfpga::slurm {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(NodeSetup, unit_of_bit, inventory, agent_dir,
                                                prepare_timeout_s, hides_devices, is_plain,
                                                pool_agent_dir, slot_devices)

constexpr unsigned node_setup_version = 1;

NodeSetup &node_setup() {
  static auto *const setup = new NodeSetup;  // It outlives the daemon's threads.
  return *setup;
}

Path spool_dir() { return Path(text_of(conf->spooldir)) / spool_folder; }

list_t *&plain_devices() {
  static list_t *devices = nullptr;
  return devices;
}

std::string encode_node_setup() { return encode_document(node_setup_version, node_setup()); }

Status take_node_setup(std::string_view text, Buffer *rest) {
  NodeSetup &setup = node_setup();
  setup = TRY(decode_document<NodeSetup>("slurmd's list of FPGAs", node_setup_version, text));
  if (setup.is_plain) gres_recv_stepd(reinterpret_cast<buf_t *>(rest), &plain_devices());
  if (setup.inventory.empty()) return {};
  // Device numbers can change while slurmd runs.
  setup.inventory = newest_inventory(setup.agent_dir, setup.inventory);
  return {};
}

}  // namespace sfpga::slurm
