// SPDX-License-Identifier: GPL-2.0-or-later
// The keys of fpga.yaml that are about users and partitions, and not about hardware.
#include "config/sections.h"

#include "util/nearest.h"

namespace sfpga {
namespace {

Result<Audience> read_audience(const YamlNode &node) {
  Audience audience;
  if (!node.is_map() && !node.is_list()) {
    audience.is_everyone = TRY(node.boolean());
    return audience;
  }
  const YamlMap map = TRY(node.map({"partitions", "accounts", "groups"}));
  if (auto value = map.find("partitions")) audience.partitions = TRY(value->names());
  if (auto value = map.find("accounts")) audience.accounts = TRY(value->names());
  if (auto value = map.find("groups")) audience.groups = TRY(value->names());
  for (std::string &account : audience.accounts) account = to_lower(account);  // Slurm does so too.
  return audience;
}

// The value is written as for --gres, but the count may also be `all`.
Result<DefaultRequest> read_default_request(const YamlNode &node, const Config &config) {
  const std::string text = TRY(node.text());
  Strings fields = split(text, ":");
  const auto is_count = [](const std::string &field) {
    return to_lower(field) == "all" || parse_unsigned(field);
  };
  if (fields.size() < 3 && !is_count(fields.back())) fields.emplace_back("1");
  if (fields.size() == 2) fields.insert(fields.begin() + 1, config.default_type);
  if (fields.size() != 3 || fields[0] != "fpga" || !is_count(fields[2]) ||
      parse_unsigned(fields[2]) == 0U) {
    const std::string name = nearest_name(fields[0], {"fpga"});
    return node.mistake(quote(text) + " is not a request such as fpga:board:1 or fpga:board:all" +
                        did_you_mean(name.empty() ? "" : name + text.substr(fields[0].size())));
  }
  TRY(check_type_exists(node, fields[1], config));
  const DefaultRequest request{fields[1], parse_unsigned(fields[2]).value_or(0)};
  std::size_t most = 0;
  for (const NodeGroup &group : config.groups)
    most = std::max(most, group.layout.count(request.type));
  if (most == 0 || request.count <= most || !config.plain_nodes.empty()) return request;
  return node.mistake(fmt::format("no node has more than {} of type {}", most, request.type));
}

Result<std::string> read_snapshot_dir(const YamlNode &node) {
  const std::string text = TRY(node.text());
  if (TRY(node.is_none())) return "";
  if (text.starts_with("~/")) return text;
  if (text.starts_with('/') && text.find("%u") != std::string::npos) return text;
  return node.mistake(quote(text) + " must differ for each user: start it with ~/, or give an " +
                      "absolute path with %u in it; or write none");
}

}  // namespace

Status check_type_exists(const YamlNode &node, const std::string &type, const Config &config) {
  // A withheld model may have the type, and the other models' jobs must go on. Only slurm.conf
  // knows the types of plain nodes.
  if (config.groups.empty() || contains(config.types(), type) || !config.withheld().empty() ||
      !config.plain_nodes.empty()) {
    return {};
  }
  return node.mistake(fmt::format("no node has the type {}{}; the types are {}", quote(type),
                                  hint_at_type(config, type, config.types()),
                                  join(config.types(), ", ")));
}

Status read_policy(const YamlMap &map, Config &config) {
  if (auto node = map.find("user_designs_on_regions")) {
    config.user_designs_on_regions = TRY(read_audience(*node));
  }
  if (auto node = map.find("partitions")) {
    for (const YamlNode &entry : TRY(node->entries())) {
      const YamlNode request = TRY(TRY(entry.map({"default_gres"})).require("default_gres"));
      config.default_requests[entry.key()] = TRY(read_default_request(request, config));
    }
  }
  if (auto node = map.find("snapshot_dir")) config.snapshot_dir = TRY(read_snapshot_dir(*node));
  if (auto node = map.find("snapshot_days")) config.snapshot_days = TRY(node->number(0, 3650));
  return {};
}

}  // namespace sfpga
