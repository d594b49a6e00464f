// SPDX-License-Identifier: GPL-2.0-or-later
// AMD Alveo cards under XRT, as whole boards. The address is that of the user function.
#pragma once

#include "backend/description.h"

namespace sfpga::xrt {

struct Settings {
  std::string root;  // If it is empty, XRT is looked for in its usual places.
  bool noop = false;
  unsigned memory_gib = 0;  // The size of all the card's banks, or 0 if it is not known.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, root, noop, memory_gib)

}  // namespace sfpga::xrt
