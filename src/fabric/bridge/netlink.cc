// SPDX-License-Identifier: GPL-2.0-or-later
#include "fabric/bridge/netlink.h"

#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>

#include "util/text.h"

namespace sfpga {
namespace {

using Attributes = std::map<std::uint16_t, const nlattr *>;

// libmnl's callbacks are C, so nothing may be thrown through them.
int collect(const nlattr *attribute, void *all) noexcept {
  (*static_cast<Attributes *>(all))[mnl_attr_get_type(attribute)] = attribute;
  return MNL_CB_OK;
}

Interface interface_in(const nlmsghdr &message) {
  Interface found;
  found.index = static_cast<unsigned>(
      static_cast<const ifinfomsg *>(mnl_nlmsg_get_payload(&message))->ifi_index);
  Attributes attributes;
  Attributes details;
  mnl_attr_parse(&message, sizeof(ifinfomsg), collect, &attributes);
  if (attributes.contains(IFLA_LINKINFO))
    mnl_attr_parse_nested(attributes[IFLA_LINKINFO], collect, &details);
  if (attributes.contains(IFLA_IFNAME)) found.name = mnl_attr_get_str(attributes[IFLA_IFNAME]);
  if (attributes.contains(IFLA_MASTER)) found.master = mnl_attr_get_u32(attributes[IFLA_MASTER]);
  if (details.contains(IFLA_INFO_KIND)) found.kind = mnl_attr_get_str(details[IFLA_INFO_KIND]);
  return found;
}

// Interfaces are removed as one group, since the kernel waits for all processors after each
// removal.
void name_doomed_group(nlmsghdr &message) {
  constexpr std::uint32_t doomed = 0x46504741;
  mnl_attr_put_u32(&message, IFLA_GROUP, doomed);
}

ifinfomsg &header_of(nlmsghdr &message) {
  return *static_cast<ifinfomsg *>(mnl_nlmsg_get_payload(&message));
}

void set_flags(nlmsghdr &message, unsigned flags) {
  header_of(message).ifi_flags = header_of(message).ifi_change = flags;
}

// Tells whether any of these messages was marked. libmnl would stop there, and leave the rest
// unread.
bool clear_interruptions(char *messages, int size) {
  bool was_any = false;
  for (auto *message = reinterpret_cast<nlmsghdr *>(messages); mnl_nlmsg_ok(message, size);
       message = mnl_nlmsg_next(message, &size)) {
    was_any = was_any || (message->nlmsg_flags & NLM_F_DUMP_INTR) != 0;
    message->nlmsg_flags &= static_cast<std::uint16_t>(~NLM_F_DUMP_INTR);
  }
  return was_any;
}

// `section` is IFLA_INFO_DATA for the interface itself, or IFLA_INFO_SLAVE_DATA for it as a port.
void put_details(nlmsghdr &message, const char *kind, std::uint16_t section,
                 const std::function<void()> &fill) {
  nlattr *info = mnl_attr_nest_start(&message, IFLA_LINKINFO);
  mnl_attr_put_strz(&message, section == IFLA_INFO_DATA ? IFLA_INFO_KIND : IFLA_INFO_SLAVE_KIND,
                    kind);
  nlattr *data = mnl_attr_nest_start(&message, section);
  fill();
  mnl_attr_nest_end(&message, data);
  mnl_attr_nest_end(&message, info);
}

}  // namespace

Result<Netlink> Netlink::enter(const FileDescriptor &network_namespace) {
  if (setns(network_namespace.get(), CLONE_NEWNET) != 0)
    return fail_errno("it is no network namespace");
  mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
  if (socket == nullptr) return fail_errno("cannot open a netlink socket");
  Netlink netlink;
  netlink.socket_.reset(socket, mnl_socket_close);
  if (mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID) != 0)
    return fail_errno("cannot bind a netlink socket");
  return netlink;
}

