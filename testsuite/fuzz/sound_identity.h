// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "bitstream/identify.h"

namespace sfpga::test {

// What the back ends and the messages rely on.
inline bool is_sound(const Identity &identity) {
  const ImageFacts &facts = identity.facts;
  const std::string texts = join(facts.shells) + facts.uuid + facts.part + facts.idcode +
                            facts.first_frame + identity.name + identity.facts.platform;
  const std::uint64_t stored_end = identity.packed.size > 0
                                       ? identity.packed.offset + identity.packed.size
                                       : identity.payload_offset + identity.payload_size;
  return contains(image_format::all(), facts.format) && identity.payload_size > 0 &&
         stored_end <= identity.size && texts.size() < 8192 &&
         std::ranges::all_of(texts, [](char letter) { return letter >= 0x20 && letter < 0x7f; });
}

}  // namespace sfpga::test
