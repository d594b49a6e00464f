// SPDX-License-Identifier: GPL-2.0-or-later
#include "fixtures.h"
#include "model/network.h"
#include "records/job_record.h"

namespace sfpga::test {
namespace {

// Its nodes are named 0, 1, ..., and its units a, b, ...
Network network_of(const std::string &spec, const JobShape &shape) {
  Network network{{}, spec};
  for (std::size_t node = 0; node < shape.nodes; ++node) {
    Member &member = network.members.emplace_back(Member{std::to_string(node), {}});
    for (std::size_t unit = 0; unit < shape.units; ++unit)
      member.units.push_back({{static_cast<char>('a' + unit)}, "", shape.ports});
  }
  return network;
}

// Each port as node, unit and number, such as 0a1.
std::string wired(const std::string &spec, const JobShape &shape) {
  const auto name = [](const Port &port) {
    return fmt::format("{}{}{}", port.node, static_cast<char>('a' + port.unit), port.number);
  };
  Strings names;
  for (const Link &link : value_of(network_of(spec, shape).links()))
    names.push_back(name(link.from) + "-" + (link.to ? name(*link.to) : "eth"));
  return join(names, " ");
}

Result<Config> with_fabric(const std::string &fabric) {
  return parse(std::string(site_yaml) + "fabric: " + fabric + "\n");
}

}  // namespace

TEST(without_links_every_port_is_on_the_shared_network) {
  expect_eq(wired("", {2, 1, 2}), "0a0-eth 0a1-eth 1a0-eth 1a1-eth");
  expect_eq(wired("none", {2, 1, 2}), "");
  expect_eq(wired("eth, ring", {1, 1, 3}), "0a1-0a0 0a2-eth");
}

TEST(pairs_stay_on_a_node_that_has_two_units) {
  expect_eq(wired("pair", {2, 3, 2}), "0a0-0b0 0a1-0b1 1a0-1b0 1a1-1b1");
  expect_eq(wired("pair", {4, 1, 1}), "0a0-1a0 2a0-3a0");
  expect_error(draw_links("pair", {3, 1}), "an even number of units, and the job has 3");
}

TEST(a_ring_and_a_torus_go_through_the_units_in_order) {
  expect_eq(wired("ring", {1, 3, 2}), "0a1-0b0 0b1-0c0 0c1-0a0");
  expect_eq(wired("TORUS:3x1", {1, 4, 4}), "0a1-0a0 0a3-0b2 0b1-0b0 0b3-0c2 0c1-0c0 0c3-0a2");
  expect_eq(wired("torus:1x2", {2, 1, 4}), "0a1-1a0 0a3-0a2 1a1-0a0 1a3-1a2");
}

TEST(a_clique_needs_one_port_fewer_than_it_has_units) {
  expect_eq(wired("clique", {1, 3, 2}), "0a0-0b0 0a1-0c0 0b1-0c1");
  for (unsigned units = 2; units < 20; ++units) {
    const Drawing drawing = value_of(draw_links("clique", {units, 1}));
    expect_eq(drawing.ports_needed(), units - 1);
    expect_eq(drawing.links.size(), units * (units - 1) / 2);
  }
}

TEST(the_topologies_of_noctua_2) {
  expect_eq(wired("clique", {2, 2, 4}),
            "0a0-1a0 0a1-0b1 0a2-1b2 0a3-1b3 0b0-1b0 0b2-1a2 0b3-1a3 1a1-1b1");
  expect_eq(wired("ringO", {2, 3, 4}),
            "0a1-1a0 1a1-1b0 1b1-0b0 0b1-0a0 0a3-1a2 1a3-1b2 1b3-0b2 0b3-0a2");
  expect_eq(wired("ringN", {2, 2, 4}),
            "0a1-1a0 1a1-0b0 0b1-1b0 1b1-0a0 0a3-1a2 1a3-0b2 0b3-1b2 1b3-0a2");
  expect_eq(wired("ringZ", {2, 2, 4}),
            "0a1-0b0 0b1-1a0 1a1-1b0 1b1-0a0 0a3-0b2 0b3-1a2 1a3-1b2 1b3-0a2");
  expect_eq(wired("torus3", {2, 2, 4}), "0a1-0a0 0a3-0b2 0b1-0b0 0b3-1a2 1a1-1a0 1a3-0a2");
  expect_eq(wired("torus4", {4, 2, 4}), wired("torus:4x2", {4, 2, 4}));
  expect_error(draw_links("torus5", {2, 2}), "it needs 3 nodes, and the job has 2");
  expect_error(draw_links("ringO", {2, 1}), "2 units on each node, and the job has 1");
  expect_error(network_of("ringO", {2, 2, 2}).links(), "need 3 ports on a of 0, which has 2");
}

TEST(links_are_read_as_people_type_them) {
  expect_eq(
      wired(" N0:ACL0:CH1-n01:acl0:ch0,\n eth01-n00:acl0:ch0 n1:acl0:ch1-n1:acl0:ch1,", {2, 1, 2}),
      "0a1-1a0 0a0-eth 1a1-1a1");
  for (const char *wrong :
       {"n00:acl0:ch0", "eth-eth", "n00:acl0-eth", "n00:acl0:ch-eth", "torus:0x1", "torus:2",
        "torus7", "n00:acl0:ch99999999999-eth", "n00:b0:ch0-eth"})
    expect_error(normalised_links(wrong), "is neither a link");
  expect_error(normalised_links(", "), "it is empty");
  expect_error(normalised_links("none,ring"), "stands alone");
}

TEST(a_port_is_in_one_link) {
  expect_error(draw_links("ring,n00:acl1:ch1-eth", {1, 2}),
               "n00:acl1:ch1 is in two links: ring and n00:acl1:ch1-eth");
  expect_error(draw_links("n0:acl0:ch0-eth,n0:acl0:ch0-eth", {1, 1}), "is in two links");
  expect_error(draw_links("n0:acl2:ch0-eth", {1, 2}), "3 units on each node, and the job has 2");
}

TEST(a_huge_job_costs_no_huge_drawing) {
  expect_error(draw_links("ring", {4000000000, 1024}), "at most 4096 units");
  expect_error(draw_links("clique", {2048, 2}), "4096 units would need 4095 ports each");
  expect_error(draw_links("pair", {2048, 2, 64}), "more than 4096 links");
}

TEST(a_record_leaves_out_links_before_nodes) {
  Allocation allocation;
  allocation.network = network_of("torus:40x50", {1000, 2, 4});
  for (int node = 0; node < 200; ++node) allocation.units[std::to_string(node)] = {"a", "b"};
  const std::string text = with_record("", record_of(allocation));
  const JobRecord record = value_of(find_record(text)).value_or(JobRecord{});
  expect(text.size() <= largest_job_record && record.omitted_links > 0);
  expect_eq(record.nodes.size(), 200);
  expect_eq(record.links.size() + record.omitted_links, 4000);
}

TEST(a_fabric_has_defaults) {
  const FabricSettings fabric =
      value_of(with_fabric("{bridge: {namespace: ports}, device: {driver: imex, gres: gpu}}"))
          .fabric;
  expect_eq(Strings{fabric.bridge.port_namespace, fabric.bridge.port_interface,
                    fabric.device.directory, fabric.channel_gres.at(0)},
            {"/run/netns/ports", "{unit}p{port}", "/dev/imex", "gpu"});
  expect(fabric.connects_ports() &&
         !value_of(with_fabric("{device: {driver: imex}}")).fabric.connects_ports());
}

TEST(a_fabric_that_would_not_be_private_is_refused) {
  expect_error(with_fabric("{timeout: 5}"), "give bridge, command or device");
  expect_error(with_fabric("{bridge: {namespace: a}, command: {program: /b}}"), "choose one");
  expect_error(with_fabric("{bridge: {namespace: a, interface: 'x{port}'}}"),
               "needs {unit} and {port}");
  expect_error(with_fabric("{bridge: {namespace: a, interface: {unit}}}"), "put quotes");
  expect_error(with_fabric("{bridge: {namespace: a, trunk: {namespace: a, interface: b}}}"),
               "another namespace");
  expect_error(
      with_fabric("{bridge: {namespace: a, trunk: {namespace: b, interface: b, group: 10.0.0.1}}}"),
      "multicast");
  expect_error(with_fabric("{device: {driver: a, directory: /dev/}}"), "a folder of their own");
  expect_error(with_fabric("{device: {driver: a, gres: 'gpu:a100'}}"), "not a GRES name");
}

}  // namespace sfpga::test
