// SPDX-License-Identifier: GPL-2.0-or-later
// Gives the boards that were found the names and the order that scripts know from gres.conf.
#pragma once

#include <string>
#include <vector>

#include "backend/discovery.h"
#include "sfpga/discover/gres_conf.h"

namespace sfpga::cli {

struct Takeover {
  std::string default_type;  // Empty to leave it out.
  Strings plain_nodes;       // Host lists.
  Strings notes;             // What the site must look into.
};

// Leaves in `boards` those that gres.conf gives to `node`, and those that cannot be used.
Result<Takeover> take_over(const std::vector<GresLine> &lines, const std::string &node,
                           FoundBoards &boards);

}  // namespace sfpga::cli
