// SPDX-License-Identifier: GPL-2.0-or-later
// What the addresses and ports of slots mean to the kernel's filter on one node.
#include "confine/address_filter.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>

#include <cstring>
#include <memory>

namespace sfpga {
namespace {

using IpAddresses = std::set<IpAddress>;

void add(const sockaddr *found, IpAddresses &addresses) {
  IpAddress address{};
  if (found != nullptr && found->sa_family == AF_INET6) {
    std::memcpy(address.data(), &reinterpret_cast<const sockaddr_in6 *>(found)->sin6_addr, 16);
  } else if (found != nullptr && found->sa_family == AF_INET) {
    address[10] = address[11] = 0xff;
    std::memcpy(&address[12], &reinterpret_cast<const sockaddr_in *>(found)->sin_addr, 4);
  } else {
    return;
  }
  addresses.insert(address);
}

Result<IpAddresses> resolve(const std::string &host) {
  addrinfo *first = nullptr;
  if (const int problem = getaddrinfo(host.c_str(), nullptr, nullptr, &first); problem != 0) {
    return fail(
        "its address {} is no IP address and no known host ({}); if it is not meant as one, give "
        "the pool 'confine: none'",
        quote(host), gai_strerror(problem));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo *)> owner(first, freeaddrinfo);
  IpAddresses addresses;
  for (const addrinfo *one = first; one != nullptr; one = one->ai_next)
    add(one->ai_addr, addresses);
  return addresses;
}

Result<IpAddresses> own_addresses() {
  ifaddrs *first = nullptr;
  if (getifaddrs(&first) != 0) return fail_errno("cannot list this node's addresses");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs *)> owner(first, freeifaddrs);
  IpAddresses addresses;
  for (const ifaddrs *one = first; one != nullptr; one = one->ifa_next)
    add(one->ifa_addr, addresses);
  return addresses;
}

class Closer {
 public:
  explicit Closer(IpAddresses own) : own_(std::move(own)) {}

  Status close(const Slot &slot, Confinement confinement) {
    if (!resolved_.contains(slot.address()))
      resolved_.emplace(slot.address(), resolve(slot.address()));
    for (const IpAddress &address : TRY(resolved_.at(slot.address()))) {
      // Which slots share an address was worked out from its text, so it must have only one.
      if (const std::string &other = texts_.try_emplace(address, slot.address()).first->second;
          other != slot.address())
        return fail("its address {} is the same as {}; write both alike", quote(slot.address()),
                    quote(other));
      // At the node's own address only ports are closed, or its other services would be too.
      if (confinement != Confinement::ports && !own_.contains(address)) {
        closed[{address}] = Closed::all_ports;
        continue;
      }
      if (slot.ports.empty())
        return fail("its address {} is this node's own, so it needs a 'port'",
                    quote(slot.address()));
      closed.try_emplace({address}, Closed::listed_ports);
      for (const std::uint16_t port : slot.ports) closed[{address, 0, htons(port)}] = {};
    }
    return {};
  }

  ClosedAddresses closed;

 private:
  IpAddresses own_;
  std::map<IpAddress, std::string> texts_;
  std::map<std::string, Result<IpAddresses>> resolved_;
};

}  // namespace

Result<ClosedAddresses> addresses_to_close(const Pools &pools, const std::string &node) {
  const auto is_reached = [&node](const PoolBoard &board) { return contains(board.nodes, node); };
  const auto has_reached = [&](const auto &pool) {
    return std::ranges::any_of(pool.second.boards, is_reached);
  };
  if (std::ranges::none_of(pools, has_reached)) return ClosedAddresses{};

  Closer closer(TRY(own_addresses()));
  for (const auto &[name, pool] : pools) {
    for (const PoolBoard &board : pool.boards) {
      for (const Slot &slot : board.slots) {
        const Status closed = slot.is_confined ? closer.close(slot, pool.confinement) : Status{};
        if (is_reached(board))
          TRY(within(fmt::format("{} of the pool {}", slot.name, name), closed));
      }
    }
  }
  return closer.closed;
}

Result<std::vector<AddressKey>> addresses_to_open(const std::vector<Slot> &slots) {
  std::vector<AddressKey> keys;
  for (const Slot &slot : slots) {
    if (!slot.is_confined) continue;
    for (const IpAddress &address : TRY(within(slot.name, resolve(slot.address())))) {
      if (slot.owns_address) keys.push_back({address});
      for (const std::uint16_t port : slot.ports) keys.push_back({address, 0, htons(port)});
    }
  }
  return keys;
}

}  // namespace sfpga
