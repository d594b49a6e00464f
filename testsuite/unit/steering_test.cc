// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/steering.h"

#include "core/array_tasks.h"
#include "fixtures.h"

namespace sfpga::test {
namespace {

// n1 has one board with each shell, n2 two with the first, and n3 three.
Config two_shells(const std::string &more = "") {
  return value_of(parse(R"(version: 1
models:
  a: {backend: xrt, scrub: none, gres_type: u55c, shell: one, own_type: true}
  b: {backend: xrt, scrub: none, gres_type: u55c, shell: two}
nodes:
  - {names: n1, boards: [{model: a, address: "01:00.1"}, {model: b, address: "02:00.1"}]}
  - {names: n2, boards: [{model: a, address: "01:00.1"}, {model: a, address: "02:00.1"}]}
  - names: n3
    boards: [{model: a, address: "01:00.1"}, {model: a, address: "02:00.1"}, {model: a, address: "03:00.1"}]
)" + more));
}

Hosts hosts_of(const Config &config) {
  Hosts hosts;
  for (const NodeGroup &group : config.groups) hosts.push_back({group.nodes[0], &group.layout});
  return hosts;
}

Design built_for(const std::string &shell, const std::string &task = "") {
  Design design{"fft"};
  design.images.emplace_back().shell = shell;
  design.task = task;
  return design;
}

std::string course(const Designs &designs, std::uint64_t count, std::string_view constraint = "") {
  const Config config = two_shells();
  Hosts hosts = hosts_of(config);
  for (Host &host : hosts) host.is_allowed = may_satisfy(constraint, host.layout->features());
  Needs needs({"u55c", count}, designs, constraint);
  const auto found = steer(needs, hosts, 1);
  return found ? found->type + " -" + join(found->excluded) : found.error().message;
}

}  // namespace

TEST(models_get_types_of_their_own_only_where_no_name_tells_them_apart_or_on_request) {
  expect_eq(two_shells().layout_of("n1")->gres(),
            "fpga:board:2,fpga:u55c:2,fpga:a-board:1,fpga:b-board:1");
  expect_eq(two_shells().layout_of("n2")->gres(), "fpga:board:2,fpga:u55c:2,fpga:a-board:2");
  expect_eq(site().layout_of("n1")->gres(), "fpga:tenant:8,fpga:board:2");
}

TEST(a_job_takes_the_type_that_leaves_it_most_room) {
  expect_eq(course({built_for("")}, 1), "u55c -");
  expect_eq(course({built_for("one")}, 1), "a-board -");
  expect_eq(course({built_for("one")}, 2), "u55c -n1");
  expect_eq(course({built_for("two")}, 1), "b-board -");
  expect_eq(course({built_for("one"), built_for("two")}, 2), "u55c -n2,n3");
  expect_text(course({built_for("two")}, 2), "no node has 2 units");
}

TEST(every_task_of_an_array_must_fit) {
  expect_eq(course({built_for("", "0"), built_for("two", "1")}, 1), "b-board -");
  expect_text(course({built_for("two", "0"), built_for("three", "1")}, 1), "no node has");
}

TEST(a_constraint_chooses_among_a_nodes_boards) {
  expect_eq(course({}, 1, "two"), "b-board -");
  expect_eq(course({}, 1, "one|two"), "u55c -");
  expect_eq(course({}, 2, "one&two"), "u55c -");
  expect_eq(course({}, 2, "one"), "u55c -n1");
  expect_eq(course({}, 2, "two"), "u55c -");
}

TEST(all_is_the_fewest_that_a_node_open_to_the_job_has) {
  const Config config =
      two_shells("partitions: {p: {default_gres: 'fpga:u55c:all'}, q: {default_gres: 'fpga:3'}}");
  Hosts hosts = hosts_of(config);
  const auto count = [&](const Strings &partitions, std::size_t nodes) {
    return default_request(config.default_requests, partitions, hosts, nodes)
        .value_or(Request{})
        .count;
  };
  expect_eq(count({"p"}, 1), 2);
  expect_eq(count({"q"}, 1), 3);
  expect_eq(count({"q"}, 2), 0);
  expect_eq(count({"p", "q"}, 1), 0);
  hosts[0].is_allowed = hosts[1].is_allowed = false;
  expect_eq(count({"p"}, 1), 3);
}

TEST(the_keys_for_users_and_partitions_name_their_mistakes) {
  const auto expect_refusal = [](const std::string &line, std::string_view text,
                                 Place place = here()) {
    expect_error(parse(site_yaml + line), text, place);
  };
  expect_refusal("partitions: {p: {default_gres: 'gpu:1'}}", "is not a request such as");
  expect_refusal("partitions: {p: {default_gres: 'fpga:board:0'}}", "is not a request such as");
  expect_refusal("partitions: {p: {default_gres: 'fpga:u280:1'}}", "no node has the type 'u280'");
  expect_refusal("partitions: {p: {default_gres: 'fpga:board:3'}}", "no node has more than 2");
  expect_refusal("snapshot_dir: /scratch/all", "must differ for each user");
  expect_refusal("user_designs_on_regions: {users: [a]}", "unknown key");
  expect_refusal("actions: {a: {program: [/bin/x, '{argument}']}}", "has a field other than");
  expect_refusal("actions: {a: {program: [/bin/x, {address}]}}", "put quotes around");
  expect_refusal("actions: {a: {program: /bin/x --force}}", "no shell reads this");
  expect_refusal("actions: {a: {program: /bin/x, models: gone}}", "'gone' is not defined");
}

TEST(an_arrays_tasks_are_those_that_slurm_makes) {
  using Tasks = std::vector<std::uint64_t>;
  expect_eq(value_of(parse_array_tasks("7,0-4:2,2%3", 10)), Tasks{0, 2, 4, 7});
  expect_eq(value_of(parse_array_tasks("[1-2]", 10)), Tasks{1, 2});
  for (const char *array : {"", "a", "3-1", "1-2:0", "1-2-3", "1,,2", "99999999999999999999"})
    expect(!parse_array_tasks(array, 10));
  expect_error(parse_array_tasks("0-4000000000", 10), "at most 10 tasks");
  expect_eq(for_task("k%a-%3a-%%a-%20b-%", 7), "k7-007-%a-%20b-%");
}

}  // namespace sfpga::test
