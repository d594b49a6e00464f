// SPDX-License-Identifier: GPL-2.0-or-later
// AMD's .bit: some fields of text, each with a letter and a length, and then a .bin.
#include "bitstream/formats/formats.h"

namespace sfpga::formats {
namespace {

constexpr std::string_view bit_mark("\x00\x09\x0f\xf0\x0f\xf0\x0f\xf0\x0f\xf0\x00\x00\x01", 13);

}  // namespace

bool is_bit(std::string_view head) { return head.starts_with(bit_mark); }

Status parse_bit(const ByteRange &file, Identity &identity) {
  constexpr std::string_view header = "the bit header";
  std::uint64_t at = bit_mark.size();
  Strings fields;  // The design, the part, the date and the time.
  for (const char key : {'a', 'b', 'c', 'd'}) {
    const std::string start = TRY(file.read(at, 3, header));
    if (start[0] != key) return fail("its header lacks the field '{}'", key);
    fields.push_back(TRY(file.read(at + 3, big_endian<std::uint16_t>(start, 1), header)));
    at += 3 + fields.back().size();
  }
  const std::string last = TRY(file.read(at, 5, header));
  if (last[0] != 'e') return fail("its header lacks the field 'e'");
  at += last.size();
  const ByteRange data = TRY(file.part(at, big_endian<std::uint32_t>(last, 1), "its data"));
  if (at + data.size() != file.size()) {
    return fail("it has {} after the end that its header gives",
                counted(file.size() - at - data.size(), "byte"));
  }
  if (data.size() == 0) return fail("it has a header and no data");

  // The header is only a claim, so the data decides where it can be read. The length has been
  // checked, so data that we cannot follow is no reason to refuse the file.
  Identity from_data;
  if (is_bin(TRY(data.read_some(0, 4096))) && parse_bin(data, from_data)) {
    identity.facts = from_data.facts;
    identity.is_word_swapped = from_data.is_word_swapped;
  }
  ImageFacts &facts = identity.facts;
  if (facts.extent.empty()) {
    const bool says_partial = fields[0].find("PARTIAL=TRUE") != std::string::npos;
    facts.extent = says_partial ? image_extent::partial : image_extent::full;
  }
  facts.format = image_format::bit;
  facts.part = text_field(fields[1]);
  identity.name = text_field(fields[0].substr(0, fields[0].find(';')));
  identity.payload_offset = at;
  return {};
}

}  // namespace sfpga::formats
