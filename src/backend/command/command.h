// SPDX-License-Identifier: GPL-2.0-or-later
// Boards that a site's own program drives. doc/site-commands.md is the contract.
#pragma once

#include "backend/discovery.h"

namespace sfpga {

std::unique_ptr<Backend> make_command(BoardContext context);
// The boards of this model that its program finds.
Result<FoundBoards> discover_command(const std::string &node, const Model &model);

}  // namespace sfpga
