// SPDX-License-Identifier: GPL-2.0-or-later
// The `pools` section of fpga.yaml.
#pragma once

#include <functional>

#include "config/read_models.h"
#include "model/pool.h"

namespace sfpga {

using NodeListReader = std::function<Result<Strings>(const YamlNode &)>;

Result<Pools> read_pools(const YamlNode &node, const Models &models,
                         const NodeListReader &read_nodes);

}  // namespace sfpga
