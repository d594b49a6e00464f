// SPDX-License-Identifier: GPL-2.0-or-later
#include "fixtures.h"

namespace sfpga::test {
namespace {

std::string summary(const Config &config) {
  std::string text =
      fmt::format("{} {}", config.default_type, config.user_designs_on_regions.is_everyone);
  for (const NodeGroup &group : config.groups) {
    text += fmt::format("; {} {}", group.host_list, group.layout.gres());
    for (const Board &board : group.layout.boards()) {
      text +=
          fmt::format(" {}@{}/{}s", board.model.name, board.address, board.model.load_timeout_s);
    }
  }
  for (const auto &[name, listed] : config.catalog) text += "; " + name + "=" + listed.path;
  return text;
}

void expect_same_as_clean(const std::string &text, Place place = here()) {
  expect_eq(summary(value_of(parse(text), place)), summary(site()), place);
}

void expect_mistake(std::string_view from, std::string_view to, std::string_view message,
                    Place place = here()) {
  expect_error(parse(replaced(site_yaml, from, to, place)), message, place);
}

}  // namespace

TEST(reads_models_nodes_and_catalogue) {
  expect_eq(summary(site()),
            "tenant false"
            "; n1,n2 fpga:tenant:8,fpga:board:2 shared@0000:3b:00.0/300s shared@0000:af:00.0/300s"
            "; n3 fpga:tenant:3,fpga:board:2,fpga:u55c:1,fpga:small:2,fpga:large:1"
            " alveo@0000:01:00.1/60s uneven@0000:02:00.0/300s"
            "; fft=/designs/fft.rbf");
  expect(site().layout_of("n4") == nullptr);
  expect_eq(site().types(), {"board", "tenant", "large", "small", "u55c"});
}

TEST(defaults_are_the_cautious_ones) {
  const Config config = value_of(parse(replaced(site_yaml, "default_type: tenant\n", "")));
  expect_eq(config.default_type, "board");
  expect(
      !config.user_designs_on_regions.admits({{"fpga"}, "lab", [](const auto &) { return true; }}));
}

TEST(windows_line_ends_and_a_byte_order_mark_change_nothing) {
  const std::string crlf = join(split(site_yaml, "\n"), "\r\n");
  expect_same_as_clean(crlf);
  expect_same_as_clean("\xef\xbb\xbf" + crlf);
  std::string utf16 = "\xff\xfe";
  for (const char letter : crlf) utf16 += {letter, '\0'};
  expect_same_as_clean(utf16);
}

TEST(quoted_numbers_are_numbers) {
  expect_same_as_clean(replaced(site_yaml, "regions: 4", "regions: \"4\""));
  expect_same_as_clean(replaced(site_yaml, "load_timeout: 60", "load_timeout: '60'"));
  expect_same_as_clean(replaced(site_yaml, "version: 1", "version: \"1\""));
}

TEST(every_spelling_of_a_pci_address_is_the_kernels) {
  for (const char *address : {"0000:AF:00.0", "0000:af:00.0", "'af:00.0'", "AF:00.0"}) {
    expect_same_as_clean(replaced(site_yaml, "\"0000:af:00.0\"", address));
  }
  // YAML 1.1 takes this one for a number in base 60.
  expect_same_as_clean(replaced(site_yaml, "\"0000:02:00.0\"", "0000:02:00.0"));
}

TEST(anchors_and_merges_read_as_written_out) {
  std::string text = replaced(site_yaml, "  alveo:\n    backend: emulator\n",
                              "  alveo:\n    <<: *common\n    regions: 0\n");
  expect_same_as_clean(replaced(text, "  shared:\n", "  shared: &common\n"));
  text = replaced(site_yaml, "default_type: tenant", "default_type: &kind tenant");
  expect_same_as_clean(replaced(text, "regions: 4", "regions: [*kind, *kind, *kind, *kind]"));
}

TEST(document_markers_and_spaced_host_lists_change_nothing) {
  expect_same_as_clean(std::string("---\n") + site_yaml + "...\n");
  expect_same_as_clean(replaced(site_yaml, "n1,n2", "n1, n2"));
  expect_same_as_clean(replaced(site_yaml, "n1,n2", "[n1, n2]"));
}

TEST(an_unknown_key_is_a_mistake_at_every_level) {
  expect_mistake("default_type", "default_typ", "fpga.yaml:2: default_typ: unknown key");
  expect_mistake("regions: 4", "region: 4", "fpga.yaml:6: models.shared.region: unknown key");
  expect_mistake("names: n3", "name: n3", "fpga.yaml:22: nodes[1].name: unknown key");
  expect_mistake("{model: alveo,", "{slot: 1, model: alveo,",
                 "fpga.yaml:24: nodes[1].boards[0].slot: unknown key");
}

TEST(a_wrong_value_is_reported_with_file_line_and_key) {
  expect_mistake("regions: 4", "regions: four",
                 "fpga.yaml:6: models.shared.regions: expected a whole number from 0 to 64, not "
                 "'four'");
  expect_mistake("regions: 4", "regions: -1", "fpga.yaml:6: models.shared.regions: expected");
  expect_mistake("load_timeout: 60",
                 "load_timeout:", "fpga.yaml:11: models.alveo.load_timeout: the value is missing");
  expect_mistake("0000:01:00.1", "0000:01:00",
                 "fpga.yaml:24: nodes[1].boards[0].address: '0000:01:00' is not a PCI address");
  expect_mistake("model: alveo", "model: u280",
                 "fpga.yaml:24: nodes[1].boards[0].model: 'u280' is not defined");
  expect_mistake("/designs/fft.rbf", "fft.rbf",
                 "fpga.yaml:27: catalog.fft: 'fft.rbf' is not an absolute path");
  expect_mistake("default_type: tenant", "default_type: huge",
                 "fpga.yaml:2: default_type: no node has the type 'huge'");
}

TEST(what_is_given_twice_is_a_mistake) {
  expect_mistake("regions: 4", "regions: 4\n    regions: 2",
                 "fpga.yaml:7: models.shared.regions: this key is given twice");
  expect_mistake("names: n3", "names: n2", "fpga.yaml:22: nodes[1].names: the node n2 is listed");
  expect_mistake("0000:af:00.0", "3B:00.0", "0000:3b:00.0 is listed twice");
  expect_error(parse(std::string(site_yaml) + "---\nversion: 1\n"),
               "fpga.yaml:28: a second YAML document");
}

TEST(broken_yaml_is_reported_with_its_line) {
  expect_error(parse(""), "fpga.yaml:1: the file is empty");
  expect_mistake("    regions: 4", "\tregions: 4", "indent with spaces, not tabs");
  expect_mistake("    regions: 4", "    regions:\u00a04", "line 6 has a no-break space");
  expect_mistake("fft: /designs", "fft: /d\xe9signs", "fpga.yaml:27: ");
  expect_error(parse("version: 1\nmodels: &self {<<: *self}\nnodes:\n"), "nested without end");
}

TEST(the_version_is_checked_before_the_keys) {
  expect_mistake("version: 1", "version: 2\nfabric: {}",
                 "version: this release of slurm-fpga reads");
  expect_mistake("version: 1\n", "", "the key 'version' is missing");
}

TEST(type_names_that_would_confuse_slurmctld_are_refused) {
  expect_mistake("gres_type: u55c", "gres_type: small", "'small' cannot name both");
  expect_mistake("gres_type: u55c", "gres_type: tenant", "'tenant' is reserved");
  expect_mistake("gres_type: u55c", "gres_type: _55c", "must start with a letter or a digit");
  expect_mistake("gres_type: u55c", "gres_type: 520k", "would take '520k' for a count");
  expect_mistake("gres_type: u55c", "gres_type: Small", "the same id");
  expect_mistake("[small, small, large]", "[abcdwxyz, wxyzabcd]", "the same id");
}

TEST(more_units_than_slurm_can_count_are_refused) {
  std::string boards;
  for (int bus = 0; bus < 16; ++bus) {
    boards += fmt::format("      - {{model: shared, address: 'c{:x}:00.0'}}\n", bus);
  }
  const std::string text = replaced(site_yaml, "regions: 4", "regions: 64");
  expect_error(parse(replaced(text, "catalog:", boards + "catalog:")), "Slurm allows 1024 units");
}

TEST(the_examples_are_valid) {
  for (const char *name : {"fpga.yaml.example", "fpga-mixed.yaml.example"}) {
    const std::string text = value_of(read_file(in_sources("etc") / name));
    const auto one_node = [](const std::string &list) { return Strings{split(list, "[")[0]}; };
    expect(!value_of(parse_config(name, text, one_node)).groups.empty());
  }
}

TEST(a_design_is_kept_by_default_only_where_no_job_can_replace_it) {
  const auto kept_for = [](const std::string &keys) {
    return parse(fmt::format("{{version: 1, models: {{m: {{{}}}}}, "
                             "nodes: [{{names: n1, boards: [{{model: m, address: '3b:00.0'}}]}}]}}",
                             keys))
        .map([](const Config &config) {
          return config.groups[0].layout.boards()[0].model.keep_design_s;
        });
  };
  const std::string command = "backend: command, command: {program: /bin/x, operations: [reset]}";
  const std::string scrubbed = "backend: dfl, scrub: /s.gbs, scrub_seconds: 1";
  expect_eq(value_of(kept_for("backend: dfl, scrub: driver")), 300);
  expect_eq(value_of(kept_for("backend: dfl, scrub: driver, keep_design: 0")), 0);
  expect_eq(value_of(kept_for(command + ", keep_design: 60")), 60);
  for (const std::string &keys : Strings{"backend: xrt", "backend: coyote", command, scrubbed})
    expect_eq(value_of(kept_for(keys)), 0);
  expect_error(kept_for("backend: xrt, keep_design: 5"), "any job can load an Alveo unseen");
  expect_error(kept_for("backend: coyote, keep_design: 5"), "has no reset");
  expect_error(kept_for(scrubbed + ", keep_design: 5"), "the scrub design takes its place");
  expect_error(kept_for("backend: dfl, keep_design_for: all"), "is not any_user or same_user");
}

}  // namespace sfpga::test
