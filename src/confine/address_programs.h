// SPDX-License-Identifier: GPL-2.0-or-later
// The BPF programs that keep users from the addresses of pools, and the keys of their map.
//
// Each lets through what goes to or comes from an address that the map lacks, and all that is
// root's. Anything else needs an entry for a cgroup that the socket is in or below.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "confine/cgroup_filter.h"

namespace sfpga {

// An IPv4 address is mapped into IPv6, as the kernel's sockets have it.
using IpAddress = std::array<std::uint8_t, 16>;

// Without a cgroup a key closes the address or the port. With one it opens that for the cgroup.
struct AddressKey {
  IpAddress address = {};
  std::uint64_t cgroup = 0;
  std::uint64_t port = 0;  // The port is in network byte order, and 0 stands for all.

  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 that the compiler compares with is no pointer.
  auto operator<=>(const AddressKey &) const = default;
};

// The value of an address's own entry. That of any other entry means nothing.
enum class Closed : std::uint32_t { all_ports, listed_ports };

// The programs on packets are the guard. Those on connect() spare a user a TCP timeout.
std::vector<CgroupProgram> address_programs(int map);

}  // namespace sfpga
