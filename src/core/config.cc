// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/config.h"

#include <set>

#include "core/config_backend.h"
#include "core/config_model.h"
#include "core/design.h"
#include "core/yaml.h"

namespace sfpga {
namespace {

constexpr unsigned config_version = 1;

Result<Layout> read_boards(const YamlNode &node, const Models &models) {
  std::vector<Board> boards;
  std::size_t unit_count = 0;
  for (const YamlNode &item : TRY(node.list())) {
    const YamlMap map = TRY(item.map({"model", "address"}));
    const YamlNode model_node = TRY(map.require("model"));
    const std::string model_name = TRY(model_node.text());
    const auto model = models.find(model_name);
    if (model == models.end()) {
      return model_node.mistake(quote(model_name) + " is not defined under 'models'");
    }
    const YamlNode address_node = TRY(map.require("address"));
    const std::string address = TRY(read_address(address_node, model->second));
    if (std::ranges::find(boards, address, &Board::address) != boards.end()) {
      return address_node.mistake(address + " is listed twice for these nodes");
    }
    boards.push_back({fmt::format("b{}", boards.size()), address, model->second});
    unit_count += 1 + model->second.region_types.size();
    if (unit_count > Layout::most_offers) break;  // Refused below, and costly to lay out.
  }
  if (boards.empty()) return node.mistake("list at least one board");
  Layout layout(std::move(boards));
  if (std::max(unit_count, layout.offers().size()) > Layout::most_offers) {
    return node.mistake(
        fmt::format("Slurm allows {} units on a node, and a unit with a second name counts twice",
                    Layout::most_offers));
  }
  return layout;
}

// One host list, or a YAML list of them.
Result<std::string> read_host_list(const YamlNode &node) {
  if (!node.is_list()) return node.text();
  Strings parts;
  for (const YamlNode &item : TRY(node.list())) parts.push_back(TRY(item.text()));
  return join(parts);
}

Status read_group(const YamlNode &node, const Models &models, const HostListExpander &expand,
                  Config &config) {
  const YamlMap map = TRY(node.map({"names", "boards"}));
  const YamlNode names = TRY(map.require("names"));
  NodeGroup group;
  group.host_list = TRY(read_host_list(names));
  // People write "n1, n2", which slurm.conf would not take from `sfpga config`.
  Strings pieces = split(group.host_list, ", ");
  std::erase(pieces, "");
  group.host_list = join(pieces);

  auto nodes = expand(group.host_list);
  if (!nodes) return names.mistake(nodes.error().message);
  if (nodes->empty()) return names.mistake("name at least one node");
  group.nodes = std::move(*nodes);
  for (const std::string &name : group.nodes) {
    if (!is_plain_name(name)) return names.mistake(quote(name) + " is not a node name");
    if (!config.group_of_node.emplace(name, config.groups.size()).second) {
      return names.mistake(fmt::format("the node {} is listed twice", name));
    }
  }
  const YamlNode boards = TRY(map.require("boards"));
  group.layout = TRY(read_boards(boards, models));
  config.groups.push_back(std::move(group));
  return {};
}

Status read_catalog(const YamlNode &node, Config &config) {
  for (const YamlNode &entry : TRY(node.entries())) {
    if (!is_plain_name(entry.key())) {
      return entry.mistake("a design's name is made of letters, digits, '.', '_' and '-'");
    }
    config.catalog[entry.key()] = TRY(entry.absolute_path());
  }
  return {};
}

Status read_default_type(const YamlNode &node, Config &config) {
  config.default_type = TRY(node.text());
  // A model that is withheld may have it, and the other models' jobs must go on.
  if (config.groups.empty() || contains(config.types(), config.default_type) ||
      !config.withheld().empty()) {
    return {};
  }
  return node.mistake(fmt::format("no node has the type {}; the types are {}",
                                  quote(config.default_type), join(config.types(), ", ")));
}

}  // namespace

Result<Config> parse_config(const Path &file, const std::string &text,
                            const HostListExpander &expand) {
  const YamlNode root = TRY(YamlNode::parse(file, text));
  TRY(root.check_version(config_version));
  const YamlMap map = TRY(root.map({"version", "default_type", "user_designs_on_regions", "run_dir",
                                    "state_dir", "sysfs_dir", "dev_dir", "hide_devices", "models",
                                    "nodes", "catalog", "catalog_dir"}));
  TRY(map.require("version"));
  Config config;
  if (auto node = map.find("sysfs_dir")) config.host.sysfs = TRY(node->absolute_path());
  if (auto node = map.find("dev_dir")) config.host.dev = TRY(node->absolute_path());
  const YamlNode models_node = TRY(map.require("models"));
  const Models models = TRY(read_models(models_node, config.host));
  const YamlNode groups = TRY(map.require("nodes"));
  for (const YamlNode &group : TRY(groups.list())) TRY(read_group(group, models, expand, config));

  if (auto node = map.find("catalog")) TRY(read_catalog(*node, config));
  if (auto node = map.find("default_type")) TRY(read_default_type(*node, config));
  if (auto node = map.find("run_dir")) config.run_dir = TRY(node->absolute_path());
  if (auto node = map.find("state_dir")) config.state_dir = TRY(node->absolute_path());
  config.catalog_dir = config.state_dir / "catalog";
  if (auto node = map.find("catalog_dir")) config.catalog_dir = TRY(node->absolute_path());
  if (auto node = map.find("hide_devices")) config.hide_devices = TRY(node->boolean());
  if (auto node = map.find("user_designs_on_regions")) {
    config.user_designs_on_regions = TRY(node->boolean());
  }
  return config;
}

const Layout *Config::layout_of(const std::string &node) const {
  const auto found = group_of_node.find(node);
  return found == group_of_node.end() ? nullptr : &groups[found->second].layout;
}

Strings Config::types() const {
  std::set<std::string> offered;
  for (const NodeGroup &group : groups) {
    for (const TypeCount &entry : group.layout.types()) offered.insert(entry.type);
  }
  Strings ordered;
  for (const std::string &generic : {board_type, tenant_type}) {
    if (offered.erase(generic) > 0) ordered.push_back(generic);
  }
  ordered.insert(ordered.end(), offered.begin(), offered.end());
  return ordered;
}

Strings Config::withheld() const {
  Strings reasons;
  for (const NodeGroup &group : groups) {
    for (const Board &board : group.layout.boards()) {
      const std::string &reason = board.model.withheld;
      if (!reason.empty() && !contains(reasons, reason)) reasons.push_back(reason);
    }
  }
  return reasons;
}

bool Config::is_region_type(std::string_view type) const {
  for (const NodeGroup &group : groups) {
    const auto offer = std::ranges::find(group.layout.offers(), type, &Offer::type);
    if (offer != group.layout.offers().end()) return offer->unit.part != whole_board;
  }
  return false;
}

}  // namespace sfpga
