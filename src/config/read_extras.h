// SPDX-License-Identifier: GPL-2.0-or-later
// The keys of fpga.yaml for what a board's owner gets beside the board: cables and actions.
#pragma once

#include "config/config.h"
#include "config/read_models.h"
#include "util/yaml.h"

namespace sfpga {

// Adds the `extra_devices` of the last of `boards`, which are those of `nodes`.
Status read_extra_devices(const YamlNode &node, const Strings &nodes, std::vector<Board> &boards);

Result<SiteActions> read_actions(const YamlNode &node, const Models &models);

// A program's path, or a list of that and its arguments, in which only `fields` may stand in
// braces.
Result<Strings> read_program(const YamlNode &node, const Strings &fields);
// The texts under `settings`, which a site's program is given.
Result<Fields> read_program_settings(const YamlMap &map);
// Fails if `text`, which is that of `node`, has a {field} that is not among these.
Status check_fields(const YamlNode &node, const std::string &text, const Strings &fields);

}  // namespace sfpga
