// SPDX-License-Identifier: GPL-2.0-or-later
// Pools in fpga.yaml, and what a job may ask of them.
#include <netinet/in.h>

#include "confine/address_filter.h"
#include "fixtures.h"
#include "protocol/variables.h"
#include "sched/request.h"
#include "slurm_text/slurm_settings.h"

namespace sfpga::test {
namespace {

Result<Config> parse_changed(std::string_view from, std::string_view to) {
  return parse(replaced(pool_yaml, from, to));
}

Result<Config> with_pool_key(const std::string &line) {
  return parse_changed("    boards:", "    " + line + "\n    boards:");
}

Pool lab_of(const Result<Config> &config) { return value_of(config).pools.at("lab"); }

}  // namespace

TEST(a_slot_has_its_boards_properties_over_its_pools) {
  const Pool pool = lab_of(parse(pool_yaml));
  const std::vector<Slot> slots = pool.slots();
  expect_eq(SlotGrant{"lab", slots}.names(), {"ar0", "ar1", "br0"});
  expect_eq(slots[1].properties, {{"address", "10.0.0.1"}, {"port", "501"}, {"speed", "10G"}});
  expect_eq(slots[2].properties, {{"address", "10.0.0.2"}, {"port", "500"}, {"speed", "100G"}});
  expect_eq(pool.watchers, {"n1", "n2", "n3"});
  const Variables told = variables_for(SlotGrant{"lab", {slots[2], slots[1]}});
  expect_eq(told.at("SLURM_FPGA_REMOTE_SLOTS"), "br0,ar1");
  expect_eq(told.at("SLURM_FPGA_REMOTE_0_SPEED"), "100G");
  expect_eq(told.at("SLURM_FPGA_REMOTE_1_SLOT"), "1");
}

TEST(slots_that_share_an_address_each_get_their_ports) {
  const Pool pool = lab_of(parse_changed("speed: 10G", "speed: 10, data_port: \"60{slot}\""));
  const std::vector<Slot> slots = pool.slots();
  expect_eq(pool.refusal, "");
  expect(slots[1].is_confined && !slots[1].owns_address && slots[2].owns_address);
  expect_eq(slots[1].ports, {601, 501});
}

TEST(a_pool_whose_slots_cannot_be_kept_apart_is_refused_with_the_cause) {
  const std::initializer_list<std::array<const char *, 3>> cases = {
      {"50{slot}", "500", "ar0 and ar1 have the same address and the same port 500"},
      {"port: \"50{slot}\", ", "", "have the same address, so"},
      {"10.0.0.2", "10.0.0.1", "ar0 and br0 have the same address and the same port 500"},
      {"address: 10.0.0.2", "host: 10.0.0.2", "br0 has no 'address' and no 'devices'"}};
  for (const auto &[from, to, cause] : cases) {
    const std::string text = replaced(pool_yaml, from, to);
    expect_text(lab_of(parse(text)).refusal, cause);
    expect_eq(lab_of(parse(text + "    confine: none\n")).refusal, "");
  }
  const Pool shared =
      lab_of(parse(replaced(pool_yaml, "50{slot}", "500") + "    confine: board\n"));
  expect(shared.refusal.empty() && shared.slots()[0].owns_address);
  expect_error(with_pool_key("confine: yes"), "use address, ports, board or none");
}

TEST(only_the_ports_are_closed_at_an_address_of_the_node_itself) {
  const Pools pools = value_of(parse_changed("10.0.0.2", "127.0.0.1")).pools;
  expect(value_of(addresses_to_close(pools, "elsewhere")).empty());
  const Pools aliased = value_of(parse_changed("10.0.0.2", "\"::ffff:10.0.0.1\"")).pools;
  expect_error(addresses_to_close(aliased, "n1"), "is the same as '10.0.0.1'");
  std::multiset<std::pair<std::uint64_t, Closed>> closed;
  for (const auto &[key, how] : value_of(addresses_to_close(pools, "n1")))
    closed.emplace(key.port, how);
  expect(closed ==
         decltype(closed){{0, Closed::all_ports}, {0, Closed::listed_ports}, {htons(500), {}}});
}

TEST(a_pool_of_boards_with_one_slot_gives_whole_boards) {
  const Pool pool = lab_of(parse_changed("slots: 2, ", ""));
  expect(!pool.shares_boards());
  expect_eq(pool.slots()[0].name, "a");
  expect_eq(pool.slots()[0].part(), whole_board);
}

TEST(a_models_regions_are_its_boards_slots) {
  const std::string text =
      replaced(pool_yaml, "backend: command", "backend: command\n    regions: 2");
  expect_eq(lab_of(parse(text)).slots().size(), 4);
  expect_error(parse(replaced(text, "slots: 2", "slots: 3")), "the model net has 2");
}

TEST(a_pool_is_reached_by_the_nodes_that_reach_all_its_boards) {
  const Config config = value_of(parse_changed("name: b,", "name: b, nodes: [n2, n4, n5],"));
  expect_eq(config.pools.at("lab").nodes, {"n2", "n4"});
  expect_eq(config.pools.at("lab").watchers, {"n2", "n4"});
  expect(config.has_agent("n2") && !config.has_agent("n1"));
  expect_error(parse_changed("name: b,", "name: b, nodes: n5,"), "no node reaches all");
}

TEST(devices_mounts_and_probes_have_their_fields_filled_in) {
  const Pool pool = lab_of(with_pool_key(R"(devices: "/dev/{board}-{port}"
    mounts: [/opt/tools, {source: "/srv/{address}", target: "/mnt/{board}", read_only: true}]
    probe: [/bin/ping, -c1, "{address}"])"));
  expect_eq(pool.slots()[1].devices, {"/dev/a-501"});
  expect(pool.slots()[2].mounts ==
         std::vector<Mount>{{"/opt/tools", "/opt/tools"}, {"/srv/10.0.0.2", "/mnt/b", true}});
  expect_eq(pool.boards[1].probe, {"/bin/ping", "-c1", "10.0.0.2"});
}

TEST(each_mistake_in_a_pool_is_named) {
  expect_error(parse_changed("model: net", "model: nett"), "'nett' is not defined");
  expect_error(parse_changed("[blank, scrub]", "[blank]"), "cannot be cleaned");
  expect_error(parse_changed("    nodes: n1,n2,n3,n4\n", ""), "the 'nodes' that reach it");
  expect_error(parse_changed("slots: 2", "slots: 0"), "from 1 to 64");
  expect_error(parse_changed("name: b", "name: a"), "named a too");
  expect_error(parse_changed("name: b", "name: ar1"), "named ar1 too");
  expect_error(parse_changed("name: b", "name: b/c"), "a board's name");
  expect_error(parse_changed("  lab:", "  My Lab:"), "a pool's name");
  expect_error(parse_changed("speed: 10G", "link-speed: 10G"), "a property's name");
  expect_error(parse_changed("speed: 10G", "slot: 1"), "every slot has this already");
  expect_error(parse_changed("speed: 10G", "PORT: 1"), "given twice");
  expect_error(with_pool_key("probed_by: n9"), "n9 does not reach");
  expect_error(with_pool_key("devices: dev/a"), "not an absolute path");
  expect_error(with_pool_key("devices: \"/dev/{adress}\""), "has a field other than");
  expect_error(with_pool_key("probe: [/bin/ping, \"{adress}\"]"), "has a field other than");
  expect_error(with_pool_key("mounts: {source: \"/a/{slot}\", target: /mnt}"), "another mount too");
  expect_error(with_pool_key("mounts: /a:/b"), "a colon");
}

TEST(a_pool_takes_no_model_of_another_back_end) {
  expect_error(parse(std::string(site_yaml) +
                     "pools: {lab: {model: alveo, nodes: n1, boards: [{name: a}]}}\n"),
               "needs 'backend: command'");
}

TEST(a_job_has_one_of_its_pools_licences_for_each_slot) {
  const SlotRequest two = value_of(parse_slot_request("lab:2"));
  expect_eq(value_of(with_pool_license("ansys,fpga_remote_lab:9", two)), "ansys,fpga_remote_lab:2");
  expect_eq(value_of(with_pool_license("a|b", std::nullopt)), "a|b");
  expect_error(with_pool_license("fpga_remote_attic", two), "only with --fpga-remote");
  expect_error(with_pool_license("a|fpga_remote_lab", std::nullopt), "only with --fpga-remote");
  expect_eq(value_of(parse_slot_request("lab")).count, 1);
}

TEST(slurm_needs_a_licence_for_each_slot) {
  const Config config = value_of(parse(pool_yaml));
  value_of(check_pool_license("fpga_channel:9,fpga_remote_lab:3", config.pools.at("lab")));
  for (const char *licenses : {"", "fpga_remote_lab:2", "fpga_remote_lab:4", "fpga_remote_lab2:3"})
    expect_error(check_pool_license(licenses, config.pools.at("lab")), "needs fpga_remote_lab:3");
  expect(contains(accounting_tres(config), "license/fpga_remote_lab"));
}

}  // namespace sfpga::test
