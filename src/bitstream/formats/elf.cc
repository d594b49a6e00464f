// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/formats/elf.h"

#include <elf.h>

#include <algorithm>

namespace sfpga::formats {
namespace {

constexpr std::size_t most_elf_sections = 4096;

template <typename Header, typename Entry>
Result<std::vector<ElfSection>> read_table(const ByteRange &file,
                                           std::initializer_list<std::string_view> prefixes) {
  using Word = decltype(Entry::sh_offset);
  const std::string header = TRY(file.read(0, sizeof(Header), "the ELF header"));
  const std::size_t count = little_endian<std::uint16_t>(header, offsetof(Header, e_shnum));
  const std::size_t names_index =
      little_endian<std::uint16_t>(header, offsetof(Header, e_shstrndx));
  if (names_index >= count || count > most_elf_sections)
    return fail("its table of sections is damaged");
  const std::string table = TRY(file.read(little_endian<Word>(header, offsetof(Header, e_shoff)),
                                          count * sizeof(Entry), "its table of sections"));
  const auto word = [&table](std::size_t index, std::size_t member) {
    return little_endian<Word>(table, index * sizeof(Entry) + member);
  };
  const auto data_of = [&](std::size_t index) {
    return file.part(word(index, offsetof(Entry, sh_offset)), word(index, offsetof(Entry, sh_size)),
                     "a section");
  };

  const std::string names = TRY(TRY(data_of(names_index)).read_some(0, 1U << 20U));
  std::vector<ElfSection> sections;
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t name_at = little_endian<std::uint32_t>(table, index * sizeof(Entry));
    const std::string name =
        text_field(std::string_view(names).substr(std::min(name_at, names.size()), 64));
    if (std::ranges::none_of(prefixes, [&name](auto prefix) { return name.starts_with(prefix); }))
      continue;
    const ByteRange data = TRY(data_of(index));
    sections.push_back({name, word(index, offsetof(Entry, sh_addr)), data});
  }
  return sections;
}

}  // namespace

Result<std::vector<ElfSection>> read_elf_sections(
    const ByteRange &file, std::initializer_list<std::string_view> prefixes) {
  return TRY(file.read(0, EI_NIDENT, "the ELF header"))[EI_CLASS] == ELFCLASS64
             ? read_table<Elf64_Ehdr, Elf64_Shdr>(file, prefixes)
             : read_table<Elf32_Ehdr, Elf32_Shdr>(file, prefixes);
}

}  // namespace sfpga::formats
