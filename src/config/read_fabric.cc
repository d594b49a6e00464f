// SPDX-License-Identifier: GPL-2.0-or-later
// The `fabric` key of fpga.yaml.
#include "config/sections.h"

#include <arpa/inet.h>

#include "model/design.h"
#include "util/file.h"

namespace sfpga {
namespace {

Result<std::string> read_pattern(const YamlNode &node, const Strings &fields) {
  if (node.is_map()) return node.mistake("put quotes around a value that has braces");
  const std::string text = TRY(node.text());
  TRY(check_fields(node, text, fields));
  return text;
}

// A bare name is one of `ip netns`.
Result<std::string> read_namespace(const YamlMap &map) {
  const YamlNode node = TRY(map.require("namespace"));
  const std::string text = TRY(read_pattern(node, {"node"}));
  if (text.starts_with('/')) return text;
  if (contains(text, '/')) return node.mistake(quote(text) + " is no name and no absolute path");
  return "/run/netns/" + text;
}

Status read_trunk(const YamlNode &node, BridgeSettings &bridge) {
  const YamlMap map = TRY(node.map({"namespace", "interface", "group"}));
  bridge.trunk_namespace = TRY(read_namespace(map));
  if (bridge.trunk_namespace == bridge.port_namespace) {
    return node.mistake(
        "the trunk needs another namespace than the ports, or a job could forge its packets");
  }
  bridge.trunk_interface = TRY(read_pattern(TRY(map.require("interface")), {"node"}));
  const auto group = map.find("group");
  if (!group) return {};
  bridge.group = TRY(group->text());
  in_addr address{};
  if (inet_pton(AF_INET, bridge.group.c_str(), &address) == 1 &&
      IN_MULTICAST(ntohl(address.s_addr)))
    return {};
  return group->mistake(quote(bridge.group) + " is not an IPv4 multicast address");
}

Result<BridgeSettings> read_bridge(const YamlNode &node) {
  const YamlMap map = TRY(node.map({"namespace", "interface", "trunk"}));
  BridgeSettings bridge;
  bridge.port_namespace = TRY(read_namespace(map));
  if (auto value = map.find("interface")) {
    const std::string &name = bridge.port_interface =
        TRY(read_pattern(*value, {"node", "unit", "port"}));
    if (name.find("{unit}") == std::string::npos || name.find("{port}") == std::string::npos)
      return value->mistake("it needs {unit} and {port}, or two ports would have one interface");
  }
  if (auto trunk = map.find("trunk")) TRY(read_trunk(*trunk, bridge));
  return bridge;
}

Result<SwitchProgram> read_command(const YamlNode &node) {
  const YamlMap map = TRY(node.map({"program", "settings"}));
  const auto program = TRY(read_program(TRY(map.require("program")), {}));
  const auto settings = TRY(read_program_settings(map));
  return SwitchProgram{program, settings};
}

Status read_device(const YamlNode &node, FabricSettings &fabric) {
  const YamlMap map = TRY(node.map({"driver", "directory", "gres"}));
  const YamlNode driver = TRY(map.require("driver"));
  fabric.device.driver = TRY(driver.text());
  if (!is_plain_name(fabric.device.driver))
    return driver.mistake(quote(fabric.device.driver) + " is not a name from /proc/devices");
  fabric.device.directory = "/dev/" + fabric.device.driver;
  if (auto value = map.find("directory")) {
    const Path folder = (Path(TRY(value->absolute_path())) / "").lexically_normal().parent_path();
    if (folder.parent_path() == "/")
      return value->mistake("steps see it emptied, so give the channels a folder of their own");
    fabric.device.directory = folder;
  }
  const auto gres = map.find("gres");
  if (!gres) return {};
  fabric.channel_gres = TRY(gres->names());
  for (const std::string &name : fabric.channel_gres) {
    if (!is_plain_name(name)) return gres->mistake(quote(name) + " is not a GRES name such as gpu");
  }
  return {};
}

}  // namespace

Result<FabricSettings> read_fabric(const YamlNode &node) {
  const YamlMap map = TRY(node.map({"bridge", "command", "device", "timeout"}));
  FabricSettings fabric;
  if (map.find("bridge") && map.find("command"))
    return node.mistake("bridge and command would both connect the ports; choose one");
  if (auto value = map.find("bridge")) fabric.bridge = TRY(read_bridge(*value));
  if (auto value = map.find("command")) fabric.command = TRY(read_command(*value));
  if (auto value = map.find("device")) TRY(read_device(*value, fabric));
  if (auto value = map.find("timeout")) fabric.timeout_s = TRY(value->number(1, 3600));
  if (!fabric.connects_ports() && fabric.device.driver.empty())
    return node.mistake("give bridge, command or device");
  return fabric;
}

}  // namespace sfpga
