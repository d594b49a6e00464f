// SPDX-License-Identifier: GPL-2.0-or-later
// A job's ports on all its nodes, and the links that it has asked for between them.
#pragma once

#include "model/links.h"

namespace sfpga {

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
  std::vector<Member> members;  // In the order of the job's node list. None without a fabric.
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

  // With those to the shared network. Fails if a unit lacks a port.
  Result<Links> links() const;
  // Those that the user is told of: none unless it has asked for some.
  Links named_links() const { return spec.empty() ? Links{} : links().value_or(Links{}); }

  enum class Naming {
    ours,     // n01:b1:ch0-n02:b0:ch0
    noctuas,  // n01:acl0:ch0-n02:acl0:ch0
  };
  std::string name_of(const Link &link, Naming naming = Naming::ours) const;
  Strings link_names() const;

  bool operator==(const Network &) const = default;
};

}  // namespace sfpga
