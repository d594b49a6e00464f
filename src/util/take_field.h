// SPDX-License-Identifier: GPL-2.0-or-later
// Cuts text into fields without copying it, and so without the C++ runtime.
#pragma once

#include <algorithm>
#include <string_view>

namespace sfpga {

// Takes what precedes the first `separator` off `text`, and that separator too.
inline std::string_view take_field(std::string_view &text, char separator) {
  const std::string_view field(text.data(), std::min(text.find(separator), text.size()));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

}  // namespace sfpga
