// SPDX-License-Identifier: GPL-2.0-or-later
// The readers of the sections of fpga.yaml, which only the parser in this folder calls.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "config/config.h"
#include "model/board.h"
#include "model/network.h"
#include "model/pool.h"
#include "model/type_names.h"
#include "util/result.h"
#include "util/yaml.h"

namespace sfpga {

using Models = std::map<std::string, Model>;

Result<Models> read_models(const YamlNode &node, const HostDirs &host, TypeNames &names);
// These two read parts of one model. The second needs its abilities.
Status read_target(const YamlMap &map, Model &model);
Status read_shells(const YamlMap &map, Model &model);
// A failure points at `node`, where `name` stands.
Result<const Model *> find_model(const Models &models, const std::string &name,
                                 const YamlNode &node);
Result<std::string> read_address(const YamlNode &node, const Model &model);

// Adds the `extra_devices` of the last of `boards`, which are those of `nodes`.
Status read_extra_devices(const YamlNode &node, const Strings &nodes, std::vector<Board> &boards);

Result<SiteActions> read_actions(const YamlNode &node, const Models &models);

Result<FabricSettings> read_fabric(const YamlNode &node);

// `map` is the top level. `config` has its nodes and its default type already.
Status read_policy(const YamlMap &map, Config &config);

// Fails unless a job could ask for `type`.
Status check_type_exists(const YamlNode &node, const std::string &type, const Config &config);

using NodeListReader = std::function<Result<Strings>(const YamlNode &)>;

Result<Pools> read_pools(const YamlNode &node, const Models &models,
                         const NodeListReader &read_nodes);

// Fills in each slot's ports and rights, or the `refusal` of a pool whose slots cannot be confined.
void share_out_addresses(Pools &pools);

}  // namespace sfpga
