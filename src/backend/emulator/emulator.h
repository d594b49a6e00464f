// SPDX-License-Identifier: GPL-2.0-or-later
// Drives the sandbox's emulated boards, which run no logic. doc/sandbox.md describes their files.
#pragma once

#include "backend/backend.h"

namespace sfpga {

std::unique_ptr<Backend> make_emulator(BoardContext context);

}  // namespace sfpga
