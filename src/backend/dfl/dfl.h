// SPDX-License-Identifier: GPL-2.0-or-later
// Intel and Altera cards under the kernel's DFL drivers. A port is a region.
#pragma once

#include "backend/description.h"

namespace sfpga::dfl {

struct Settings {
  std::string userclk = "/usr/bin/userclk";  // If it is empty, the user clock stays as it is.
  bool oneapi = true;  // The owner of a whole board gets what oneAPI's runtime needs.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, userclk, oneapi)

}  // namespace sfpga::dfl
