// SPDX-License-Identifier: GPL-2.0-or-later
// Reading a bitstream: the checks that every file must pass, and its SHA-256.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "util/file.h"

namespace sfpga {

inline constexpr std::uint64_t largest_bitstream = std::uint64_t{4} << 30;

// Fails unless `file` is a regular file that is neither empty nor too large.
Result<std::uint64_t> bitstream_size(int file);

// Gives the SHA-256 of such a file, in lower-case hex. With `copy` it also writes there, so the
// digest is of exactly the bytes that were copied.
Result<std::string> digest_bitstream(int file, int copy = -1, const std::stop_token &stop = {});
Result<std::string> digest_text(std::string_view text);

}  // namespace sfpga
