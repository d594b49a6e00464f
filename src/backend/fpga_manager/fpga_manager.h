// SPDX-License-Identifier: GPL-2.0-or-later
// Zynq, Zynq MPSoC, Kria and Versal, through the FPGA manager of AMD's kernel. The address is the
// manager's path in the device tree.
#pragma once

#include "backend/description.h"

namespace sfpga::fpga_manager {

struct Settings {
  std::string firmware_dir = "/lib/firmware";
  Strings devices;  // Each is a path, or uio:NAME.
  std::vector<Strings> region_devices;
  bool user_overlays = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, firmware_dir, devices, region_devices, user_overlays)

}  // namespace sfpga::fpga_manager
