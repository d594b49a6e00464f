// SPDX-License-Identifier: GPL-2.0-or-later
// A typo is answered with the nearest name that exists.
#include "util/nearest.h"

#include "bitstream/resolve.h"
#include "fixtures.h"
#include "model/links.h"
#include "sched/request.h"

namespace sfpga::test {
namespace {

std::string hint(const std::string &name) { return "(did you mean '" + name + "'?)"; }

template <typename T>
void expect_hint(const Result<T> &result, const std::string &typed, const std::string &meant,
                 Place place = here()) {
  expect_error(result, typed, place);
  expect_error(result, hint(meant), place);
}

Result<Config> with_model_key(const std::string &line) {
  return parse(replaced(site_yaml, "load_timeout: 60", line));
}

}  // namespace

TEST(each_kind_of_slip_finds_its_name) {
  const Strings names{"board", "tenant", "load_timeout", "clean_timeout",
                      "user_designs_on_regions"};
  for (const char *typed :
       {"tenan", "tennant", "tenent", "tneant", "TENANT", " tenant", "tenant2x"})
    expect_eq(nearest_name(typed, names), "tenant");
  expect_eq(nearest_name("load-timout", names), "load_timeout");
  expect_eq(nearest_name("user_designs", names), "user_designs_on_regions");
  expect_eq(nearest_name("desing12", {"design1", "design2", "design12"}), "design12");
  expect_eq(nearest_name("ffi", {"fit", "ffx", "fif"}), "fif");
}

TEST(a_word_that_is_like_no_name_gets_no_advice) {
  for (const char *typed : {"", "x", "gpu", "u280", "board"})
    expect_eq(did_you_mean(typed, {"board", "tenant", "u55c", "y"}), "");
}

TEST(huge_words_are_passed_over_and_many_names_are_searched) {
  const std::string huge(std::size_t{1} << 24U, 'a');
  expect_eq(nearest_name(huge, {huge + "b", "aaa"}), "");
  expect_eq(nearest_name("aaab", {huge}), "");
  Strings names;
  while (names.size() < 50000)
    names.push_back(std::string(200, 'a') + std::to_string(names.size()));
  expect_eq(nearest_name(std::string(200, 'a') + "x49999", names), names.back());
  expect(nearest_path(huge).empty());
}

TEST(every_key_of_fpga_yaml_is_found_from_a_swap_of_its_letters) {
  const std::string text = replaced(
      value_of(read_file(in_sources("testsuite/fuzz/texts/every-key.yaml"))), "n[01-02,7]", "n1");
  value_of(parse(text));
  std::size_t tried = 0;
  for (std::size_t colon = 0; (colon = text.find(':', colon + 1)) != std::string::npos;) {
    const std::size_t start = text.find_last_of(" {\n", colon) + 1;
    const std::string key = text.substr(start, colon - start);
    if (key.size() < 3 || key[0] == key[1]) continue;
    std::string changed = text;
    std::swap(changed[start], changed[start + 1]);
    const Result<Config> config = parse(changed);
    // The other names are the site's own.
    if (config || config.error().message.find("unknown key") == std::string::npos) continue;
    expect_hint(config, changed.substr(start, key.size()), key);
    ++tried;
  }
  expect(tried > 50);
}

TEST(a_key_that_is_indented_too_far_is_not_renamed) {
  expect_error(with_model_key("catalog_dir: /a"), "unknown key (it belongs further out)");
}

TEST(a_misspelt_value_in_fpga_yaml_is_named_with_the_nearest) {
  for (const auto &[key, typed, meant] :
       std::vector<std::array<std::string, 3>>{{"clean", "between-users", "between_users"},
                                               {"scrub", "drivr", "driver"},
                                               {"keep_design_for", "any", "any_user"},
                                               {"own_type", "ture", "true"},
                                               {"max_temperature", "nnoe", "none"}})
    expect_hint(with_model_key(fmt::format("{}: {}", key, typed)), typed, meant);
  expect_hint(with_model_key("restore: [/bin/x, '{adress}']"), "adress", "address");
  const auto changed = [](const char *from, const char *to) {
    return parse(replaced(site_yaml, from, to));
  };
  expect_hint(changed("alveo:\n    backend: emulator", "alveo:\n    backend: xtr"), "xtr", "xrt");
  expect_hint(changed("model: alveo", "model: aleveo"), "aleveo", "alveo");
  expect_hint(changed("type: tenant", "type: tenat"), "tenat", "tenant");
  expect_hint(changed("/designs/fft.rbf", "{path: /a, reuseable: true}"), "reuseable", "reusable");
  expect_hint(changed("catalog:", "partitions: {p: {default_gres: 'fgpa:1'}}\ncatalog:"), "fgpa:1",
              "fpga:1");
  expect_hint(changed("{model: alveo,", "{extra_devices: 'usb_port:1-2', model: alveo,"),
              "usb_port", "usb-port:");
}

TEST(a_misspelt_type_is_named_with_the_nearest) {
  for (const auto &[typed, meant] : Fields{{"tenent", "tenant"},
                                           {"U55C", "u55c"},
                                           {"board1", "board"},
                                           {"region", "tenant"},
                                           {"alveo", "u55c"}})
    expect_hint(read_requests(site(), {{"fpga", typed, 1}}, 1), typed, meant);
}

TEST(a_model_that_is_not_offered_is_blamed_only_for_its_own_types) {
  const Config config = value_of(
      parse(replaced(site_yaml, "alveo:\n    backend: emulator", "alveo:\n    backend: xrt")));
  expect_error(read_requests(config, {{"fpga", "u55c", 1}}, 1), "model alveo is not offered");
  expect_hint(read_requests(config, {{"fpga", "tenent", 1}}, 1), "tenent", "tenant");
}

TEST(a_misspelt_gres_is_named_and_a_sound_one_is_left_to_slurm) {
  expect_hint(check_gres_spelling("gres/gpu:1,gres/fgpa:board:1", "gpu,fpga"), "fgpa",
              "fpga:board:1");
  expect_hint(check_gres_spelling("gres/fpga-board:1", "fpga"), "fpga-board", "fpga:board:1");
  expect_hint(check_gres_spelling("gres/tenant:2", "fpga"), "tenant", "fpga:tenant:2");
  expect_hint(check_gres_spelling("gres/fpga:2:board", "fpga"), "fpga:2:board", "fpga:board:2");
  for (const char *gres : {"fpga:", "fpga:board:", "fpga:board:one", "fpga:board:1x", "fpga=board"})
    expect_error(check_gres_spelling(gres, "fpga"), "does not end in a count");
  for (const char *gres :
       {"", "none", "fpga", "fpga:2", "fpga:board", "fpga:board=2", "fpga:board:1k",
        "fpga:board:+1", "fpga::1", "gres/fpga:tenant:0,", "fpgas:1", "nic:x:y"})
    value_of(check_gres_spelling(gres, "fpga,fpgas"));
}

TEST(a_misspelt_pool_topology_or_link_is_named_with_the_nearest) {
  expect_hint(check_slot_request(value_of(parse(pool_yaml)).pools, {"lba", 1}, {}, false), "lba",
              "lab");
  for (const auto &[typed, meant] :
       Fields{{"rign", "ring"},
              {"pairs", "pair"},
              {"tours:2x2", "torus:2x2"},
              {"torus:2*2", "torus:XxY"},
              {"torus", "torus:XxY"},
              {"non", "none"},
              {"n00:alc0:ch0-n01:acl0:ch1", "n00:acl0:ch0-n01:acl0:ch1"},
              {"n0:acl0:ch0-eht", "n0:acl0:ch0-eth"}})
    expect_hint(normalised_links(typed), typed, meant);
}

TEST(a_misspelt_design_is_named_with_the_nearest_name_or_file) {
  const Path file = write_file("build/kernel.rbf", "x");
  write_file("mine.rbf", "x");
  write_file("bundle.yaml", "{version: 1, images: [{file: mien.rbf}]}");
  const auto resolve = [](const char *word) { return resolve_designs(word, site()); };
  expect_hint(resolve("ftf"), "ftf", "fft");
  expect_hint(resolve("fft.rbf"), "fft.rbf", "fft");
  expect_hint(resolve("ftf@2"), "ftf@2", "fft@2");
  expect_hint(resolve("./fft"), "./fft", "fft");
  expect_hint(resolve("fft;mine.rbf"), "fft;mine.rbf", "fft,mine.rbf");
  expect_hint(resolve("mine"), "mine", "mine.rbf");
  expect_hint(resolve("build/kernl.rbf"), "kernl.rbf", file);
  expect_hint(resolve("biuld/kernel.rbf"), "biuld", file);
  expect_hint(resolve("bundle.yaml"), "mien.rbf", std::filesystem::absolute("mine.rbf"));
  expect_error(resolve("fft@2"), "fft has no versions");
}

TEST(a_misspelt_design_that_is_read_at_the_start_is_warned_of) {
  const auto warning = [](const char *word) {
    return value_of(resolve_for_job(word, site(), {Binding::at_start})).warning;
  };
  expect_text(warning("ftf"), hint("fft"));
  expect_eq(warning("fft.rbf") + warning("out/fft") + warning("fft"), "");
}

}  // namespace sfpga::test
