// SPDX-License-Identifier: GPL-2.0-or-later
// The interface of every fabric. A fabric may block, and keeps nothing between calls. Each call can
// be repeated, also after one that broke off half way.
#pragma once

#include <memory>
#include <set>

#include "records/allocation.h"

namespace sfpga {

// One node's share of the fabric.
class Fabric {
 public:
  virtual ~Fabric() = default;

  virtual Status connect(const Attachment &attachment) = 0;
  virtual Status disconnect(const Attachment &attachment) = 0;
  // Frees what disconnect() has put out of use. No epilog waits for this.
  virtual Status tidy() { return {}; }
  // Fails if it can tell that some port of this node could not be connected. It changes nothing.
  virtual Status check(const Attachment & /*attachment*/) { return {}; }
  // Removes what it can find of all channels but these. It runs when a daemon starts.
  virtual Status sweep(const std::set<Channel> &in_use) = 0;
};

// This fabric's calls leave the process in another network namespace, until it is destroyed.
std::unique_ptr<Fabric> make_bridge_fabric(const BridgeSettings &settings, const std::string &node);

std::unique_ptr<Fabric> make_command_fabric(const SwitchProgram &program, const std::string &node);

// Makes the fabric that connects ports, which `settings` must have. Use it in a child of sfpgad.
inline std::unique_ptr<Fabric> make_port_fabric(const FabricSettings &settings,
                                                const std::string &node) {
  return settings.command.program.empty() ? make_bridge_fabric(settings.bridge, node)
                                          : make_command_fabric(settings.command, node);
}

}  // namespace sfpga
