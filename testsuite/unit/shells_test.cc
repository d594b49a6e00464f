// SPDX-License-Identifier: GPL-2.0-or-later
#include "fixtures.h"
#include "sched/demand.h"
#include "slurm_text/job_options.h"

namespace sfpga::test {
namespace {

std::string two_boards_with(const std::string &keys) {
  return R"(version: 1
models:
  m: {)" +
         keys + R"(}
nodes:
  - {names: n1, boards: [{model: m, address: "01:00.1"}, {model: m, address: "02:00.1"}]}
)";
}

const std::string emulated =
    "backend: emulator, emulator: {hardware_dir: /h, device_dir: /d}, regions: 2, ";

// Gives the units, and then the boards' shells. Bits 0 to 3 are regions.
std::string switched(const Request &request, std::string_view constraint, const BoardShells &shells,
                     const Bits &held = {}, const Designs &designs = {}) {
  const Config config = value_of(parse(two_boards_with(emulated + "shells: [a, b]")));
  const Layout &layout = *config.layout_of("n1");
  Demand demand(config, {request}, designs, constraint);
  const auto picks = demand.place(layout, held, demand.counts(), Placement::first_fit, {}, shells);
  if (!picks) return "waits";
  return join(layout.unit_names(all_bits(*picks))) + " " +
         join(demand.shells_after(layout, *picks, shells));
}

Design design_for_shell(const std::string &shell) {
  Design design{"fft"};
  design.images.emplace_back().shell = shell;
  return design;
}

}  // namespace

TEST(a_board_that_has_the_shell_is_preferred_and_no_more_are_switched_than_must_be) {
  expect_eq(switched({"board", 1}, "b", {"a", "b"}), "b1 a,b");
  expect_eq(switched({"board", 1}, "b", {"a", "a"}), "b0 b,a");
  expect_eq(switched({"tenant", 2}, "b", {"a", "a"}), "b0r0,b0r1 b,a");
  expect_eq(switched({"board", 1}, "a|b", {"b", "a"}), "b0 b,a");
  expect_eq(switched({"board", 1}, "", {"a", "b"}, {}, {design_for_shell("b")}), "b1 a,b");
  expect_eq(
      switched({"board", 2}, "", {"a", "a"}, {}, {design_for_shell("b"), design_for_shell("a")}),
      "b0,b1 b,a");
}

TEST(a_board_with_a_tenant_keeps_its_shell) {
  expect_eq(switched({"tenant", 1}, "b", {"a", "a"}, {0}), "b1r0 a,b");
  expect_eq(switched({"tenant", 1}, "b", {"a", "a"}, {0, 2}), "waits");
  expect_eq(switched({"tenant", 1}, "a", {"a", "a"}, {0, 2}), "b0r1 a,a");
}

TEST(shells_that_no_job_could_get_are_refused_with_the_cause) {
  const auto refuses = [](const std::string &keys, std::string_view cause) {
    expect_error(parse(two_boards_with(keys)), cause);
  };
  refuses(emulated + "shell: a, shells: [a, b]", "either 'shell' or 'shells'");
  refuses(emulated + "shells: [a, 'b c']", "letters, digits");
  refuses("backend: dfl, scrub: none, shells: [a, b]", "flash and a reboot");
  refuses("backend: xrt, scrub: none, shells: [a, b]", "'image'");
  refuses("backend: xrt, scrub: none, shells: {a: {image: /a.mcs}}", "flash and a reboot");
  value_of(parse(two_boards_with("backend: xrt, scrub: none, shells: {a: {image: /a.xsabin}}")));
}

TEST(a_constraint_with_counts_is_taken_apart) {
  const auto parts = [](std::string_view constraint) {
    return join(transformed(counted_features(constraint),
                            [](const FeatureCount &part) {
                              return fmt::format("{}:{}", part.features, part.count);
                            }),
                " ");
  };
  expect_eq(parts("[a*2&(b|c)*1]&d"), "a:2 (b|c):1 d:0");
  expect_eq(parts("a&b"), "");
}

TEST(a_job_for_two_regions_is_due_when_the_first_board_that_will_do_is_empty) {
  const Layout layout = plain_layout({2, 2});
  // b0 has the shell, and is full until after the one tenant of b1 has left.
  expect(hidden_until_switch(layout, {0, 1, 2, 3}, {2, 3}, 2, {0, 1, 2}, {{1, {2}}, {2, {0, 1}}})
             .empty());
  expect(hidden_until_switch(layout, {0, 1, 2, 3}, {2, 3}, 1, {0, 1, 2}, {{1, {2}}, {2, {0, 1}}}) ==
         Bits{3});
}

}  // namespace sfpga::test