Result<std::vector<Interface>> Netlink::interfaces() {
  // The list may lack an interface if another came or went meanwhile, so it is then made anew.
  constexpr int most_tries = 100;
  for (int tries = 0; tries < most_tries; ++tries) {
    std::vector<Interface> found;
    const auto without_counters = [](nlmsghdr &message) {
      mnl_attr_put_u32(&message, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
    };
    const auto add = [&found](const nlmsghdr &message) { found.push_back(interface_in(message)); };
    was_interrupted_ = false;
    TRY(within("cannot list the interfaces",
               ask(RTM_GETLINK, NLM_F_DUMP, "", without_counters, add)));
    if (!was_interrupted_) return found;
  }
  return fail("cannot list the interfaces: they keep changing");
}

Status Netlink::add_bridge(const std::string &name, bool learns) {
  return within("cannot create the bridge " + name,
                ask(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, name, [learns](nlmsghdr &message) {
                  set_flags(message, IFF_UP | IFF_NOARP);
                  put_details(message, "bridge", IFLA_INFO_DATA, [&] {
                    constexpr std::uint16_t all_that_may_be_forwarded = 0xfff8;
                    mnl_attr_put_u8(&message, IFLA_BR_MCAST_SNOOPING, 0);
                    mnl_attr_put_u16(&message, IFLA_BR_GROUP_FWD_MASK, all_that_may_be_forwarded);
                    if (!learns) mnl_attr_put_u32(&message, IFLA_BR_AGEING_TIME, 0);
                  });
                }));
}

Status Netlink::add_tunnel(const std::string &name, const Tunnel &tunnel,
                           const FileDescriptor &place) {
  return within(
      "cannot create the VXLAN interface " + name,
      ask(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, name, [&](nlmsghdr &message) {
        mnl_attr_put_u32(&message, IFLA_NET_NS_FD, static_cast<std::uint32_t>(place.get()));
        put_details(message, "vxlan", IFLA_INFO_DATA, [&] {
          constexpr std::uint32_t most_addresses = 4096;  // A design can invent any number of them.
          mnl_attr_put_u32(&message, IFLA_VXLAN_ID, tunnel.id);
          mnl_attr_put_u32(&message, IFLA_VXLAN_GROUP, inet_addr(tunnel.group.c_str()));
          mnl_attr_put_u32(&message, IFLA_VXLAN_LINK, tunnel.trunk);
          mnl_attr_put_u16(&message, IFLA_VXLAN_PORT, htons(tunnel.udp_port));
          mnl_attr_put_u32(&message, IFLA_VXLAN_LIMIT, most_addresses);
        });
      }));
}

Status Netlink::plug(const std::string &name, unsigned bridge, bool is_looped) {
  const std::string what = "cannot connect the interface " + name;
  TRY(within(what, ask(RTM_NEWLINK, 0, name, [bridge](nlmsghdr &message) {
               set_flags(message, IFF_UP);
               mnl_attr_put_u32(&message, IFLA_MASTER, bridge);
             })));
  if (!is_looped) return {};
  return within(what, ask(RTM_NEWLINK, 0, name, [](nlmsghdr &message) {
                  put_details(message, "bridge", IFLA_INFO_SLAVE_DATA, [&] {
                    mnl_attr_put_u8(&message, IFLA_BRPORT_MODE, BRIDGE_MODE_HAIRPIN);
                  });
                }));
}

Status Netlink::unplug(const std::string &name) {
  return within("cannot disconnect the interface " + name,
                ask(RTM_NEWLINK, 0, name,
                    [](nlmsghdr &message) { mnl_attr_put_u32(&message, IFLA_MASTER, 0); }));
}

Status Netlink::retire(const Interface &interface) {
  const std::string what = "cannot remove " + interface.name;
  TRY(within(what, ask(RTM_NEWLINK, 0, interface.name,
                       [](nlmsghdr &message) { header_of(message).ifi_change = IFF_UP; })));
  return within(what,
                ask(RTM_NEWLINK, 0, fmt::format("fx{}", interface.index), [&](nlmsghdr &message) {
                  header_of(message).ifi_index = static_cast<int>(interface.index);
                  name_doomed_group(message);
                }));
}

Status Netlink::remove(const std::vector<Interface> &interfaces) {
  for (const Interface &interface : interfaces) {
    TRY(within("cannot remove " + interface.name,
               ask(RTM_NEWLINK, 0, interface.name, name_doomed_group)));
  }
  const Status removed = ask(RTM_DELLINK, 0, "", name_doomed_group);
  if (!removed && errno == ENODEV) return {};  // The group is empty.
  return within("cannot remove the interfaces of an old channel", removed);
}

Status Netlink::ask(std::uint16_t type, std::uint16_t flags, const std::string &name,
                    const Visitor &fill, const std::function<void(const nlmsghdr &)> &read) {
  if (name.size() >= IFNAMSIZ) return fail("its name has more than {} characters", IFNAMSIZ - 1);
  std::vector<char> buffer(32768);
  nlmsghdr *message = mnl_nlmsg_put_header(buffer.data());
  message->nlmsg_type = type;
  message->nlmsg_flags = NLM_F_REQUEST | flags | (read ? 0 : NLM_F_ACK);
  message->nlmsg_seq = ++sequence_;
  mnl_nlmsg_put_extra_header(message, sizeof(ifinfomsg));
  if (!name.empty()) mnl_attr_put_strz(message, IFLA_IFNAME, name.c_str());
  fill(*message);
  if (mnl_socket_sendto(socket_.get(), message, message->nlmsg_len) < 0)
    return fail_errno("netlink");
  auto reader = read;
  const auto visit = [](const nlmsghdr *answer, void *data) noexcept {
    if (const auto &wanted = *static_cast<decltype(reader) *>(data)) wanted(*answer);
    return MNL_CB_OK;
  };
  for (int state = MNL_CB_OK; state != MNL_CB_STOP;) {
    const ssize_t size = mnl_socket_recvfrom(socket_.get(), buffer.data(), buffer.size());
    if (size >= 0 && clear_interruptions(buffer.data(), static_cast<int>(size)))
      was_interrupted_ = true;
    if (size >= 0)
      state =
          mnl_cb_run(buffer.data(), static_cast<std::size_t>(size), sequence_, 0, visit, &reader);
    if (size < 0 || state == MNL_CB_ERROR) return fail_errno("netlink");
  }
  return {};
}

}  // namespace sfpga
