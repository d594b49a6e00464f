// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/identify.h"

#include <thread>

#include "bitstream/digest.h"
#include "bitstream/formats/byte_range.h"
#include "bitstream/formats/formats.h"

namespace sfpga {
namespace {

constexpr std::size_t head_size = 4096;

using Parser = Status (*)(const ByteRange &, Identity &);

std::string only_word(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  return trimmed(text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
}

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

bool is_rbf(std::string_view head, std::string_view name) {
  const std::size_t after_padding = head.find_first_not_of('\xff');
  const std::string lower = to_lower(name);
  return lower.ends_with(".rbf") || lower.ends_with(".rbf.gz") ||
         (after_padding >= 16 && after_padding < head.size() && head[after_padding] == '\x6a');
}

Status parse_rbf(const ByteRange & /*file*/, Identity &identity) {
  identity.facts.format = image_format::rbf;
  return {};
}

Result<Parser> choose_parser(std::string_view head, std::string_view name) {
  if (head.empty()) return fail("it unpacks to nothing");
  if (is_gzip(head)) return fail("it is gzipped twice");
  if (formats::is_xclbin(head)) return formats::parse_xclbin;
  if (formats::is_gbs(head)) return formats::parse_gbs;
  if (formats::is_bit(head)) return formats::parse_bit;
  if (formats::is_pdi(head)) return formats::parse_pdi;
  if (formats::is_boot_image(head)) return formats::parse_boot_image;
  if (formats::is_bin(head)) return formats::parse_bin;
  if (formats::is_aocx(head)) return formats::parse_aocx;
  if (is_agfi(head)) return parse_agfi;
  if (is_rbf(head, name)) return parse_rbf;
  if (head.starts_with("version https://git-lfs")) {
    return fail("it is a Git LFS pointer, not the bitstream; run 'git lfs pull'");
  }
  return fail(
      "it is not a bitstream, or is cut off at its start: its contents are none of .xclbin, .gbs, "
      ".bit, .bin, .pdi, .aocx or an AWS image id, and its name does not end in .rbf");
}

}  // namespace

Result<Identity> identify(int file, std::string_view name) {
  Identity identity;
  identity.size = TRY(bitstream_size(file));
  const auto plain = file_source(file);
  identity.is_gzipped = is_gzip(TRY(plain->read(0, head_size)));
  const auto unpacked =
      identity.is_gzipped ? gzip_source(ByteRange(*plain, identity.size)) : nullptr;
  ByteSource &source = unpacked ? *unpacked : *plain;
  const Parser parse = TRY(choose_parser(TRY(source.read(0, head_size)), name));
  if (unpacked) identity.size = TRY(unpack_all(source));
  TRY(parse(ByteRange(source, identity.size), identity));
  if (identity.payload_size == 0) identity.payload_size = identity.size - identity.payload_offset;
  return identity;
}

Result<Inspection> inspect(int file, std::string_view name) {
  Result<std::string> digest = fail("it was not hashed");
  std::jthread hashing([file, &digest](const std::stop_token &stop) {
    try {
      digest = digest_bitstream(file, -1, stop);
    } catch (const std::bad_alloc &) {  // `digest` stays a failure.
    }
  });
  Identity identity = TRY(identify(file, name));
  hashing.join();
  return Inspection{std::move(identity), TRY(digest)};
}

}  // namespace sfpga
