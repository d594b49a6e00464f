// SPDX-License-Identifier: GPL-2.0-or-later
// Requests to the sfpgad of this node.
#pragma once

#include "agent/protocol.h"
#include "sfpga/commands.h"

namespace sfpga::cli {

struct LocalNode {
  Config config;
  std::string name;

  const Layout &layout() const { return *config.layout_of(name); }
};

// Fails unless fpga.yaml gives it boards.
Result<LocalNode> local_node(const Options &options);

// Opens the designs' files with our own rights, sends them along, and waits for the hardware.
Result<AgentReply> ask_local_agent(const LocalNode &node, const std::string &action,
                                   const Strings &units, const Designs &designs);

}  // namespace sfpga::cli
