// SPDX-License-Identifier: GPL-2.0-or-later
// A Zynq MPSoC boot image whose only partition is a .bin, as bootgen makes for Kria's packages.
// Little-endian. A partition's offset and length are in words.
#include "bitstream/formats/formats.h"

namespace sfpga::formats {

bool is_boot_image(std::string_view head) {
  return head.size() >= 0x28 && head.substr(0x20, 8) == "\x66\x55\x99\xaaXNLX";
}

Status parse_boot_image(const ByteRange &file, Identity &identity) {
  const std::string offsets = TRY(file.read(0x98, 8, "the boot header"));
  const auto count = little_endian<std::uint32_t>(
      TRY(file.read(little_endian<std::uint32_t>(offsets), 8, "its image header table")), 4);
  if (count != 1) {
    return fail("it is a boot image with {}, and not a bitstream alone",
                counted(count, "partition"));
  }
  const std::string header =
      TRY(file.read(little_endian<std::uint32_t>(offsets, 4), 64, "its partition table"));
  const ByteRange data =
      TRY(file.part(little_endian<std::uint32_t>(header, 0x20) * 4ULL,
                    little_endian<std::uint32_t>(header, 0x08) * 4ULL, "its partition"));
  const bool is_signed = little_endian<std::uint32_t>(header, 0x34) != 0;
  if (is_signed || !is_bin(TRY(data.read_some(0, 4096)))) {
    return fail("it is a boot image that is signed, encrypted, or holds no Zynq MPSoC bitstream");
  }
  identity.payload_offset = data.start();
  identity.payload_size = data.size();
  return parse_bin(data, identity);
}

}  // namespace sfpga::formats
