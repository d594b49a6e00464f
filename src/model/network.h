// SPDX-License-Identifier: GPL-2.0-or-later
// Channels: a job's ports on all its nodes, the links that it has asked for between them, and the
// fabric that carries those.
#pragma once

#include <map>
#include <string>

#include "model/links.h"
#include "util/text.h"

namespace sfpga {

using Channel = std::uint32_t;
inline constexpr Channel no_channel = 0;

struct MemberUnit {
  std::string name;
  std::string address;
  unsigned ports = 0;

  bool operator==(const MemberUnit &) const = default;
};

struct Member {
  std::string node;
  std::vector<MemberUnit> units;

  bool operator==(const Member &) const = default;
};

struct Network {
  std::vector<Member> members;  // They follow the job's node list. There are none without a fabric.
  std::string spec;             // See draw_links().
  // The components of a heterogeneous job share a channel, so they number their ports in a row.
  bool is_component = false;
  std::size_t first_port = 0;

  const MemberUnit &unit_of(const Port &port) const {
    return members.at(port.node).units.at(port.unit);
  }
  const std::string &node_of(const Port &port) const { return members.at(port.node).node; }
  std::vector<Port> ports() const;
  Strings units_on(const std::string &node) const;

  // Gives all links, also those to the shared network. Fails if a unit lacks a port.
  Result<Links> links() const;
  // Gives the links that the user is told of, which are none unless the job has asked for some.
  Links named_links() const { return spec.empty() ? Links{} : links().value_or(Links{}); }

  enum class Naming {
    ours,     // n01:b1:ch0-n02:b0:ch0
    noctuas,  // n01:acl0:ch0-n02:acl0:ch0
  };
  std::string name_of(const Link &link, Naming naming = Naming::ours) const;
  Strings link_names() const;

  bool operator==(const Network &) const = default;
};

// The bridge fabric. Its texts may have {node}, and `port_interface` also {unit} and {port}.
struct BridgeSettings {
  std::string port_namespace;  // This is empty if the site has another fabric.
  std::string port_interface = "{unit}p{port}";
  std::string trunk_namespace;  // This is empty if no link can leave its node.
  std::string trunk_interface;
  std::string group = "239.192.70.80";
};

struct SwitchProgram {
  Strings program;  // This includes the arguments, and is empty if the site has another fabric.
  std::map<std::string, std::string> settings;
};

struct ChannelDevices {
  std::string driver;  // This is a name from /proc/devices, or empty if channels have no devices.
  std::string directory;

  bool operator==(const ChannelDevices &) const = default;
};

// The `fabric` key of fpga.yaml says what a channel is at this site.
struct FabricSettings {
  BridgeSettings bridge;
  SwitchProgram command;
  ChannelDevices device;
  Strings channel_gres;  // A job with one of these gets a channel too.
  unsigned timeout_s = 60;

  // If so, a channel is set up on each node, and has to be taken down after its job.
  bool connects_ports() const { return !bridge.port_namespace.empty() || !command.program.empty(); }
};

}  // namespace sfpga
