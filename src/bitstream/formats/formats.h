// SPDX-License-Identifier: GPL-2.0-or-later
// For each format, a test of a file's first bytes, and a parser for a file that passed it.
#pragma once

#include <string>

#include "bitstream/formats/byte_range.h"
#include "bitstream/identify.h"

namespace sfpga::formats {

bool is_xclbin(std::string_view head);
Status parse_xclbin(const ByteRange &file, Identity &identity);

bool is_gbs(std::string_view head);
Status parse_gbs(const ByteRange &file, Identity &identity);

bool is_bit(std::string_view head);
Status parse_bit(const ByteRange &file, Identity &identity);

bool is_bin(std::string_view head);
Status parse_bin(const ByteRange &file, Identity &identity);

bool is_boot_image(std::string_view head);
Status parse_boot_image(const ByteRange &file, Identity &identity);

bool is_pdi(std::string_view head);
Status parse_pdi(const ByteRange &file, Identity &identity);

bool is_aocx(std::string_view head);
Status parse_aocx(const ByteRange &file, Identity &identity);

bool is_program(std::string_view head);
Status parse_fat_binary(const ByteRange &file, Identity &identity);

bool is_lattice(std::string_view head);
Status parse_lattice(const ByteRange &file, Identity &identity);

bool is_ice40(std::string_view head);
Status parse_ice40(const ByteRange &file, Identity &identity);

// These two are text. A plain copy has no comments, and none of the variety that editors bring.
bool is_fs(std::string_view head);
Status parse_fs(const ByteRange &file, Identity &identity);
Status write_plain_fs(const ByteRange &file, const Take &take);

bool is_svf(std::string_view head);
Status parse_svf(const ByteRange &file, Identity &identity);
Status write_plain_svf(const ByteRange &file, const Take &take);

}  // namespace sfpga::formats

namespace sfpga {

// Tells whether libfdt can safely take these bytes: a whole tree, with its root at offset 0.
bool is_sound_device_tree(const std::string &blob);

}  // namespace sfpga
