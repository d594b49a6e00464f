// SPDX-License-Identifier: GPL-2.0-or-later
// The `models` section of fpga.yaml.
#pragma once

#include <map>
#include <string>

#include "model/board.h"
#include "model/type_names.h"
#include "util/result.h"
#include "util/yaml.h"

namespace sfpga {

using Models = std::map<std::string, Model>;

Result<Models> read_models(const YamlNode &node, const HostDirs &host, TypeNames &names);
// `node` is where `name` stands.
Result<const Model *> find_model(const Models &models, const std::string &name,
                                 const YamlNode &node);

}  // namespace sfpga
