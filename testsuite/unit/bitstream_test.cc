// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/stat.h>

#include "bitstream/digest.h"
#include "bitstream/resolve.h"
#include "fixtures.h"

namespace sfpga::test {
namespace {

Result<Designs> resolve(std::string_view option) { return resolve_designs(option, site()); }

}  // namespace

// The digests are the examples of FIPS 180-2.
TEST(a_file_is_known_by_its_absolute_path_and_digest) {
  const Path path = write_file("my.rbf", "abc");
  const Design design = value_of(resolve("my.rbf")).at(0);
  expect_eq(design.path, path);
  expect_eq(design.sha256, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  write_file("long.rbf", std::string(1000000, 'a'));
  expect_eq(value_of(resolve("long.rbf")).at(0).sha256,
            "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST(the_catalogue_wins_unless_the_name_has_a_slash) {
  write_file("fft", "agfi-0123456789abcdef0");
  const Designs designs = value_of(resolve("fft,./fft"));
  expect(!designs.at(0).is_users_own() && designs.at(1).is_users_own());
}

TEST(what_is_no_bitstream_is_refused_by_name) {
  write_file("empty.rbf", "");
  std::filesystem::resize_file(write_file("huge.rbf", "x"), largest_bitstream + 1);
  expect(mkfifo("pipe.rbf", 0600) == 0 && mkdir("folder", 0700) == 0);
  expect_error(resolve("fir"),
               "'fir' is neither a catalogue design nor a file here; the "
               "catalogue has fft");
  expect_error(resolve("./gone.rbf"), "gone.rbf': No such file");
  expect_error(resolve("empty.rbf"), "empty.rbf': it is empty");
  expect_error(resolve("huge.rbf"), "huge.rbf': it is larger than 4 GiB");
  expect_error(resolve("pipe.rbf"), "pipe.rbf' is not a regular file");
  expect_error(resolve("folder"), "folder' is a folder with no bundle.yaml");
  expect_error(resolve("fft,"), "a name is missing");
  expect_error(resolve(""), "a name is missing");
}

TEST(a_design_is_reusable_if_its_bundle_says_so_and_its_entry_does_not_deny_it) {
  write_file("k.rbf", "x");
  const std::string says =
      write_file("says.yaml", "{version: 1, reusable: true, images: [{file: k.rbf}]}");
  const std::string silent = write_file("silent.yaml", "{version: 1, images: [{file: k.rbf}]}");
  const Config config =
      value_of(parse(fmt::format("{0}  a: {1}\n  b: {{path: {2}, reusable: true}}\n  c: {{path: "
                                 "/only/on/nodes, reusable: yes}}\n"
                                 "  d: {{path: {1}, reusable: false}}\n  e: {{path: {2}}}\n",
                                 site_yaml, says, silent)));
  std::string verdicts;
  for (const Design &design :
       value_of(resolve_designs("says.yaml,a,b,c,d,e,fft,silent.yaml,k.rbf", config)))
    verdicts += design.is_reusable ? 'y' : 'n';
  expect_eq(verdicts, "yyyynnnnn");
}

TEST(a_name_that_only_looks_like_a_home_is_a_path) {
  for (const char *name : {"~k.rbf", "~old-builds/k.rbf"}) {
    const Path file = write_file(name, "x");
    expect_eq(value_of(resolve(name)).at(0).path, file);
  }
}

TEST(a_path_that_json_cannot_hold_is_refused_and_not_altered) {
  write_file("caf\xe9.rbf", "x");
  expect_error(resolve("caf\xe9.rbf").and_then(encode_designs), "not valid UTF-8");
}

}  // namespace sfpga::test
