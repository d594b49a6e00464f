// SPDX-License-Identifier: GPL-2.0-or-later
// Calls sfpgad.
#pragma once

#include <chrono>
#include <stop_token>
#include <vector>

#include "protocol/request.h"

namespace sfpga {

struct Timeouts {
  // How long an agent that is not there, or that died under the request, has to come back.
  std::chrono::seconds for_agent{0};
  std::chrono::seconds for_reply{10};
  std::stop_token stop;  // Ends both.
};

// False if it was stopped.
bool pause_for(std::chrono::milliseconds time, const std::stop_token &stop);

// Every request but `run` can be repeated safely. A reply that holds an error is returned as a
// failure.
Result<AgentReply> call_agent(const Path &agent_dir, const AgentRequest &request,
                              const Timeouts &timeouts, const std::vector<int> &files = {});

// The published inventory, or else `known`. If a driver has renumbered a node since, the agent is
// first asked to look again.
Inventory newest_inventory(const Path &agent_dir, const Inventory &known);

}  // namespace sfpga
