// SPDX-License-Identifier: GPL-2.0-or-later
// The keys of fpga.yaml for what a board's owner gets beside the board: cables and actions.
#include "config/sections.h"

#include "model/design.h"
#include "util/nearest.h"

namespace sfpga {
namespace {

Result<Strings> read_entries(const YamlNode &node) {
  Strings entries;
  for (const YamlNode &item : TRY(node.one_or_list())) {
    // With a space after its colon, YAML reads `usb: SERIAL` as a map.
    const std::vector<YamlNode> pairs =
        item.is_map() ? TRY(item.entries()) : std::vector<YamlNode>{};
    const std::string text =
        pairs.size() == 1 ? pairs[0].key() + ":" + TRY(pairs[0].text()) : TRY(item.text());
    const bool is_usb = is_usb_name(text);
    if (!is_usb && !text.starts_with('/')) {
      const std::string kind = text.substr(0, text.find(':') + 1);
      return item.mistake(quote(text) + " is not usb:SERIAL, usb-port:PORT or an absolute path" +
                          did_you_mean(kind, {usb_by_serial, usb_by_port}));
    }
    entries.push_back(is_usb ? text : TRY(item.absolute_path()));
  }
  return entries;
}

Result<SiteAction> read_action(const YamlNode &node, const Models &models) {
  if (!is_plain_name(node.key()))
    return node.mistake("an action's name is made of letters, digits, '.', '_' and '-'");
  const YamlMap map = TRY(node.map({"program", "description", "models", "arguments", "timeout"}));
  SiteAction action;
  if (auto value = map.find("description")) action.description = TRY(value->text());
  if (auto value = map.find("timeout")) action.timeout_s = TRY(value->number(1, 86400));
  if (auto value = map.find("arguments")) action.arguments = TRY(value->names());
  if (auto value = map.find("models")) {
    action.models = TRY(value->names());
    for (const std::string &name : action.models) TRY(find_model(models, name, *value));
  }
  Strings fields{"address", "unit", "node", "job", "uid"};
  if (!action.arguments.empty()) fields.emplace_back("argument");
  action.program = TRY(read_program(TRY(map.require("program")), fields));
  return action;
}

}  // namespace

Status read_extra_devices(const YamlNode &node, const Strings &nodes, std::vector<Board> &boards) {
  Board &board = boards.back();
  const std::vector<YamlNode> by_node =
      node.is_map() ? TRY(node.entries()) : std::vector<YamlNode>{};
  for (const YamlNode &entry : by_node) {
    if (!contains(nodes, entry.key()))
      return entry.mistake("this is not one of these nodes" + did_you_mean(entry.key(), nodes) +
                           "; for all of them, write a list");
    board.extra_devices[entry.key()] = TRY(read_entries(entry));
  }
  if (!node.is_map()) board.extra_devices[""] = TRY(read_entries(node));

  for (const std::string &name : nodes) {
    for (const std::string &entry : board.extra_devices_on(name)) {
      for (const Board &other : boards) {
        if (&other != &board && contains(other.extra_devices_on(name), entry))
          return node.mistake(fmt::format("{} belongs to {} already", quote(entry), other.name));
      }
    }
  }
  return {};
}

Result<SiteActions> read_actions(const YamlNode &node, const Models &models) {
  SiteActions actions;
  for (const YamlNode &entry : TRY(node.entries()))
    actions[entry.key()] = TRY(read_action(entry, models));
  return actions;
}

}  // namespace sfpga
