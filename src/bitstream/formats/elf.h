// SPDX-License-Identifier: GPL-2.0-or-later
// The sections of a little-endian ELF file. libelf would need the whole file mapped, and ours may
// be gzipped.
#pragma once

#include <vector>

#include "bitstream/formats/byte_range.h"

namespace sfpga::formats {

struct ElfSection {
  std::string name;
  std::uint64_t address = 0;
  ByteRange data;
};

// Gives the sections whose names start with one of `prefixes`.
Result<std::vector<ElfSection>> read_elf_sections(const ByteRange &file,
                                                  std::initializer_list<std::string_view> prefixes);

}  // namespace sfpga::formats
