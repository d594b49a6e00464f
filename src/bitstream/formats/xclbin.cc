// SPDX-License-Identifier: GPL-2.0-or-later
// AMD's container: a header, a table of sections, and the sections. Little-endian.
#include <fmt/ranges.h>

#include <map>

#include "bitstream/formats/formats.h"

extern "C" {
#include <libfdt.h>
}

namespace sfpga::formats {
namespace {

constexpr std::size_t xclbin_header_size = 456;
constexpr std::size_t section_entry_size = 40;
constexpr std::uint32_t most_sections = 65536;
constexpr std::size_t largest_metadata = std::size_t{1} << 20;

enum SectionKind : std::uint32_t {
  bitstream = 0,
  memory_topology = 6,
  full_pdi = 18,
  partial_pdi = 19,
  partition_metadata = 20,
};

Result<std::string> read_metadata(const ByteRange &section, std::string_view what) {
  if (section.size() > largest_metadata) return fail("its {} is larger than 1 MiB", what);
  return section.read_some(0, largest_metadata);
}

// The section is a device tree. The driver wants each of its uuids to be among the card's.
Result<Strings> read_interfaces(const ByteRange &section) {
  const std::string tree = TRY(read_metadata(section, "partition metadata"));
  if (!is_sound_device_tree(tree)) return fail("its partition metadata is damaged");
  Strings uuids;
  const int parent = fdt_subnode_offset(tree.data(), 0, "interfaces");
  if (parent < 0) return uuids;
  for (int node = fdt_first_subnode(tree.data(), parent); node >= 0;
       node = fdt_next_subnode(tree.data(), node)) {
    int length = 0;
    const void *uuid = fdt_getprop(tree.data(), node, "interface_uuid", &length);
    if (uuid == nullptr) continue;
    if (uuids.size() == 16) return fail("its partition metadata has more than 16 interfaces");
    uuids.push_back(canonical_id(
        text_field({static_cast<const char *>(uuid), static_cast<std::size_t>(length)})));
  }
  return uuids;
}

Result<std::vector<MemoryBank>> read_banks(const ByteRange &section) {
  constexpr std::size_t first_entry = 8;
  constexpr std::size_t entry_size = 40;
  const std::string table = TRY(read_metadata(section, "memory topology"));
  const std::uint64_t count = table.size() < 4 ? 0 : little_endian<std::uint32_t>(table);
  if (count > 0 && first_entry + count * entry_size > table.size()) {
    return fail("its memory topology is damaged");
  }
  std::vector<MemoryBank> banks;
  for (std::size_t index = 0; index < count; ++index) {
    const std::string_view entry = std::string_view(table).substr(first_entry + index * entry_size);
    // These are DDR3, DDR4, DRAM, HBM, BRAM and URAM. Other types are streams or host memory.
    const bool is_on_card = contains(std::array{0, 1, 2, 6, 7, 8}, static_cast<int>(entry[0])) &&
                            !entry.substr(24).starts_with("HOST");
    if (!is_on_card) continue;
    banks.push_back({little_endian<std::uint64_t>(entry, 16),
                     little_endian<std::uint64_t>(entry, 8) << 10U, entry[1] != 0,
                     text_field(entry.substr(24, 16))});
  }
  return banks;
}

// The section has a whole .bit file, the id of an AWS image, or something that we do not know.
Status read_bitstream(const ByteRange &section, ImageFacts &facts) {
  const std::string head = TRY(section.read_some(0, 64));
  Identity inner;
  if (head.starts_with("agfi-")) {
    facts.uuid = text_field(head);
  } else if (is_bit(head) && parse_bit(section, inner)) {
    facts.part = inner.facts.part;
    facts.idcode = inner.facts.idcode;
    facts.extent = inner.facts.extent;
  }
  return {};
}

Result<std::map<std::uint32_t, ByteRange>> read_sections(const ByteRange &file,
                                                         std::uint32_t count) {
  if (count > most_sections) return fail("it claims {} sections", count);
  const std::string table =
      TRY(file.read(xclbin_header_size, count * section_entry_size, "its table of sections"));
  std::map<std::uint32_t, ByteRange> sections;
  for (std::size_t at = 0; at < table.size(); at += section_entry_size) {
    sections.emplace(little_endian<std::uint32_t>(table, at),
                     TRY(file.part(little_endian<std::uint64_t>(table, at + 24),
                                   little_endian<std::uint64_t>(table, at + 32), "a section")));
  }
  return sections;
}

}  // namespace

bool is_xclbin(std::string_view head) { return head.starts_with("xclbin2"); }

Status parse_xclbin(const ByteRange &file, Identity &identity) {
  const std::string header = TRY(file.read(0, xclbin_header_size, "the xclbin header"));
  const std::string_view fields = header;
  ImageFacts &facts = identity.facts;
  facts.format = image_format::xclbin;
  facts.rom_timestamp = little_endian<std::uint64_t>(header, 320);
  const auto mode = little_endian<std::uint16_t>(header, 332);
  facts.for_emulation = mode >= 4 && mode <= 6;
  facts.platform = text_field(fields.substr(352, 64));
  const std::vector<unsigned char> uuid(&header[416], &header[432]);
  facts.uuid = canonical_id(fmt::format("{:02x}", fmt::join(uuid, "")));

  const ByteRange body = TRY(file.part(0, little_endian<std::uint64_t>(header, 304), "the xclbin"));
  const auto sections = TRY(read_sections(body, little_endian<std::uint32_t>(header, 448)));
  if (sections.contains(bitstream)) {
    TRY(read_bitstream(sections.at(bitstream), facts));
  } else if (sections.contains(partial_pdi)) {
    facts.extent = image_extent::partial;
  } else if (!sections.contains(full_pdi)) {
    facts.extent = image_extent::none;
  }
  if (sections.contains(memory_topology)) {
    identity.banks = TRY(read_banks(sections.at(memory_topology)));
  }
  if (sections.contains(partition_metadata)) {
    facts.shells = TRY(read_interfaces(sections.at(partition_metadata)));
  }
  return {};
}

}  // namespace sfpga::formats
