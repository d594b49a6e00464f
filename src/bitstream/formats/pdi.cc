// SPDX-License-Identifier: GPL-2.0-or-later
// Versal's device image: a preamble, a boot header if it is bootable, a table, and partitions.
// Little-endian. The table's offsets and lengths are in words.
#include "bitstream/formats/formats.h"

namespace sfpga::formats {
namespace {

constexpr std::size_t preamble_size = 16;
constexpr std::size_t pdi_table_size = 128;
constexpr std::size_t partition_header_size = 128;
constexpr std::uint32_t most_partitions = 1024;

bool has_preamble(std::string_view head) {
  return head.size() >= preamble_size &&
         contains(std::array{0xddU, 0xdd000000U, 0x00dd0000U}, little_endian<std::uint32_t>(head));
}

bool has_table_at(std::string_view bytes, std::size_t at) {
  const std::string_view mark = bytes.substr(std::min(bytes.size(), at + 0x28), 4);
  return mark == "IDPF" || mark == "IDPP";
}

bool has_boot_header(std::string_view head) {
  return has_preamble(head) && head.substr(preamble_size).starts_with("\x66\x55\x99\xaaXNLX");
}

bool is_checksummed(std::string_view block) {
  std::uint32_t sum = 0;
  for (std::size_t at = 0; at < block.size(); at += 4)
    sum += little_endian<std::uint32_t>(block, at);
  return sum == 0xffffffff;
}

Status check_partitions(const ByteRange &file, std::string_view table) {
  const auto count = little_endian<std::uint32_t>(table, 0x0c);
  if (count > most_partitions) return fail("it claims {} partitions", count);
  const std::string headers = TRY(file.read(little_endian<std::uint32_t>(table, 0x10) * 4ULL,
                                            count * partition_header_size, "its partition table"));
  for (std::size_t at = 0; at < headers.size(); at += partition_header_size) {
    const std::string_view header = std::string_view(headers).substr(at, partition_header_size);
    if (!is_checksummed(header)) break;  // Headers can be encrypted, or have data in between.
    TRY(file.part(little_endian<std::uint32_t>(header, 0x20) * 4ULL,
                  little_endian<std::uint32_t>(header, 0x08) * 4ULL, "a partition"));
  }
  return {};
}

}  // namespace

bool is_pdi(std::string_view head) {
  return has_boot_header(head) || has_table_at(head, 0) ||
         (has_preamble(head) && (has_table_at(head, preamble_size) ||
                                 little_endian<std::uint32_t>(head, 4) == 0x11223344));
}

Status parse_pdi(const ByteRange &file, Identity &identity) {
  const std::string head = TRY(file.read_some(0, 64));
  std::uint64_t at = has_preamble(head) ? preamble_size : 0;
  if (has_boot_header(head)) {
    at = little_endian<std::uint32_t>(TRY(file.read(0xc4, 4, "the boot header")));
  }
  const std::string table = TRY(file.read(at, pdi_table_size, "its image header table"));
  if (!has_table_at(table, 0)) return fail("its image header table is damaged");
  TRY(check_partitions(file, table));

  ImageFacts &facts = identity.facts;
  facts.format = image_format::pdi;
  facts.extent = table[0x2b] == 'F' ? image_extent::full : image_extent::partial;
  facts.idcode = canonical_idcode(little_endian<std::uint32_t>(table, 0x18));
  facts.uuid = fmt::format("{:08x}", little_endian<std::uint32_t>(table, 0x20));
  const auto parent = little_endian<std::uint32_t>(table, 0x24);
  if (parent != 0 && facts.extent == image_extent::partial) {
    facts.shells = {fmt::format("{:08x}", parent)};
  }
  return {};
}

}  // namespace sfpga::formats
