// SPDX-License-Identifier: GPL-2.0-or-later
// The fabric for ports that are network interfaces of their node. Each link is a Linux bridge, and
// so is a channel's shared network. VXLAN carries those that span nodes.
#include "fabric/fabric.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <unistd.h>

#include "fabric/bridge/netlink.h"

namespace sfpga {
namespace {

// A channel has segments: 0 is its shared network, and a link is numbered after its first port. The
// bridge of segment 3 of channel 100 is fb100.3, and its tunnel ft100.3.
const std::string bridge_prefix = "fb";
const std::string tunnel_prefix = "ft";
constexpr std::size_t segments_per_channel = 4096;

struct Segment {
  std::size_t number = 0;
  Strings interfaces;  // Only those of this node are listed.
  bool is_loop = false;
  bool spans_nodes = false;
};

// Gives nothing for an interface that is not ours.
std::optional<std::uint64_t> channel_of(const Interface &interface) {
  const bool is_ours = (interface.kind == "bridge" && interface.name.starts_with(bridge_prefix)) ||
                       (interface.kind == "vxlan" && interface.name.starts_with(tunnel_prefix));
  const Strings numbers =
      is_ours ? split(interface.name.substr(bridge_prefix.size()), ".") : Strings{};
  return numbers.size() == 2 && parse_unsigned(numbers[1]) ? parse_unsigned(numbers[0])
                                                           : std::nullopt;
}

// A VNI has 24 bits. The part of the channel that does not fit goes into the UDP port.
Tunnel tunnel_of(Channel channel, std::size_t segment) {
  constexpr unsigned channels_per_port = (1U << 24U) / segments_per_channel;
  constexpr unsigned first_udp_port = 4789;
  return {static_cast<std::uint32_t>(channel % channels_per_port * segments_per_channel + segment),
          static_cast<std::uint16_t>(first_udp_port + channel / channels_per_port), "", 0};
}

// The namespace's own stack must neither speak to a design nor filter its frames.
void silence_namespace() {
  const std::initializer_list<std::pair<const char *, const char *>> settings = {
      {"ipv6/conf/all/disable_ipv6", "1"},
      {"bridge/bridge-nf-call-iptables", "0"},
      {"bridge/bridge-nf-call-ip6tables", "0"},
      {"bridge/bridge-nf-call-arptables", "0"}};
  for (const auto &[name, value] : settings) {
    // A kernel that lacks the setting lacks what it turns off.
    if (const auto file = open_file(Path("/proc/sys/net") / name, O_WRONLY))
      static_cast<void>(write_all(file->get(), value));
  }
}

bool is_same_file(const Path &left, const Path &right) {
  std::error_code missing;
  return std::filesystem::equivalent(left, right, missing);
}

class BridgeFabric : public Fabric {
 public:
  BridgeFabric(BridgeSettings settings, std::string node)
      : settings_(std::move(settings)), node_(std::move(node)) {}

  // What this process does next must not happen among the designs' ports.
  ~BridgeFabric() override {
    if (home_ && setns(home_.get(), CLONE_NEWNET) != 0) std::abort();
  }

  Status connect(const Attachment &attachment) override {
    const std::vector<Segment> segments = TRY(segments_of(attachment.network));
    if (segments.empty()) return {};
    if (std::ranges::any_of(segments, &Segment::spans_nodes)) TRY(find_trunk());
    TRY(enter_ports());
    for (const Segment &segment : segments) TRY(build(attachment.channel, segment));
    return {};
  }

  Status disconnect(const Attachment &attachment) override {
    if (!path_exists(ports_file())) return {};  // The bridges have gone with their namespace.
    TRY(enter_ports());
    const Strings own = own_interfaces(attachment.network);
    const std::vector<Interface> all = TRY(ports_->interfaces());
    std::vector<Interface> doomed;
    for (const Interface &bridge : all) {
      if (channel_of(bridge) != attachment.channel || bridge.master != 0) continue;
      std::vector<Interface> parts{bridge};
      bool is_needed = false;  // Another component of a heterogeneous job may still use the bridge.
      for (const Interface &member : all) {
        if (member.master != bridge.index) continue;
        if (channel_of(member)) {
          parts.push_back(member);
        } else if (contains(own, member.name) || !attachment.network.is_component) {
          TRY(ports_->unplug(member.name));
        } else {
          is_needed = true;
        }
      }
      if (!is_needed) append(doomed, parts);
    }
    // A tunnel has to be gone before the channel's next job can have one with its id.
    if (contains(doomed, "vxlan", &Interface::kind)) return ports_->remove(doomed);
    for (const Interface &bridge : doomed) TRY(ports_->retire(bridge));
    return {};
  }

  // This takes no lock, or other jobs would wait for the kernel too.
  Status tidy() override {
    if (!path_exists(ports_file())) return {};
    return TRY(Netlink::enter(TRY(open_namespace(ports_file())))).remove({});
  }

  Status check(const Attachment &attachment) override {
    if (!settings_.trunk_namespace.empty()) TRY(find_trunk());
    TRY(enter_ports());
    for (const std::string &name : own_interfaces(attachment.network)) {
      if (TRY(index_of(*ports_, name)) == 0)
        return fail("{} has no interface {}", ports_file().native(), name);
    }
    return {};
  }

  Status sweep(const std::set<Channel> &in_use) override {
    TRY(enter_ports());
    const auto is_stale = [&in_use](const Interface &interface) {
      return channel_of(interface) && !contains(in_use, channel_of(interface));
    };
    return ports_->remove(filtered(TRY(ports_->interfaces()), is_stale));
  }

