// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of `sfpga discover`: it reads a site's gres.conf, gives the boards that were found the
// names and the order that they have there, and writes an fpga.yaml.
#pragma once

#include <string>

#include "backend/discovery.h"
#include "util/file.h"
#include "util/text.h"

namespace sfpga::cli {

struct Takeover {
  std::string default_type;  // If it is empty, fpga.yaml gets no default_type.
  Strings plain_nodes;       // Each is a host list.
  Strings notes;             // Each tells the site of something to look into.
};

// Reads gres.conf with the files that it includes. Leaves in `boards` those that it gives to
// `node`, and those that cannot be used.
Result<Takeover> take_over(const Path &gres_conf, const std::string &node, FoundBoards &boards);

// Leaves in `boards` the cables that are boards. Those that fpga.yaml has `listed` may be in use,
// so they are taken as it describes them. Gives what the site must look into.
Strings settle_cables(const std::string &node, const HostDirs &host,
                      const std::vector<Board> &listed, FoundBoards &boards);

std::string discovered_yaml(const std::string &node, const FoundBoards &boards,
                            const Takeover &takeover);

// Gives a comment of one line, whatever `text` contains.
std::string yaml_comment(std::string_view text, std::string_view indent = "");

}  // namespace sfpga::cli
