// SPDX-License-Identifier: GPL-2.0-or-later
// OPAE's partial image: a mark, the length of some JSON, that JSON, and the payload.
#include <nlohmann/json.hpp>

#include "bitstream/formats/formats.h"

namespace sfpga::formats {
namespace {

constexpr std::string_view gbs_mark = "XeonFPGA\xb7GBSv001";
constexpr std::string_view obsolete_mark = "\x80\x86\x1f\x1d";
constexpr std::size_t gbs_header_size = 20;
constexpr std::uint32_t longest_json = 8192;

using Pointer = nlohmann::json::json_pointer;

std::string text_at(const nlohmann::json &metadata, const char *path) {
  const Pointer pointer(path);
  if (!metadata.contains(pointer) || !metadata[pointer].is_string()) return "";
  return text_field(metadata[pointer].get_ref<const std::string &>());
}

// Reads a number, which may be in quotes. Anything else, such as "auto", asks for no clock.
unsigned megahertz_at(const nlohmann::json &metadata, const char *path) {
  const Pointer pointer(path);
  const double value =
      metadata.contains(pointer) && metadata[pointer].is_number()
          ? metadata[pointer].get<double>()
          : static_cast<double>(parse_unsigned(text_at(metadata, path)).value_or(0));
  return value >= 1 && value < 100000 ? static_cast<unsigned>(value) : 0;
}

}  // namespace

bool is_gbs(std::string_view head) {
  return head.starts_with(gbs_mark) || head.starts_with(obsolete_mark);
}

Status parse_gbs(const ByteRange &file, Identity &identity) {
  const std::string header = TRY(file.read(0, gbs_header_size, "the gbs header"));
  if (header.starts_with(obsolete_mark)) {
    return fail("it is a .gbs of the obsolete form without metadata; package it again");
  }
  const auto length = little_endian<std::uint32_t>(header, gbs_mark.size());
  if (length > longest_json) {
    return fail("its metadata has {} bytes, and at most {} are allowed", length, longest_json);
  }
  const auto metadata = nlohmann::json::parse(
      TRY(file.read(gbs_header_size, length, "its metadata")), nullptr, false);
  if (!metadata.is_object()) return fail("its metadata is not valid JSON");
  identity.payload_offset = gbs_header_size + length;
  TRY(file.part(identity.payload_offset, 1, "its payload"));

  const std::string interface = canonical_id(text_at(metadata, "/afu-image/interface-uuid"));
  if (!is_uuid(interface)) return fail("its metadata has no valid interface-uuid");
  ImageFacts &facts = identity.facts;
  facts.format = image_format::gbs;
  facts.extent = image_extent::partial;
  facts.shells = {interface};
  facts.uuid =
      canonical_id(text_at(metadata, "/afu-image/accelerator-clusters/0/accelerator-type-uuid"));
  identity.name = text_at(metadata, "/afu-image/accelerator-clusters/0/name");
  facts.platform = text_at(metadata, "/platform-name");
  identity.clock_high_mhz = megahertz_at(metadata, "/afu-image/clock-frequency-high");
  identity.clock_low_mhz = megahertz_at(metadata, "/afu-image/clock-frequency-low");
  return {};
}

}  // namespace sfpga::formats
