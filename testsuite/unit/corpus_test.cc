// SPDX-License-Identifier: GPL-2.0-or-later
// The fuzzer's seeds and what it has found, whole, cut short and with each byte changed.
#include <sys/mman.h>
#include <unistd.h>

#include "../fuzz/sound_identity.h"
#include "../fuzz/text_parsers.h"
#include "backend/fpga_manager/fpga_manager.h"
#include "fixtures.h"

namespace sfpga::test {
namespace {

Result<Identity> identify_bytes(std::string_view bytes) {
  const FileDescriptor file(memfd_create("input", 0));
  value_of(write_all(file.get(), bytes));
  Result<Identity> identity = identify(file.get(), "input", {});
  expect(identity ? is_sound(*identity) : !identity.error().message.empty());
  return identity;
}

Result<Overlay> overlay_of_bytes(std::string_view bytes) {
  const FileDescriptor file(memfd_create("input", 0));
  value_of(write_all(file.get(), bytes));
  return read_overlay(fmt::format("/proc/self/fd/{}", file.get()), "image.bin");
}

void run_parsers(std::string_view bytes) {
  static_cast<void>(identify_bytes(bytes));
  const Result<Overlay> overlay = overlay_of_bytes(bytes);
  expect(!(overlay ? overlay->blob : overlay.error().message).empty());
}

// A seed in which one byte of the device tree is replaced.
std::string seed_with_tree_byte(const char *seed, std::size_t offset, char byte) {
  std::string bytes = value_of(read_file(in_sources("testsuite/fuzz/seeds") / seed));
  bytes.at(bytes.find("\xd0\x0d\xfe\xed") + offset) = byte;
  return bytes;
}

std::vector<Path> seeds() {
  std::vector<Path> files = list_folder(in_sources("testsuite/fuzz/seeds"));
  expect(!files.empty());
  return files;
}

}  // namespace

TEST(each_seed_is_of_the_format_that_its_name_starts_with) {
  for (const Path &file : seeds()) {
    const std::string format = split(file.filename().native(), "-").at(0);
    const auto identity = identify_bytes(value_of(read_file(file)));
    expect_eq(identity ? identity->facts.format : "overlay", format);
  }
}

TEST(no_cut_and_no_changed_byte_upsets_a_parser) {
  std::vector<Path> files = seeds();
  append(files, list_folder(in_sources("testsuite/fuzz/findings")));
  for (const Path &file : files) {
    std::string bytes = value_of(read_file(file));
    run_parsers(bytes);
    for (std::size_t at = 0; at < std::min<std::size_t>(bytes.size(), 1200); ++at) {
      run_parsers(bytes.substr(0, at));
      const char kept = std::exchange(bytes[at], static_cast<char>(~bytes[at]));
      run_parsers(bytes);
      bytes[at] = kept;
    }
  }
}

TEST(no_cut_and_no_changed_byte_upsets_a_parser_of_text) {
  const Path texts = in_sources("testsuite/fuzz/texts");
  // Or the changes would all be refused at the first line.
  value_of(parse(replaced(value_of(read_file(texts / "every-key.yaml")), R"("n[01-02,7]")", "n1")));
  std::vector<Path> files = list_folder(texts);
  append(files, list_folder(in_sources("testsuite/fuzz/findings")));
  append(files, list_folder(in_sources("testsuite/unit/data")));
  const auto survives = [](std::string_view text) {
    return survives_as_job_info(text) && survives_as_message(text) && survives_as_links(text) &&
           survives_as_option(text) &&
           survives_as_config(text, [](const std::string &list) { return split(list); });
  };
  for (const Path &file : files) {
    std::string bytes = value_of(read_file(file));
    expect(survives(bytes));
    for (std::size_t at = 0; at < bytes.size(); at += 7) {
      expect(survives(bytes.substr(0, at)));
      const char kept = std::exchange(bytes[at], static_cast<char>(bytes[at] ^ 1));
      expect(survives(bytes));
      bytes[at] = kept;
    }
  }
}

TEST(a_device_tree_without_a_root_is_refused) {
  constexpr std::size_t first_tag = 0x3b;
  constexpr char end_of_tree = 9;
  expect_error(overlay_of_bytes(seed_with_tree_byte("overlay-partial", first_tag, end_of_tree)),
               "not a compiled device tree");
  expect_error(identify_bytes(seed_with_tree_byte("xclbin-sections", first_tag, end_of_tree)),
               "partition metadata is damaged");
}

TEST(a_device_tree_that_claims_an_obsolete_version_is_refused) {
  const auto as_version_3 = [](const char *seed) {
    constexpr std::size_t version = 0x17;
    std::string bytes = seed_with_tree_byte(seed, version, 3);
    const std::size_t oldest_compatible = bytes.find("\xd0\x0d\xfe\xed") + 0x1b;
    bytes.at(oldest_compatible) = 3;
    return bytes;
  };
  expect_error(identify_bytes(as_version_3("xclbin-sections")), "partition metadata is damaged");
  expect_error(overlay_of_bytes(as_version_3("overlay-partial")), "not a compiled device tree");
}

// A length of -12 leads back to the property's own tag.
TEST(a_device_tree_with_a_negative_property_length_is_refused) {
  for (const char *length : {"\xff\xff\xff\xf4", "\xff\xff\xff\xff"}) {
    std::string bytes = value_of(read_file(in_sources("testsuite/fuzz/seeds/xclbin-sections")));
    const std::string_view property_tag("\0\0\0\3", 4);
    bytes.replace(bytes.find(property_tag, bytes.find("\xd0\x0d\xfe\xed")) + 4, 4, length);
    expect_error(identify_bytes(bytes), "partition metadata is damaged");
  }
}

}  // namespace sfpga::test
