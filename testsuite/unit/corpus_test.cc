// SPDX-License-Identifier: GPL-2.0-or-later
// The fuzzer's seeds and what it has found, whole, cut short and with each byte changed.
#include <sys/mman.h>
#include <unistd.h>

#include "../fuzz/sound_identity.h"
#include "fixtures.h"

namespace sfpga::test {
namespace {

Result<Identity> identify_bytes(std::string_view bytes) {
  const FileDescriptor file(memfd_create("input", 0));
  value_of(write_all(file.get(), bytes));
  Result<Identity> identity = identify(file.get(), "input");
  expect(identity ? is_sound(*identity) : !identity.error().message.empty());
  return identity;
}

std::vector<Path> seeds() {
  std::vector<Path> files = list_folder(Path(FUZZ_DIR) / "seeds");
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
  append(files, list_folder(Path(FUZZ_DIR) / "findings"));
  for (const Path &file : files) {
    std::string bytes = value_of(read_file(file));
    static_cast<void>(identify_bytes(bytes));
    for (std::size_t at = 0; at < std::min<std::size_t>(bytes.size(), 1200); ++at) {
      static_cast<void>(identify_bytes(bytes.substr(0, at)));
      const char kept = std::exchange(bytes[at], static_cast<char>(~bytes[at]));
      static_cast<void>(identify_bytes(bytes));
      bytes[at] = kept;
    }
  }
}

}  // namespace sfpga::test
