// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/payload.h"

#include "bitstream/formats/byte_range.h"

namespace sfpga {

Status read_payload(const OpenImage &image, WordOrder order,
                    const std::function<Status(std::string_view)> &take) {
  const bool must_swap = order == WordOrder::swapped && !image.identity.is_word_swapped;
  if (must_swap && image.identity.payload_size % 4 != 0)
    return fail("its data is not of whole words");
  const auto source = file_source(image.file.get());
  const ByteRange file(*source, image.identity.payload_offset + image.identity.payload_size);
  for (std::uint64_t at = image.identity.payload_offset; at < file.size();) {
    std::string block = TRY(file.read_some(at, std::size_t{1} << 20));
    for (auto word = block.begin(); must_swap && word != block.end(); word += 4) {
      std::reverse(word, word + 4);
    }
    TRY(take(block));
    at += block.size();
  }
  return {};
}

}  // namespace sfpga
