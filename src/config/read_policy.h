// SPDX-License-Identifier: GPL-2.0-or-later
// The keys of fpga.yaml that are about users and partitions, and not about hardware.
#pragma once

#include "config/config.h"
#include "util/yaml.h"

namespace sfpga {

// `map` is the top level. `config` has its nodes and its default type already.
Status read_policy(const YamlMap &map, Config &config);

// Fails unless a job could ask for it.
Status check_type_exists(const YamlNode &node, const std::string &type, const Config &config);

}  // namespace sfpga
