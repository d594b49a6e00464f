// SPDX-License-Identifier: GPL-2.0-or-later
#include "confine/address_programs.h"

#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include <cstddef>

#include "confine/bpf_assembler.h"

namespace sfpga {
namespace {

// A job's cgroup is three or four levels down, or a few more in a container.
constexpr int deepest_cgroup = 16;

using bpf_register::context;
using bpf_register::result;
using bpf_register::stack;
// Calls keep these two registers.
constexpr std::uint8_t closed = BPF_REG_7;
constexpr std::uint8_t port = BPF_REG_8;

// The stack has one AddressKey, and below it a packet's header.
constexpr int key = -static_cast<int>(sizeof(AddressKey));
constexpr int key_cgroup = key + static_cast<int>(offsetof(AddressKey, cgroup));
constexpr int key_port = key + static_cast<int>(offsetof(AddressKey, port));
constexpr int key_ipv4 = key + 12;
constexpr int header = key - static_cast<int>(sizeof(ip6_hdr));

enum class Label { allow, deny, ipv6, address_is_known, port_is_known, port_is_closed };

using Assembler = BpfAssembler<Label>;

// Copies an address of `words` 32-bit words to the end of the key's address.
void take_address(Assembler &code, std::uint8_t base, int offset, int words) {
  if (words == 1) code.store_value(BPF_H, key_ipv4 - 2, 0xffff);
  for (int word = 0; word < words; ++word) {
    code.load(BPF_W, result, base, offset + 4 * word);
    code.store(BPF_W, key_ipv4 - 4 * (words - 1 - word), result);
  }
}

// This one look-up is all that the node's other traffic costs.
void allow_unless_closed(Assembler &code) {
  code.look_up_key();
  code.jump_if(BPF_JEQ, result, 0, Label::allow);
  code.load(BPF_W, closed, result, 0);
}

// `find_ancestor` leaves the id of the cgroup at a level in `result`, or 0 below the last.
template <typename FindAncestor>
std::vector<bpf_insn> decide_by_cgroup(Assembler &code, FindAncestor find_ancestor) {
  code.jump_if(BPF_JEQ, closed, static_cast<int>(Closed::all_ports), Label::port_is_closed);
  code.jump_if(BPF_JEQ, port, 0, Label::allow);
  code.store(BPF_DW, key_port, port);
  code.look_up_key();
  code.jump_if(BPF_JEQ, result, 0, Label::allow);

  code.mark(Label::port_is_closed);
  for (int level = 1; level <= deepest_cgroup; ++level) {
    find_ancestor(level);
    code.jump_if(BPF_JEQ, result, 0, Label::deny);
    code.store(BPF_DW, key_cgroup, result);
    code.store_value(BPF_DW, key_port, 0);
    code.look_up_key();
    code.jump_if(BPF_JNE, result, 0, Label::allow);
    code.store(BPF_DW, key_port, port);
    code.look_up_key();
    code.jump_if(BPF_JNE, result, 0, Label::allow);
  }
  return code.finish();
}

CgroupProgram on_connect(int map, bpf_attach_type hook) {
  Assembler code(map, key, header);
  if (hook == BPF_CGROUP_INET4_CONNECT) {
    take_address(code, context, offsetof(bpf_sock_addr, user_ip4), 1);
  } else {
    take_address(code, context, offsetof(bpf_sock_addr, user_ip6), 4);
  }
  allow_unless_closed(code);
  code.call(BPF_FUNC_get_current_uid_gid);
  code.compute(BPF_LSH, result, 32);  // The upper half is the group.
  code.jump_if(BPF_JEQ, result, 0, Label::allow);
  code.load(BPF_W, port, context, offsetof(bpf_sock_addr, user_port));
  return {BPF_PROG_TYPE_CGROUP_SOCK_ADDR, hook, decide_by_cgroup(code, [&code](int level) {
            code.set(BPF_REG_1, level);
            code.call(BPF_FUNC_get_current_ancestor_cgroup_id);
          })};
}

// The packet's bytes from the offset in BPF_REG_2 go to `header`, or zeros if it has too few.
void read_packet(Assembler &code, int size) {
  code.copy(BPF_REG_1, context);
  code.point_at(BPF_REG_3, header);
  code.set(BPF_REG_4, size);
  code.call(BPF_FUNC_skb_load_bytes);
}

// A packet is judged by the other end: where it goes to, or where it comes from. Until the port is
// known, `port` has the length of the IP header.
CgroupProgram on_packet(int map, bpf_attach_type hook) {
  const bool is_sent = hook == BPF_CGROUP_INET_EGRESS;
  const auto in_header = [](std::size_t offset) { return header + static_cast<int>(offset); };
  constexpr std::uint8_t protocol = BPF_REG_9;
  Assembler code(map, key, header);
  code.set(BPF_REG_2, 0);
  read_packet(code, sizeof(iphdr));
  code.load(BPF_B, port, stack, header);
  code.jump_if(BPF_JGE, port, 6 << 4, Label::ipv6);  // The version is the upper half of that byte.
  code.compute(BPF_AND, port, 0xf);
  code.compute(BPF_MUL, port, 4);
  code.load(BPF_B, protocol, stack, in_header(offsetof(iphdr, protocol)));
  take_address(code, stack, in_header(is_sent ? offsetof(iphdr, daddr) : offsetof(iphdr, saddr)),
               1);
  code.jump(Label::address_is_known);

  code.mark(Label::ipv6);
  code.set(BPF_REG_2, 0);
  read_packet(code, sizeof(ip6_hdr));
  code.set(port, sizeof(ip6_hdr));
  code.load(BPF_B, protocol, stack, in_header(offsetof(ip6_hdr, ip6_nxt)));
  take_address(code, stack,
               in_header(is_sent ? offsetof(ip6_hdr, ip6_dst) : offsetof(ip6_hdr, ip6_src)), 4);

  code.mark(Label::address_is_known);
  allow_unless_closed(code);
  code.copy(BPF_REG_1, context);
  code.call(BPF_FUNC_get_socket_uid);
  code.jump_if(BPF_JEQ, result, 0, Label::allow);

  // The ports are further on behind one of these headers, so such a packet cannot be told apart.
  for (const int extension : std::array<int, 3>{IPPROTO_HOPOPTS, IPPROTO_ROUTING, IPPROTO_DSTOPTS})
    code.jump_if(BPF_JEQ, protocol, extension, Label::deny);
  code.copy(BPF_REG_2, port);
  read_packet(code, 4);
  code.load(BPF_H, port, stack, header + (is_sent ? 2 : 0));
  for (const int with_ports :
       std::array<int, 4>{IPPROTO_TCP, IPPROTO_UDP, IPPROTO_UDPLITE, IPPROTO_SCTP})
    code.jump_if(BPF_JEQ, protocol, with_ports, Label::port_is_known);
  code.set(port, 0);
  code.mark(Label::port_is_known);

  return {BPF_PROG_TYPE_CGROUP_SKB, hook, decide_by_cgroup(code, [&code](int level) {
            code.copy(BPF_REG_1, context);
            code.set(BPF_REG_2, level);
            code.call(BPF_FUNC_skb_ancestor_cgroup_id);
          })};
}

}  // namespace

std::vector<CgroupProgram> address_programs(int map) {
  return {on_packet(map, BPF_CGROUP_INET_EGRESS), on_packet(map, BPF_CGROUP_INET_INGRESS),
          on_connect(map, BPF_CGROUP_INET4_CONNECT), on_connect(map, BPF_CGROUP_INET6_CONNECT)};
}

}  // namespace sfpga
