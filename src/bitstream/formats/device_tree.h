// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <string>

namespace sfpga {

// Whether libfdt can safely be given these bytes: a whole tree, with its root node at offset 0.
bool is_sound_device_tree(const std::string &blob);

}  // namespace sfpga
