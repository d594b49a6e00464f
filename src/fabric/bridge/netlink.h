// SPDX-License-Identifier: GPL-2.0-or-later
// The interfaces of one network namespace, over rtnetlink.
#pragma once

#include <functional>
#include <memory>

#include "util/file.h"

struct mnl_socket;
struct nlmsghdr;

namespace sfpga {

struct Interface {
  unsigned index = 0;
  std::string name;
  std::string kind;     // A name such as "bridge", or "" for hardware.
  unsigned master = 0;  // The index of its bridge.
};

struct Tunnel {
  std::uint32_t id = 0;  // VXLAN's VNI.
  std::uint16_t udp_port = 0;
  std::string group;
  unsigned trunk = 0;  // The index of the trunk's interface.
};

class Netlink {
 public:
  // Moves the caller, which must have one thread, into that namespace and leaves it there.
  static Result<Netlink> enter(const FileDescriptor &network_namespace);

  Result<std::vector<Interface>> interfaces();

  // A bridge that does not learn is a wire: it passes each frame to its other port.
  Status add_bridge(const std::string &name, bool learns);
  // The tunnel's socket stays here, and its interface appears in the namespace `place`.
  Status add_tunnel(const std::string &name, const Tunnel &tunnel, const FileDescriptor &place);
  // Also brings the interface up. One that `is_looped` gets back what it sends.
  Status plug(const std::string &name, unsigned bridge, bool is_looped);
  Status unplug(const std::string &name);
  // Takes an interface down and gives its name away, which is much quicker than removing it.
  Status retire(const Interface &interface);
  // Also removes all that are retired.
  Status remove(const std::vector<Interface> &interfaces);

 private:
  using Visitor = std::function<void(nlmsghdr &)>;

  Status ask(std::uint16_t type, std::uint16_t flags, const std::string &name, const Visitor &fill,
             const std::function<void(const nlmsghdr &)> &read = {});

  std::shared_ptr<mnl_socket> socket_;
  unsigned sequence_ = 0;
  bool was_interrupted_ = false;
};

}  // namespace sfpga
