// SPDX-License-Identifier: GPL-2.0-or-later
// What differs between back ends in fpga.yaml: a model's own section, and a board's address.
#pragma once

#include "model/board.h"
#include "util/yaml.h"

namespace sfpga {

// `map` is the model's, and `model` has its back end and regions already.
Status read_backend_section(const YamlMap &map, Model &model);
Result<std::string> read_address(const YamlNode &node, const Model &model);

// The kernel's spelling, 0000:3b:00.1, also for lspci's, which leaves the domain out.
std::optional<std::string> pci_address(std::string_view written);

}  // namespace sfpga
