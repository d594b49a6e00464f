// SPDX-License-Identifier: GPL-2.0-or-later
// Intel's OpenCL image: a little-endian ELF32 file with sections named .acl.*. On OPAE boards one
// of them is another such file, which holds a gzipped .gbs.
#include <elf.h>

#include <cstddef>
#include <map>

#include "bitstream/formats/byte_range.h"
#include "bitstream/formats/formats.h"

namespace sfpga::formats {
namespace {

using Sections = std::map<std::string, ByteRange>;

Result<ByteRange> section_at(const ByteRange &file, std::string_view entry) {
  return file.part(little_endian<std::uint32_t>(entry, offsetof(Elf32_Shdr, sh_offset)),
                   little_endian<std::uint32_t>(entry, offsetof(Elf32_Shdr, sh_size)), "a section");
}

// libelf would need the whole file mapped, and ours may be gzipped.
Result<Sections> read_elf_sections(const ByteRange &file) {
  const std::string header = TRY(file.read(0, sizeof(Elf32_Ehdr), "the ELF header"));
  const std::size_t count = little_endian<std::uint16_t>(header, offsetof(Elf32_Ehdr, e_shnum));
  const std::size_t names_index =
      little_endian<std::uint16_t>(header, offsetof(Elf32_Ehdr, e_shstrndx));
  if (names_index >= count || count > 4096) return fail("its table of sections is damaged");
  const std::string table =
      TRY(file.read(little_endian<std::uint32_t>(header, offsetof(Elf32_Ehdr, e_shoff)),
                    count * sizeof(Elf32_Shdr), "its table of sections"));
  const auto entry = [&table](std::size_t index) {
    return std::string_view(table).substr(index * sizeof(Elf32_Shdr));
  };
  const std::string names = TRY(TRY(section_at(file, entry(names_index))).read_some(0, 1U << 20U));
  Sections sections;
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t name_at = little_endian<std::uint32_t>(entry(index));
    const std::string name =
        text_field(std::string_view(names).substr(std::min(name_at, names.size()), 64));
    if (name.starts_with(".acl.")) sections.emplace(name, TRY(section_at(file, entry(index))));
  }
  return sections;
}

Result<std::string> text_of_section(const Sections &sections, const std::string &name) {
  return sections.contains(name) ? text_field(TRY(sections.at(name).read_some(0, 256))) : "";
}

Status read_inner_gbs(const ByteRange &section, ImageFacts &facts) {
  if (!is_aocx(TRY(section.read_some(0, sizeof(Elf32_Ehdr))))) return {};
  const Sections inner = TRY(read_elf_sections(section));
  const auto packed = inner.find(".acl.gbs.gz");
  if (packed == inner.end()) return {};
  // Only the .gbs's metadata is wanted, and it lies well within the first 16 KiB.
  const auto unpacked = gzip_source(packed->second);
  const std::string head = TRY(unpacked->read(0, 16384));
  if (!is_gbs(head)) return {};
  Identity gbs;
  TRY(parse_gbs(ByteRange(*unpacked, head.size()), gbs));
  facts.shells.push_back(gbs.facts.shells.at(0));
  facts.uuid = gbs.facts.uuid;
  facts.extent = gbs.facts.extent;
  return {};
}

}  // namespace

bool is_aocx(std::string_view head) {
  return head.size() >= offsetof(Elf32_Ehdr, e_machine) && head.starts_with(ELFMAG) &&
         head[EI_CLASS] == ELFCLASS32 && head[EI_DATA] == ELFDATA2LSB &&
         little_endian<std::uint16_t>(head, offsetof(Elf32_Ehdr, e_type)) == ET_NONE;
}

Status parse_aocx(const ByteRange &file, Identity &identity) {
  const Sections sections = TRY(read_elf_sections(file));
  if (sections.empty()) return fail("it is an ELF file without .acl sections, and so no .aocx");
  ImageFacts &facts = identity.facts;
  facts.format = image_format::aocx;
  facts.for_emulation = sections.contains(".acl.emulator_object.linux");
  facts.uuid = TRY(text_of_section(sections, ".acl.rand_hash"));
  facts.platform = TRY(text_of_section(sections, ".acl.board"));
  if (!facts.platform.empty()) facts.shells = {facts.platform};
  if (sections.contains(".acl.fpga.bin")) {
    return within("in .acl.fpga.bin", read_inner_gbs(sections.at(".acl.fpga.bin"), facts));
  }
  if (!facts.for_emulation) facts.extent = image_extent::none;
  return {};
}

}  // namespace sfpga::formats
