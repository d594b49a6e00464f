// SPDX-License-Identifier: GPL-2.0-or-later
// The part of an image that goes to the device.
#pragma once

#include <functional>

#include "backend/backend.h"

namespace sfpga {

// AMD's ports take the sync word as AA995566 in a native word, and so as 66 55 99 AA in memory.
enum class WordOrder { as_in_file, swapped };

// Hands it to `take` block by block.
Status read_payload(const OpenImage &image, WordOrder order,
                    const std::function<Status(std::string_view)> &take);

}  // namespace sfpga
