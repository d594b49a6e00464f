// SPDX-License-Identifier: GPL-2.0-or-later
// The socket on which sfpgad takes requests.
#pragma once

#include "sfpgad/handlers.h"
#include "util/file.h"

namespace sfpga {

// Fails if another agent serves this folder. The lock lasts as long as the descriptor.
Result<FileDescriptor> lock_agent_dir(const Path &dir);
Result<FileDescriptor> listen_at(const Path &socket_path);

// Gives each connection a thread of its own, so that one slow load holds up no other board.
[[noreturn]] void serve_forever(int listener, Agents &agents);

}  // namespace sfpga
