// SPDX-License-Identifier: GPL-2.0-or-later
// Calls sfpgad.
#pragma once

#include <chrono>
#include <stop_token>
#include <vector>

#include "protocol/request.h"
#include "util/clock.h"

namespace sfpga {

// This is enough for systemd to restart the agent.
inline constexpr std::chrono::seconds wait_for_agent(30);

struct Timeouts {
  // An agent that is not there, or that died under the request, has so long to come back.
  std::chrono::seconds for_agent{0};
  std::chrono::seconds for_reply{10};
  std::stop_token stop;  // A stop ends both waits.
};

// Sends the request again if the agent comes back, which is safe for all but `run`. A reply with an
// error is returned as a failure.
Result<AgentReply> call_agent(const Path &agent_dir, const AgentRequest &request,
                              const Timeouts &timeouts, const std::vector<int> &files = {});

// Gives the published inventory, or else `known`. If a driver has renumbered a device since, the
// agent is first asked to look again.
Inventory newest_inventory(const Path &agent_dir, const Inventory &known);

}  // namespace sfpga
