// SPDX-License-Identifier: GPL-2.0-or-later
#include "fixtures.h"
#include "sched/hosts.h"
#include "sched/outlook.h"
#include "slurm_text/job_options.h"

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

Design built_for(const std::string &shell) {
  Design design{"fft"};
  design.images.emplace_back().shell = shell;
  return design;
}

// What it gets of each idle node.
std::string placed(const Designs &designs, std::uint64_t count, std::string_view constraint = "") {
  const Config config = two_shells();
  Demand demand(config, {{"u55c", count}}, designs, constraint);
  Strings places;
  for (const Host &host : hosts_of(config)) {
    const auto picks = demand.place(*host.layout, {}, demand.counts());
    if (picks && may_satisfy(constraint, host.layout->features()))
      places.push_back(host.name + ":" + join(host.layout->unit_names(all_bits(*picks))));
  }
  return join(places, " ");
}

// In site()'s n1, bits 0 to 7 are regions, and 8 and 9 their boards.
std::string soonest(const Requests &requests, const Tenancies &leaving, const Bits &closed = {}) {
  const Config config = site();
  const Layout &layout = *config.layout_of("n1");
  Demand demand(config, requests, {}, "");
  Bits held;
  for (const Tenancy &tenancy : leaving) append(held, tenancy.bits);
  const auto picks = soonest_picks(demand, layout, held, closed, leaving);
  return picks ? join(layout.unit_names(all_bits(*picks))) : "never";
}

// For each number of boards, the most regions that any choice of so many leaves.
std::map<std::size_t, std::size_t> most_regions_by_boards(const Layout &layout, const Bits &held) {
  const Bits boards = layout.bits_of_type(board_type);
  std::map<std::size_t, std::size_t> most_regions;
  for (unsigned choice = 1; choice < 1U << boards.size(); ++choice) {
    Bits taken = held;
    for (std::size_t nth = 0; nth < boards.size(); ++nth) {
      if ((choice >> nth & 1U) != 0 && !layout.blocked_by(held)[boards[nth]])
        taken.push_back(boards[nth]);
    }
    std::size_t &most = most_regions[taken.size() - held.size()];
    while (place(layout, taken, tenant_type, most + 1, Placement::first_fit)) ++most;
  }
  return most_regions;
}

}  // namespace

TEST(models_get_types_of_their_own_only_where_no_name_tells_them_apart_or_on_request) {
  expect_eq(two_shells().layout_of("n1")->gres(),
            "fpga:board:2,fpga:u55c:2,fpga:a-board:1,fpga:b-board:1");
  expect_eq(two_shells().layout_of("n2")->gres(), "fpga:board:2,fpga:u55c:2,fpga:a-board:2");
  expect_eq(site().layout_of("n1")->gres(), "fpga:tenant:8,fpga:board:2");
}

TEST(a_job_gets_only_the_units_that_its_designs_fit) {
  expect_eq(placed({built_for("")}, 2), "n1:b0,b1 n2:b0,b1 n3:b0,b1");
  expect_eq(placed({built_for("one")}, 2), "n2:b0,b1 n3:b0,b1");
  expect_eq(placed({built_for("two")}, 1), "n1:b1");
  expect_eq(placed({built_for("one"), built_for("two")}, 2), "n1:b0,b1");
  expect_eq(placed({built_for("two")}, 2), "");
}

TEST(a_constraint_chooses_among_a_nodes_boards) {
  expect_eq(placed({}, 1, "two"), "n1:b1");
  expect_eq(placed({}, 2, "one|two"), "n1:b0,b1 n2:b0,b1 n3:b0,b1");
  expect_eq(placed({}, 2, "one&two"), "n1:b0,b1");
  expect_eq(placed({}, 2, "one"), "n2:b0,b1 n3:b0,b1");
  expect_eq(placed({}, 2, "two"), "n1:b0,b1");
}

TEST(counts_suffice_only_where_any_free_units_will_do) {
  const auto suffice = [](const Config &config, const Requests &requests, const Designs &designs) {
    Demand demand(config, requests, designs, "");
    return counts_suffice(demand, hosts_of(config));
  };
  expect(suffice(two_shells(), {{"u55c", 1}}, {built_for("")}));
  expect(suffice(two_shells(), {{"a-board", 1}}, {built_for("one")}));
  expect(!suffice(two_shells(), {{"u55c", 1}}, {built_for("one")}));
  expect(suffice(site(), {{"small", 1}, {"large", 1}}, {}));
  expect(!suffice(site(), {{"board", 1}, {"tenant", 1}}, {}));
}

// Against every way to choose the boards, in every state of a node with boards of three sizes.
TEST(boards_and_regions_are_placed_together_whenever_they_can_be) {
  const Layout layout = plain_layout({3, 1, 2, 0});
  const Config config;
  for (unsigned state = 0; state < 1U << layout.offers().size(); ++state) {
    Bits held;
    for (std::size_t bit = 0; bit < layout.offers().size(); ++bit) {
      if ((state >> bit & 1U) != 0) held.push_back(bit);
    }
    auto most_regions = most_regions_by_boards(layout, held);
    for (std::size_t count = 1; count <= 3; ++count) {
      for (std::size_t regions = 1; regions <= 5; ++regions) {
        Demand demand(config, {{tenant_type, regions}, {board_type, count}}, {}, "");
        const auto picks = demand.place(layout, held, demand.counts(), Placement::pack);
        expect_eq(picks.has_value(), regions <= most_regions[count]);
        for (const std::size_t bit : picks ? (*picks)[0] : Bits{})
          expect(!layout.blocked_by((*picks)[1])[bit]);
      }
    }
  }
}

TEST(the_soonest_units_need_no_job_gone_that_is_not_in_the_way) {
  const Requests both{{"board", 1}, {"tenant", 2}};
  expect_eq(soonest(both, {{1, {0}}}), "b0r1,b0r2,b1");
  expect_eq(soonest(both, {{1, {0}}, {2, {4}}, {3, {1}}}), "b0r2,b0r3,b1");
  expect_eq(soonest(both, {{1, {0}}}, {4}), "b0,b1r1,b1r2");
  expect_eq(soonest(both, {}, {0, 4}), "never");
}

TEST(no_start_is_earlier_than_the_end_of_the_jobs_in_its_way) {
  const Config config = site();
  const Layout &layout = *config.layout_of("n1");
  const auto times = free_times(layout, {{1, {0}, 100}, {2, {1}, 300}, {3, {9}, 200}});
  const auto start = [&](const Request &request, const Bits &closed = {}) {
    Demand demand(config, {request}, {}, "");
    return earliest_start(demand, layout, times, closed);
  };
  expect_eq(start({"tenant", 2}), 0);
  expect_eq(start({"tenant", 3}), 100);
  expect_eq(start({"board", 1}), 200);
  expect_eq(start({"board", 1}, {4}), 300);
  expect_eq(start({"board", 2}, {4}), never_free);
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
