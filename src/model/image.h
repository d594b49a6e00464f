// SPDX-License-Identifier: GPL-2.0-or-later
// One bitstream file, and what is known of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/board.h"
#include "model/parts.h"
#include "util/result.h"

namespace sfpga {

class YamlNode;

namespace image_format {
inline const std::string xclbin = "xclbin";
inline const std::string gbs = "gbs";
inline const std::string bit = "bit";
inline const std::string bin = "bin";
inline const std::string pdi = "pdi";
inline const std::string aocx = "aocx";
inline const std::string agfi = "agfi";
inline const std::string rbf = "rbf";

inline const std::string lattice = "lattice";
inline const std::string ice40 = "ice40";
inline const std::string fs = "fs";
inline const std::string svf = "svf";
inline const std::string fpga_bin = "fpga_bin";
inline const std::string fat_binary = "fat_binary";

inline Strings all() {
  return {xclbin, gbs,     bit,   bin, pdi, aocx,     agfi,
          rbf,    lattice, ice40, fs,  svf, fpga_bin, fat_binary};
}
// For a card under OPAE, each of these has a .gbs inside.
inline Strings of_oneapi() { return {aocx, fpga_bin, fat_binary}; }
}  // namespace image_format

namespace image_extent {
inline const std::string full = "full";
inline const std::string partial = "partial";
inline const std::string none = "no bitstream";
}  // namespace image_extent

// What a file says of itself. Anything that it does not say is empty.
struct ImageFacts {
  std::string format;
  std::string extent;
  std::string uuid;
  std::string part;
  std::string platform;
  std::string idcode;               // This has eight hex digits, without the revision.
  Strings shells;                   // The board must have every one of these.
  std::uint64_t rom_timestamp = 0;  // Old Alveo shells are known by this.
  std::string first_frame;          // The lowest frame address tells regions apart.
  bool for_emulation = false;

  bool operator==(const ImageFacts &) const = default;
};

// These values of Image::slot both mean the whole board. A bundle's region images go on top of its
// shell. Any other value is a region's number.
inline const std::string board_slot = "board";
inline const std::string shell_slot = "shell";

struct Image {
  std::string path;
  std::string sha256;
  ImageFacts facts;
  // A bundle says by these where the image belongs. Each is empty for anywhere that it fits.
  std::string model;
  std::string shell;
  std::string slot;
  // This device-tree overlay goes with the image.
  std::string overlay;
  std::string overlay_sha256;

  std::optional<Part> region() const {
    const auto number = parse_unsigned(slot);
    return number && *number < most_regions ? std::optional(static_cast<Part>(*number))
                                            : std::nullopt;
  }
  bool is_for_whole_board() const { return slot == board_slot || slot == shell_slot; }

  bool operator==(const Image &) const = default;
};

using Images = std::vector<Image>;

// Coyote's shell and its regions' images differ only in their names.
inline bool is_named_as_shell(const Image &image) {
  return image.path.find("shell_top", image.path.rfind('/') + 1) != std::string::npos;
}

// Vendors spell one id in several ways. This gives the spelling in which ids are compared: lower
// case, and a uuid with its dashes.
std::string canonical_id(std::string_view id);
bool is_uuid(std::string id);

// Says what a file of a format that no back end of ours loads is, and what to do. Gives "" if we
// do not know.
std::string conversion_hint(const std::string &format);

// Reads a shell's name or id, and gives it in the spelling in which those are compared.
Result<std::string> read_shell_name(const YamlNode &node);

}  // namespace sfpga
