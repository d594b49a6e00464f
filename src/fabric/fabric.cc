// SPDX-License-Identifier: GPL-2.0-or-later
#include "fabric/fabric.h"

namespace sfpga {

std::unique_ptr<Fabric> make_port_fabric(const FabricSettings &settings, const std::string &node) {
  return settings.command.program.empty() ? make_bridge_fabric(settings.bridge, node)
                                          : make_command_fabric(settings.command, node);
}

}  // namespace sfpga
