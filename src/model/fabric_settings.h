// SPDX-License-Identifier: GPL-2.0-or-later
// The `fabric` of fpga.yaml: what a channel is at this site.
#pragma once

#include <map>
#include <string>

#include "util/text.h"

namespace sfpga {

// Its texts may have {node}, and `port_interface` also {unit} and {port}.
struct BridgeSettings {
  std::string port_namespace;  // Empty unless this is the fabric.
  std::string port_interface = "{unit}p{port}";
  std::string trunk_namespace;  // Empty if no link can leave its node.
  std::string trunk_interface;
  std::string group = "239.192.70.80";
};

struct SwitchProgram {
  Strings program;  // With its arguments. Empty unless this is the fabric.
  std::map<std::string, std::string> settings;
};

struct ChannelDevices {
  std::string driver;  // As /proc/devices names it. Empty if channels have no devices.
  std::string directory;

  bool operator==(const ChannelDevices &) const = default;
};

struct FabricSettings {
  BridgeSettings bridge;
  SwitchProgram command;
  ChannelDevices device;
  Strings channel_gres;  // A job with one of these gets a channel too.
  unsigned timeout_s = 60;

  // Then a channel is something on each node, which has to be taken down after its job.
  bool connects_ports() const { return !bridge.port_namespace.empty() || !command.program.empty(); }
};

}  // namespace sfpga
