// SPDX-License-Identifier: GPL-2.0-or-later
// The socket of sfpgad. server.cc takes the connections, and handlers.cc serves their requests.
#pragma once

#include <optional>

#include "sfpgad/job/node_agent.h"
#include "sfpgad/pool/pool_agent.h"
#include "util/file.h"

namespace sfpga {

// A node has boards of its own, reaches a pool, or both.
struct Agents {
  std::optional<NodeAgent> boards;
  std::optional<PoolAgent> pools;
};

// Fails for a caller who may ask for nothing at all. Nothing is read from such a caller.
Status admit(const Caller &caller, Agents &agents);

// Serves a request by its row in the table of handlers, if the caller may ask for it.
Result<AgentReply> handle(Call call, Agents &agents);

// Fails if another agent serves this folder. The lock lasts as long as the descriptor.
Result<FileDescriptor> lock_agent_dir(const Path &dir);
Result<FileDescriptor> listen_at(const Path &socket_path);

// Gives each connection a thread of its own, so that one slow load holds up no other board.
[[noreturn]] void serve_forever(int listener, Agents &agents);

}  // namespace sfpga
