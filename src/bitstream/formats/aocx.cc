// SPDX-License-Identifier: GPL-2.0-or-later
// Intel's OpenCL image: an ELF32 file with sections named .acl.*. One of them is another such file,
// the fpga.bin, which for a card under OPAE holds a gzipped .gbs. oneAPI's fat binary is a program
// with an .aocx inside.
#include <elf.h>

#include "bitstream/formats/elf.h"
#include "bitstream/formats/formats.h"

namespace sfpga::formats {
namespace {

using Sections = std::map<std::string, ByteRange>;

Result<Sections> read_acl_sections(const ByteRange &file) {
  Sections sections;
  for (const ElfSection &section : TRY(read_elf_sections(file, {".acl."})))
    sections.emplace(section.name, section.data);
  return sections;
}

Result<std::string> text_of_section(const Sections &sections, const std::string &name) {
  return sections.contains(name) ? text_field(TRY(sections.at(name).read_some(0, 256))) : "";
}

bool is_fpga_bin(const Sections &sections) {
  return !sections.contains(".acl.board") &&
         (sections.contains(".acl.gbs.gz") || sections.contains(".acl.core.rbf") ||
          sections.contains(".acl.sof"));
}

Status read_inner_gbs(const Sections &of_fpga_bin, Identity &identity) {
  const auto packed = of_fpga_bin.find(".acl.gbs.gz");
  if (packed == of_fpga_bin.end()) return {};
  const auto unpacked = gzip_source(packed->second);
  if (!is_gbs(TRY(unpacked->read(0, 64)))) return {};
  const std::uint64_t size = TRY(unpack_all(*unpacked));
  Identity gbs;
  TRY(parse_gbs(ByteRange(*unpacked, size), gbs));
  identity.facts.shells.push_back(gbs.facts.shells.at(0));
  identity.facts.uuid = gbs.facts.uuid;
  identity.facts.extent = gbs.facts.extent;
  identity.packed = {packed->second.start(), packed->second.size()};
  identity.payload_offset = gbs.payload_offset;
  identity.payload_size = size - gbs.payload_offset;
  identity.clock_high_mhz = gbs.clock_high_mhz;
  identity.clock_low_mhz = gbs.clock_low_mhz;
  return {};
}

// The table has an address and a size for each image. Intel's own scripts take the first.
Result<ByteRange> first_image(const ByteRange &program) {
  constexpr std::size_t entry_size = 16;
  static constexpr std::string_view table_name = ".tgtimg";
  const auto sections = TRY(read_elf_sections(program, {table_name, "__CLANG_OFFLOAD_BUNDLE__"}));
  const auto table = std::ranges::find(sections, table_name, &ElfSection::name);
  if (table == sections.end())
    return fail("it is not a bitstream, but a program with no image for an FPGA in it");
  const std::string entries = TRY(table->data.read_some(0, 4096 * entry_size));
  for (std::size_t at = 0; at + entry_size <= entries.size(); at += entry_size) {
    const auto address = little_endian<std::uint64_t>(entries, at);
    const auto section = std::ranges::find_if(sections, [address](const ElfSection &one) {
      return one.name != table_name && address - one.address < one.data.size();
    });
    if (address == 0 || section == sections.end()) continue;
    return section->data.part(address - section->address,
                              little_endian<std::uint64_t>(entries, at + 8), "its image");
  }
  return fail("its table of images leads to none");
}

bool is_elf(std::string_view head, char kind) {
  return head.size() >= offsetof(Elf32_Ehdr, e_machine) && head.starts_with(ELFMAG) &&
         head[EI_CLASS] == kind && head[EI_DATA] == ELFDATA2LSB;
}

}  // namespace

bool is_aocx(std::string_view head) {
  return is_elf(head, ELFCLASS32) &&
         little_endian<std::uint16_t>(head, offsetof(Elf32_Ehdr, e_type)) == ET_NONE;
}

Status parse_aocx(const ByteRange &file, Identity &identity) {
  const Sections sections = TRY(read_acl_sections(file));
  if (sections.empty()) return fail("it is an ELF file without .acl sections, and so no .aocx");
  ImageFacts &facts = identity.facts;
  facts.format = is_fpga_bin(sections) ? image_format::fpga_bin : image_format::aocx;
  if (is_fpga_bin(sections)) return read_inner_gbs(sections, identity);
  facts.for_emulation = sections.contains(".acl.emulator_object.linux");
  facts.uuid = TRY(text_of_section(sections, ".acl.rand_hash"));
  facts.platform = TRY(text_of_section(sections, ".acl.board"));
  if (!facts.platform.empty()) facts.shells = {facts.platform};

  const auto inner = sections.find(".acl.fpga.bin");
  if (inner == sections.end()) {
    if (!facts.for_emulation) facts.extent = image_extent::none;
    return {};
  }
  if (!is_aocx(TRY(inner->second.read_some(0, sizeof(Elf32_Ehdr))))) return {};
  return within("in .acl.fpga.bin", read_acl_sections(inner->second).and_then([&](auto found) {
    return read_inner_gbs(found, identity);
  }));
}

bool is_program(std::string_view head) { return is_elf(head, ELFCLASS64); }

Status parse_fat_binary(const ByteRange &file, Identity &identity) {
  const ByteRange image = TRY(first_image(file));
  if (!is_aocx(TRY(image.read_some(0, sizeof(Elf32_Ehdr)))))
    return fail("it is a SYCL program that is not built for FPGA hardware; link with -Xshardware");
  TRY(within("in its .aocx", parse_aocx(image, identity)));
  identity.facts.format = image_format::fat_binary;
  return {};
}

}  // namespace sfpga::formats
