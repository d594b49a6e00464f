// SPDX-License-Identifier: GPL-2.0-or-later
// Calls sfpgad.
#pragma once

#include <chrono>
#include <vector>

#include "agent/protocol.h"

namespace sfpga {

struct Patience {
  // How long an agent that is not there, or that died under the request, has to come back.
  std::chrono::seconds for_agent{0};
  std::chrono::seconds for_reply{10};
};

// Every request can be repeated safely. A reply that holds an error is returned as a failure.
Result<AgentReply> call_agent(const Path &agent_dir, const AgentRequest &request, Patience patience,
                              const std::vector<int> &files = {});

}  // namespace sfpga
