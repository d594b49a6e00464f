// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/config.h"

#include <algorithm>
#include <set>

#include "config/sections.h"
#include "util/nearest.h"
#include "util/yaml.h"

namespace sfpga {
namespace {

constexpr unsigned config_version = 1;

Failure too_many_units(const YamlNode &node) {
  return node.mistake(
      fmt::format("Slurm allows {} units on a node, and a unit with a second name counts twice",
                  Layout::most_offers));
}

Result<std::vector<Board>> read_boards(const YamlNode &node, const Models &models,
                                       const Strings &nodes) {
  std::vector<Board> boards;
  std::size_t unit_count = 0;
  for (const YamlNode &item : TRY(node.list())) {
    const YamlMap map = TRY(item.map({"model", "address", "extra_devices", "socket"}));
    const YamlNode model_node = TRY(map.require("model"));
    const Model &model = *TRY(find_model(models, TRY(model_node.text()), model_node));
    const YamlNode address_node = TRY(map.require("address"));
    const std::string address = TRY(read_address(address_node, model));
    if (contains(boards, address, &Board::address)) {
      return address_node.mistake(address + " is listed twice for these nodes");
    }
    boards.push_back({fmt::format("b{}", boards.size()), address, model});
    if (auto extra = map.find("extra_devices")) TRY(read_extra_devices(*extra, nodes, boards));
    if (auto socket = map.find("socket")) boards.back().socket = TRY(socket->number(0, 255));
    unit_count += 1 + model.region_types.size();
    if (unit_count > Layout::most_offers) return too_many_units(node);
  }
  if (boards.empty()) return node.mistake("list at least one board");
  return boards;
}

// Reads one host list, or a YAML list of them. The group has no layout yet.
Result<NodeGroup> read_host_list(const YamlNode &node, const HostListExpander &expand) {
  Strings pieces;
  // People write "n1, n2", which slurm.conf would not take from `sfpga config`.
  for (const YamlNode &item : TRY(node.one_or_list()))
    append(pieces, split(TRY(item.text()), ", "));
  std::erase(pieces, "");
  NodeGroup group;
  group.host_list = join(pieces);
  if (pieces.empty()) return group;
  auto nodes = expand(group.host_list);
  if (!nodes) return node.mistake(nodes.error().message);
  group.nodes = std::move(*nodes);
  for (const std::string &name : group.nodes) {
    if (!is_plain_name(name)) return node.mistake(quote(name) + " is not a node name");
  }
  return group;
}

Result<NodeGroup> read_some_hosts(const YamlNode &names, const HostListExpander &expand) {
  NodeGroup group = TRY(read_host_list(names, expand));
  if (group.nodes.empty()) return names.mistake("name at least one node");
  return group;
}

Status add_group(const YamlNode &names, const HostListExpander &expand, Config &config) {
  NodeGroup group = TRY(read_some_hosts(names, expand));
  for (const std::string &name : group.nodes) {
    if (!config.group_of_node.emplace(name, config.groups.size()).second) {
      return names.mistake(fmt::format("the node {} is listed twice", name));
    }
  }
  config.groups.push_back(std::move(group));
  return {};
}

Status read_nodes(const YamlMap &top, const HostListExpander &expand, Config &config) {
  TypeNames types;
  const YamlNode models_node = TRY(top.require("models"));
  const Models models = TRY(read_models(models_node, config.host, types));
  for (const auto &entry : models) append(config.site_formats, entry.second.can.site_formats);
  if (auto node = top.find("actions")) config.actions = TRY(read_actions(*node, models));

  if (auto node = top.find("pools")) {
    const auto read_names = [&expand](const YamlNode &names) -> Result<Strings> {
      return TRY(read_some_hosts(names, expand)).nodes;
    };
    config.pools = TRY(read_pools(*node, models, read_names));
  }

  const bool has_only_pools = !config.pools.empty() && !top.find("nodes");
  for (const YamlNode &group : has_only_pools
                                   ? std::vector<YamlNode>{}
                                   : TRY(top.require("nodes").and_then(&YamlNode::list))) {
    const YamlMap map = TRY(group.map({"names", "boards"}));
    TRY(add_group(TRY(map.require("names")), expand, config));
    const YamlNode list = TRY(map.require("boards"));
    std::vector<Board> boards = TRY(read_boards(list, models, config.groups.back().nodes));
    if (const Status named = add_own_types(boards, types); !named)
      return list.mistake(named.error().message);
    const Layout &layout = config.groups.back().layout = Layout(std::move(boards));
    if (layout.offers().size() > Layout::most_offers) return too_many_units(list);
  }

  // A node is taken over by adding it to `nodes`, with no need to cut it out of a range here.
  const auto plain = top.find("plain_nodes");
  const NodeGroup plain_group = plain ? TRY(read_host_list(*plain, expand)) : NodeGroup{};
  for (const std::string &name : plain_group.nodes) {
    if (config.layout_of(name) == nullptr) config.plain_nodes.insert(name);
  }
  return {};
}

// An entry is a path, or a map with one.
Result<ListedDesign> read_listed_design(const YamlNode &node) {
  if (!node.is_map()) return ListedDesign{TRY(node.absolute_path()), std::nullopt};
  const YamlMap map = TRY(node.map({"path", "reusable"}));
  ListedDesign listed{TRY(map.require("path").and_then(&YamlNode::absolute_path)), std::nullopt};
  if (auto value = map.find("reusable")) listed.is_reusable = TRY(value->boolean());
  return listed;
}

Status read_catalog(const YamlNode &node, Config &config) {
  for (const YamlNode &entry : TRY(node.entries())) {
    if (!is_plain_name(entry.key())) {
      return entry.mistake("a design's name is made of letters, digits, '.', '_' and '-'");
    }
    config.catalog[entry.key()] = TRY(read_listed_design(entry));
  }
  return {};
}

}  // namespace

Result<Config> parse_config(const Path &file, const std::string &text,
                            const HostListExpander &expand) {
  const YamlNode root = TRY(YamlNode::parse(file, text));
  TRY(root.check_version(config_version));
  const YamlMap map = TRY(root.map({"version",          "default_type", "user_designs_on_regions",
                                    "run_dir",          "state_dir",    "sysfs_dir",
                                    "dev_dir",          "hide_devices", "exclusive_takes_boards",
                                    "models",           "nodes",        "plain_nodes",
                                    "partitions",       "actions",      "catalog",
                                    "catalog_dir",      "snapshot_dir", "snapshot_days",
                                    "fabric",           "store_mib",    "pools",
                                    "metrics_interval", "history_dir"}));
  TRY(map.require("version"));
  Config config;
  if (auto node = map.find("sysfs_dir")) config.host.sysfs = TRY(node->absolute_path());
  if (auto node = map.find("dev_dir")) config.host.dev = TRY(node->absolute_path());
  TRY(read_nodes(map, expand, config));

  if (auto node = map.find("catalog")) TRY(read_catalog(*node, config));
  if (auto node = map.find("default_type")) {
    config.default_type = TRY(node->text());
    TRY(check_type_exists(*node, config.default_type, config));
  }
  if (auto node = map.find("run_dir")) config.run_dir = TRY(node->absolute_path());
  if (auto node = map.find("state_dir")) config.state_dir = TRY(node->absolute_path());
  if (auto node = map.find("store_mib")) config.store_mib = TRY(node->number(1, 1U << 24U));
  if (auto node = map.find("metrics_interval"))
    config.metrics_interval_s = TRY(node->number(0, 86400));
  config.history_dir = config.state_dir / "history";
  if (auto node = map.find("history_dir")) config.history_dir = TRY(node->absolute_path());
  config.catalog_dir = config.state_dir / "catalog";
  if (auto node = map.find("catalog_dir")) config.catalog_dir = TRY(node->absolute_path());
  if (auto node = map.find("exclusive_takes_boards"))
    config.exclusive_takes_boards = TRY(node->boolean());
  if (auto node = map.find("hide_devices")) config.hide_devices = TRY(node->boolean());
  if (auto node = map.find("fabric")) config.fabric = TRY(read_fabric(*node));
  TRY(read_policy(map, config));
  return config;
}

std::optional<unsigned> regions_of_board(const Config &config, const std::string &node,
                                         const std::string &unit) {
  const Layout *layout = config.layout_of(node);
  const Unit *found = layout != nullptr ? layout->find_unit(unit) : nullptr;
  if (found == nullptr || found->part != whole_board) return std::nullopt;
  return static_cast<unsigned>(region_count(layout->boards()[found->board]));
}

std::string hint_at_type(const Config &config, const std::string &typed, const Strings &types) {
  // People also name a unit by its model, or as the manual's prose does.
  for (const NodeGroup &group : config.groups) {
    for (const Board &board : group.layout.boards()) {
      const Model &model = board.model;
      if (model.name != typed) continue;
      for (const std::string &type : {model.gres_type, model.own_board_type, board_type}) {
        if (contains(types, type)) return did_you_mean(type);
      }
    }
  }
  const std::string nearest = nearest_name(typed, types);
  const bool means_regions = nearest.empty() && to_lower(typed).starts_with("region");
  return did_you_mean(means_regions && contains(types, tenant_type) ? tenant_type : nearest);
}

Failure no_boards_on(const Config &config, const std::string &node) {
  const Strings nodes = flattened(config.groups, &NodeGroup::nodes);
  const bool is_known = config.is_plain(node) || config.reaches_a_pool(node);
  return fail("fpga.yaml lists no boards for {}{}", quote(node),
              is_known ? "" : did_you_mean(node, nodes));
}

Result<const Unit *> unit_of(const Config &config, const std::string &node,
                             const std::string &unit) {
  const Layout *layout = config.layout_of(node);
  if (layout == nullptr) return no_boards_on(config, node);
  if (const Unit *found = layout->find_unit(unit)) return found;
  return fail("{} has no unit {}{}; 'sfpga list' names them", node, quote(unit),
              did_you_mean(unit, transformed(layout->units(), &Unit::name)));
}

const Layout *Config::layout_of(const std::string &node) const {
  const auto found = group_of_node.find(node);
  return found == group_of_node.end() ? nullptr : &groups[found->second].layout;
}

bool Config::reaches_a_pool(const std::string &node) const {
  return std::ranges::any_of(
      pools, [&node](const auto &entry) { return entry.second.nodes.contains(node); });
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

bool Config::is_withheld_type(const std::string &type) const {
  const auto would_have_it = [&type](const Board &board) {
    const Model &model = board.model;
    Strings names{board_type, model.gres_type, model.name + "-" + board_type};
    if (!model.region_types.empty()) append(names, {tenant_type, model.name + "-" + tenant_type});
    return !model.withheld.empty() && (contains(names, type) || contains(model.region_types, type));
  };
  return std::ranges::any_of(groups, [&would_have_it](const NodeGroup &group) {
    return std::ranges::any_of(group.layout.boards(), would_have_it);
  });
}

bool Config::is_region_type(std::string_view type) const {
  for (const NodeGroup &group : groups) {
    const auto offer = std::ranges::find(group.layout.offers(), type, &Offer::type);
    if (offer != group.layout.offers().end()) return offer->unit.part != whole_board;
  }
  return false;
}

bool Audience::admits(const Applicant &applicant) const {
  const auto is_listed = [this](const std::string &name) { return contains(partitions, name); };
  // Groups come last, since they may take a question to the directory service.
  return is_everyone || contains(accounts, to_lower(applicant.account)) ||
         (!applicant.partitions.empty() && std::ranges::all_of(applicant.partitions, is_listed)) ||
         std::ranges::any_of(groups, applicant.is_in_group);
}

}  // namespace sfpga
