// SPDX-License-Identifier: GPL-2.0-or-later
// Says who may ask sfpgad for what, and hands each request to the part that serves it.
#pragma once

#include <optional>

#include "sfpgad/job/node_agent.h"
#include "sfpgad/pool/pool_agent.h"

namespace sfpga {

// A node has boards of its own, reaches a pool, or both.
struct Agents {
  std::optional<NodeAgent> boards;
  std::optional<PoolAgent> pools;
};

// Fails for a caller who may ask for nothing at all. Nothing is read from such a caller.
Status admit(const Caller &caller, Agents &agents);

Result<AgentReply> handle(Call call, Agents &agents);

}  // namespace sfpga