 private:
  std::string filled(const std::string &pattern) const {
    return fill_in(pattern, {{"node", node_}});
  }
  Path ports_file() const { return filled(settings_.port_namespace); }

  std::string interface_of(const Network &network, const Port &port) const {
    return fill_in(settings_.port_interface, {{"node", node_},
                                              {"unit", network.unit_of(port).name},
                                              {"port", std::to_string(port.number)}});
  }

  Strings own_interfaces(const Network &network) const {
    Strings names;
    for (const Port &port : network.ports()) {
      if (network.node_of(port) == node_) names.push_back(interface_of(network, port));
    }
    return names;
  }

  // Gives the segments that have a port of this node.
  Result<std::vector<Segment>> segments_of(const Network &network) const {
    const std::vector<Port> ports = network.ports();
    std::map<std::size_t, Segment> by_number;
    for (const Link &link : TRY(network.links())) {
      const auto place =
          static_cast<std::size_t>(std::ranges::lower_bound(ports, link.from) - ports.begin());
      const std::size_t number = link.to ? 1 + network.first_port + place : 0;
      if (number >= segments_per_channel)
        return fail("bridges link only a job's first {} ports", segments_per_channel - 1);
      Segment &segment = by_number[number];
      segment.number = number;
      segment.is_loop = link.to == link.from;
      for (const Port &end : std::set{link.from, link.to.value_or(link.from)}) {
        if (network.node_of(end) == node_) segment.interfaces.push_back(interface_of(network, end));
        segment.spans_nodes = segment.spans_nodes || network.node_of(end) != node_;
      }
    }
    // The other components of a heterogeneous job may be on any node.
    if (network.is_component && !settings_.trunk_namespace.empty()) by_number[0].spans_nodes = true;
    std::vector<Segment> segments;
    for (const auto &[number, segment] : by_number) {
      if (!segment.interfaces.empty()) segments.push_back(segment);
    }
    return segments;
  }

  // Refuses the namespace of sfpgad, since users' processes live there and could send and listen.
  Result<FileDescriptor> open_namespace(const Path &file) {
    if (is_same_file(file, fmt::format("/proc/{}/ns/net", getppid())))
      return fail("{} is the network namespace of sfpgad; the fabric needs its own", file.native());
    if (!home_) home_ = TRY(open_file("/proc/self/ns/net", O_RDONLY));
    return open_file(file, O_RDONLY);
  }

  Status find_trunk() {
    if (settings_.trunk_namespace.empty())
      return fail("it spans nodes, and the bridge fabric of fpga.yaml has no trunk");
    const Path file = filled(settings_.trunk_namespace);
    if (is_same_file(file, ports_file()))
      return fail("{} is the namespace of the ports; the trunk needs its own", file.native());
    trunk_ = TRY(within(file.native(), Netlink::enter(TRY(open_namespace(file)))));
    trunk_index_ = TRY(index_of(*trunk_, filled(settings_.trunk_interface)));
    if (trunk_index_ != 0) return {};
    return fail("{} has no interface {}", file.native(), filled(settings_.trunk_interface));
  }

  // Enters the ports' namespace and locks it, since two jobs can share a bridge.
  Status enter_ports() {
    namespace_ = TRY(open_namespace(ports_file()));
    if (flock(namespace_.get(), LOCK_EX) != 0)
      return fail_errno("cannot lock {}", ports_file().native());
    ports_ = TRY(within(ports_file().native(), Netlink::enter(namespace_)));
    silence_namespace();
    return {};
  }

  // Gives 0 if there is no such interface.
  static Result<unsigned> index_of(Netlink &netlink, const std::string &name) {
    const std::vector<Interface> all = TRY(netlink.interfaces());
    const auto found = std::ranges::find(all, name, &Interface::name);
    return found != all.end() ? found->index : 0;
  }

  Status build(Channel channel, const Segment &segment) {
    const std::string suffix = fmt::format("{}.{}", channel, segment.number);
    if (TRY(index_of(*ports_, bridge_prefix + suffix)) == 0)
      TRY(ports_->add_bridge(bridge_prefix + suffix, segment.number == 0));
    const unsigned bridge = TRY(index_of(*ports_, bridge_prefix + suffix));
    for (const std::string &name : segment.interfaces)
      TRY(ports_->plug(name, bridge, segment.is_loop));
    if (!segment.spans_nodes) return {};
    Tunnel tunnel = tunnel_of(channel, segment.number);
    tunnel.group = settings_.group;
    tunnel.trunk = trunk_index_;
    if (TRY(index_of(*ports_, tunnel_prefix + suffix)) == 0)
      TRY(trunk_->add_tunnel(tunnel_prefix + suffix, tunnel, namespace_));
    return ports_->plug(tunnel_prefix + suffix, bridge, false);
  }

  const BridgeSettings settings_;
  const std::string node_;
  FileDescriptor home_;       // The network namespace that this process came from.
  FileDescriptor namespace_;  // The ports' network namespace.
  std::optional<Netlink> ports_;
  std::optional<Netlink> trunk_;
  unsigned trunk_index_ = 0;
};

}  // namespace

std::unique_ptr<Fabric> make_bridge_fabric(const BridgeSettings &settings,
                                           const std::string &node) {
  return std::make_unique<BridgeFabric>(settings, node);
}

}  // namespace sfpga
