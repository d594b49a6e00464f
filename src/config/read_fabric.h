// SPDX-License-Identifier: GPL-2.0-or-later
// The `fabric` key of fpga.yaml.
#pragma once

#include "model/fabric_settings.h"
#include "util/yaml.h"

namespace sfpga {

Result<FabricSettings> read_fabric(const YamlNode &node);

}  // namespace sfpga
