// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/identify.h"

#include <thread>

#include "bitstream/digest.h"
#include "bitstream/formats/byte_range.h"
#include "bitstream/formats/formats.h"

namespace sfpga {
namespace {

constexpr std::size_t head_size = 4096;
// A text file can begin with many comments.
constexpr std::size_t text_head_size = 65536;

using Parser = Status (*)(const ByteRange &, Identity &);

std::string only_word(std::string_view text) { return trimmed(without_byte_order_mark(text)); }

// AWS keeps the image, and gives its owner an id of this form.
bool is_agfi(std::string_view head) {
  const std::string id = only_word(head);
  return id.size() == 22 && id.starts_with("agfi-") && is_hex(id.substr(5));
}

Status parse_agfi(const ByteRange &file, Identity &identity) {
  identity.facts.format = image_format::agfi;
  identity.facts.uuid = only_word(TRY(file.read_some(0, head_size)));
  return {};
}

bool has_rbf_mark(std::string_view head) {
  const std::size_t after_padding = head.find_first_not_of('\xff');
  return after_padding >= 16 && after_padding < head.size() && head[after_padding] == '\x6a';
}

Status parse_rbf(const ByteRange &file, Identity &identity) {
  identity.facts.format = image_format::rbf;
  if (has_rbf_mark(TRY(file.read_some(0, head_size))))
    identity.facts.part = part_of_data_size(file.size());
  if (maker_of(idcode_of_part(identity.facts.part)) != Maker::altera) identity.facts.part.clear();
  return {};
}

// Gives null for contents that we do not know.
Parser parser_by_contents(std::string_view text_head) {
  const std::string_view head = text_head.substr(0, head_size);
  if (formats::is_xclbin(head)) return formats::parse_xclbin;
  if (formats::is_gbs(head)) return formats::parse_gbs;
  if (formats::is_bit(head)) return formats::parse_bit;
  if (formats::is_pdi(head)) return formats::parse_pdi;
  if (formats::is_boot_image(head)) return formats::parse_boot_image;
  if (formats::is_bin(head)) return formats::parse_bin;
  if (formats::is_aocx(head)) return formats::parse_aocx;
  if (formats::is_program(head)) return formats::parse_fat_binary;
  if (formats::is_lattice(head)) return formats::parse_lattice;
  if (formats::is_ice40(head)) return formats::parse_ice40;
  if (formats::is_fs(text_head)) return formats::parse_fs;
  if (formats::is_svf(text_head)) return formats::parse_svf;
  if (is_agfi(head)) return parse_agfi;
  return has_rbf_mark(head) ? parse_rbf : nullptr;
}

// Says what a file is that people take for a bitstream, or gives "".
std::string describe_lookalike(std::string_view head) {
  using namespace std::string_view_literals;
  constexpr std::array<std::pair<std::string_view, const char *>, 11> marks{
      {{"SOF\0"sv, "sof"},
       {"POF\0"sv, "pof"},
       {"JIC\0"sv, "pof"},
       {":02000004", "mcs"},
       {"\x02*", "jed"},
       {"\x02\r\n", "jed"},
       {".device LFE5", "config"},
       {".device ", "asc"},
       {".comment", "asc"},
       {"PK\x03\x04", "zip"},
       {"\x02\n", "jed"}}};
  for (const auto &[mark, format] : marks) {
    if (head.starts_with(mark)) return conversion_hint(format);
  }
  if (head.starts_with("version https://git-lfs"))
    return "a Git LFS pointer, not the bitstream; run 'git lfs pull'";
  const bool is_wide = head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff");
  return is_wide ? "text in UTF-16; save it as UTF-8" : "";
}

// An .rbf is all that is left to try.
Result<Parser> parser_by_name(std::string_view head, const std::string &lower_name) {
  if (head.empty()) return fail("it unpacks to nothing");
  if (is_gzip(head)) return fail("it is gzipped twice");
  if (const std::string what = describe_lookalike(head); !what.empty())
    return fail("it is {}", what);
  if (lower_name.ends_with(".rbf") || lower_name.ends_with(".rbf.gz")) return parse_rbf;
  return fail(
      "it is not a bitstream, or is cut off at its start: its contents are of no format that "
      "'man slurm-fpga-formats' lists, and its name does not end in .rbf");
}

}  // namespace

Result<Identity> identify(int file, std::string_view name, const Strings &site_formats) {
  Identity identity;
  identity.size = TRY(bitstream_size(file));
  const auto plain = file_source(file);
  const auto unpacked = is_gzip(TRY(plain->read(0, head_size)))
                            ? gzip_source(ByteRange(*plain, identity.size))
                            : nullptr;
  ByteSource &source = unpacked ? *unpacked : *plain;
  const std::string head = TRY(source.read(0, text_head_size));
  const std::string lower_name = to_lower(name);
  const std::string extension = lower_name.substr(lower_name.rfind('.') + 1);
  Parser parse = parser_by_contents(head);
  // A site's file stays as it is, also if it is gzipped or a program.
  if ((parse == nullptr || parse == formats::parse_fat_binary) &&
      contains(site_formats, extension)) {
    identity.facts.format = extension;
  } else {
    if (parse == nullptr) parse = TRY(parser_by_name(head, lower_name));
    identity.is_gzipped = unpacked != nullptr;
    if (unpacked) identity.size = TRY(unpack_all(source));
    TRY(parse(ByteRange(source, identity.size), identity));
  }
  if (identity.payload_size == 0) identity.payload_size = identity.size - identity.payload_offset;
  return identity;
}

Result<Inspection> inspect(int file, std::string_view name, const Strings &site_formats) {
  Result<std::string> digest = fail("it was not hashed");
  std::jthread hashing([file, &digest](const std::stop_token &stop) {
    try {
      digest = digest_bitstream(file, -1, stop);
    } catch (const std::bad_alloc &) {  // `digest` stays a failure.
    }
  });
  Identity identity = TRY(identify(file, name, site_formats));
  hashing.join();
  const std::string sha256 = TRY(digest);
  return Inspection{std::move(identity), sha256};
}

}  // namespace sfpga
