// SPDX-License-Identifier: GPL-2.0-or-later
// The `models` section of fpga.yaml.
#pragma once

#include <map>
#include <string>

#include "core/board.h"
#include "core/result.h"
#include "core/type_names.h"
#include "core/yaml.h"

namespace sfpga {

using Models = std::map<std::string, Model>;

Result<Models> read_models(const YamlNode &node, const HostDirs &host, TypeNames &names);
// `node` is where `name` stands.
Result<const Model *> find_model(const Models &models, const std::string &name,
                                 const YamlNode &node);

}  // namespace sfpga
