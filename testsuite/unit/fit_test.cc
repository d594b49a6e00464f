// SPDX-License-Identifier: GPL-2.0-or-later
// Which designs fit which units, and where a job is placed for them.
#include "model/fit.h"

#include "fixtures.h"
#include "sched/hosts.h"
#include "sched/placement.h"
#include "sched/request.h"

namespace sfpga::test {
namespace {

Config site_with(const std::string &model, const std::string &address = "3b:00.0") {
  return value_of(parse(fmt::format(
      "{{version: 1, models: {{m: {{scrub: none, {0}}}}}, nodes: [{{names: 'n1,n2', boards: "
      "[{{model: m, address: '{1}'}}, {{model: m, address: '{2}'}}]}}]}}",
      model, address, address.substr(0, address.size() - 1) + "1")));
}

Model model_with(const std::string &keys, const std::string &address = "3b:00.0") {
  return site_with(keys, address).groups.at(0).layout.boards().at(0).model;
}

Image partial_for(const std::string &slot, const std::string &shell = "") {
  Image image;
  image.path = "/" + slot + shell;
  image.facts.format = image_format::bin;
  image.facts.extent = image_extent::partial;
  image.slot = slot;
  image.shell = shell;
  return image;
}

Design bundle_of(const Images &images) {
  Design design;
  design.catalog_name = "fft";
  design.images = images;
  return design;
}

std::string planned(const Result<Loads> &loads) {
  Strings steps;
  for (const Load &load : value_of(loads))
    steps.push_back(fmt::format("{}={}", load.part, load.image.path));
  return join(steps, " ");
}

}  // namespace

TEST(a_part_is_the_same_in_any_spelling_and_speed_grade) {
  for (const char *name : {"xc7z020", "7z020clg400", "XC7Z020CLG400-1", "xc7z020-clg400-2"}) {
    expect(is_same_part(name, "7z020clg400"));
    expect_eq(idcode_of_part(name), "03727093");
  }
  expect(is_same_part("xck26", "xck26-sfvc784-2LV-c"));
  expect(!is_same_part("xc7z020clg484", "7z020clg400"));
  expect(!is_same_part("xcu25", "xcu250-figd2104-2L-e"));
  expect(!is_same_part("xc", "xc7z020"));
  expect_eq(idcode_of_part("xczu"), "");
  expect_eq(idcode_of_part(""), "");
}

TEST(a_bundle_gives_the_image_for_the_shell_that_the_board_has) {
  const Design design = bundle_of({partial_for("0", "000000aa"), partial_for("0", "000000bb")});
  const Model model = model_with("backend: coyote, regions: 2, shell: 0xAA");
  expect_eq(planned(plan_loads(design, model, 0)), "0=/0000000aa");
  expect_eq(planned(plan_loads(design, model, 0, {{"000000bb"}})), "0=/0000000bb");
  expect_error(plan_loads(design, model, 0, {{"000000cc"}}),
               "shell '000000bb', and the board has '000000cc'");
}

TEST(a_bundle_gives_the_image_for_the_boards_model) {
  Image other = partial_for("0");
  other.model = "other";
  const Model model = model_with("backend: coyote, regions: 2");
  expect_error(plan_loads(bundle_of({other}), model, 0),
               "the model 'other', and the board is a 'm'");
  expect_eq(planned(plan_loads(bundle_of({other, partial_for("0", "x")}), model, 0)), "0=/0x");
}

TEST(only_names_of_one_kind_are_compared) {
  Image image = partial_for("0");
  image.facts.shells = {"b7ac1abe-1e3e-1cb6-86d5-a81232452676"};
  value_of(
      plan_loads(bundle_of({image}), model_with("backend: coyote, regions: 1, shell: base"), 0));
  value_of(plan_loads(
      bundle_of({image}),
      model_with("backend: coyote, regions: 1, shell: B7AC1ABE1E3E1CB686D5A81232452676"), 0));
}

TEST(region_images_go_on_top_of_a_shell_but_not_of_a_board_image) {
  const Model model = model_with("backend: fpga_manager, regions: 2", "/pcap0");
  const auto plan = [&model](const std::string &whole) {
    return planned(
        plan_loads(bundle_of({partial_for("1"), partial_for(whole)}), model, whole_board));
  };
  expect_eq(plan(shell_slot), "-1=/shell 1=/1");
  expect_eq(plan(board_slot), "-1=/board");
  expect_error(plan_loads(bundle_of({partial_for(board_slot)}), model, 0),
               "it has images for a whole board, and none for region 0");
}

TEST(a_whole_board_takes_all_of_a_design_or_none) {
  Image wrong = partial_for("1");
  wrong.facts.idcode = "04a49093";
  expect_error(plan_loads(bundle_of({partial_for("0"), wrong}),
                          model_with("backend: coyote, regions: 2, part: xc7z020"), whole_board),
               "IDCODE '04a49093'");
}

TEST(placement_takes_covered_slots_even_on_another_board) {
  const Config config = site_with("backend: coyote, regions: 3");
  const Layout &layout = config.groups.at(0).layout;
  const auto placed = [&layout](const Designs &designs, std::size_t count, const Bits &held) {
    DesignFit fit(designs);
    return join(layout.unit_names(
        place_designs(layout, held, tenant_type, count, Placement::pack, fit).value_or(Bits{})));
  };
  const Design last = bundle_of({partial_for("2")});
  const Design first = bundle_of({partial_for("0")});
  expect_eq(placed({}, 2, {}), "b0r0,b0r1");
  expect_eq(placed({last}, 1, {}), "b0r2");
  expect_eq(placed({last}, 1, {2}), "b1r2");
  expect_eq(placed({last}, 2, {}), "b0r2,b1r2");
  expect_eq(placed({last}, 1, {2, 5}), "");
  expect_eq(placed({first, last}, 2, {2}), "b1r0,b1r2");
  expect_eq(placed({last, first}, 2, {}), "b0r2,b1r0");
}

TEST(a_submission_is_refused_only_if_too_few_units_fit) {
  const auto verdict = [](std::uint64_t count, const Designs &designs) {
    const Config config = site_with("backend: coyote, regions: 2");
    Demand demand(config, {{tenant_type, count}}, designs, "");
    return check_fits(demand, {{"n1", &config.groups[0].layout}}, 1);
  };
  const Designs both{bundle_of({partial_for("0"), partial_for("1")})};
  const Designs one{bundle_of({partial_for("1")})};
  expect_eq(value_of(verdict(4, both)), "");
  expect_eq(value_of(verdict(2, one)), "");
  expect_error(verdict(3, one), "no node has 3 units");
  expect_error(verdict(3, one), "fft does not fit b0r0");
}

TEST(a_model_that_cannot_be_cleaned_is_withheld_and_its_neighbours_are_not) {
  const auto gres_with = [](const std::string &keys) {
    const std::string text =
        replaced(site_yaml, "    backend: emulator\n    gres_type", keys + "\n    gres_type");
    return value_of(parse(text)).layout_of("n3")->gres();
  };
  const std::string without = "fpga:tenant:3,fpga:board:1,fpga:small:2,fpga:large:1";
  const std::string with = site().layout_of("n3")->gres() + ",fpga:uneven-board:1";
  expect_eq(gres_with("    backend: xrt"), without);
  expect_eq(gres_with("    backend: xrt\n    scrub: /a.xclbin"), with);
  expect_eq(gres_with("    backend: dfl\n    scrub: driver"), without);
  expect_eq(gres_with("    backend: dfl\n    blank: /a.gbs"), without);
  expect_eq(gres_with("    backend: dfl\n    blank: /a.gbs\n    scrub: driver"), with);
  expect_eq(gres_with("    backend: coyote\n    scrub: none"), with);
}

TEST(a_model_that_asks_what_its_hardware_cannot_do_is_a_mistake) {
  const auto expect_refusal = [](const std::string &keys, std::string_view text,
                                 const char *address = "3b:00.0") {
    expect_error(parse(fmt::format("{{version: 1, models: {{m: {{{}}}}}, nodes: [{{names: n, "
                                   "boards: [{{model: m, address: '{}'}}]}}]}}",
                                   keys, address)),
                 text);
  };
  expect_refusal("backend: opae", "'opae' is not a back end; they are dfl, xrt,");
  expect_refusal("backend: xrt, regions: 2", "can load and read all of it");
  expect_refusal("backend: xrt, scrub: driver", "cannot scrub by itself");
  expect_refusal("backend: xrt, scrub: no", "'no' is not driver, none or");
  expect_refusal("backend: dfl, regions: 2, scrub: driver", "the other regions' memory too");
  expect_refusal("backend: coyote, scrub: /a", "the key 'scrub_seconds' is missing");
  expect_refusal("backend: coyote, regions: 2, region_frames: [1]",
                 "one for each of the 2 regions");
  expect_refusal("backend: coyote, idcode: xyz", "expected up to 8 hex digits");
  expect_refusal("backend: command, command: {program: aocl}", "not an absolute path");
  expect_refusal("backend: command, command: {program: /a, operations: [wipe]}",
                 "'wipe' is not one of");
  expect_refusal("backend: command, command: {program: /a}", "nor a plain name", "../x");
  expect_refusal("backend: fpga_manager", "is not a device-tree path");
}

}  // namespace sfpga::test
