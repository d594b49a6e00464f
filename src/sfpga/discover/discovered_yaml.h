// SPDX-License-Identifier: GPL-2.0-or-later
// Writes an fpga.yaml for the boards that were found. One that cannot be used is a comment.
#pragma once

#include "backend/discovery.h"
#include "sfpga/discover/takeover.h"

namespace sfpga::cli {

std::string discovered_yaml(const std::string &node, const FoundBoards &boards,
                            const Takeover &takeover);

// One line, whatever `text` holds.
std::string yaml_comment(std::string_view text, std::string_view indent = "");

}  // namespace sfpga::cli
