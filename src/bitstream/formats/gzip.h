// SPDX-License-Identifier: GPL-2.0-or-later
// Reading a gzip stream, which may lie inside another file.
#pragma once

#include "bitstream/formats/byte_range.h"

namespace sfpga {

// This is below the limit for a plain file, so that an endless stream is refused soon.
inline constexpr std::uint64_t largest_unpacked = std::uint64_t{1} << 30;

bool is_gzip(std::string_view head);

// Gives what `packed` unpacks to. A read that goes far back starts again from the beginning.
std::unique_ptr<ByteSource> gzip_source(const ByteRange &packed);

// Reads `source` to its end, which checks its checksum, and returns its size. With `copy` it also
// writes there.
Result<std::uint64_t> unpack_all(ByteSource &source, int copy = -1);

}  // namespace sfpga
