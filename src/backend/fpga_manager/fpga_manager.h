// SPDX-License-Identifier: GPL-2.0-or-later
// Zynq, Zynq MPSoC, Kria and Versal, through the FPGA manager of AMD's kernel. The address is the
// manager's path in the device tree.
#pragma once

#include "backend/description.h"
#include "model/board.h"
#include "util/file.h"

namespace sfpga::fpga_manager {

struct Settings {
  std::string firmware_dir = "/lib/firmware";
  Strings devices;  // Each is a path, or uio:NAME.
  std::vector<Strings> region_devices;
  bool user_overlays = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, firmware_dir, devices, region_devices, user_overlays)

}  // namespace sfpga::fpga_manager

namespace sfpga {

struct Overlay {
  std::string blob;
  // Whether applying it makes the kernel load the image, with the region's bridges closed.
  bool loads_image = false;
};

// Reads a .dtbo, and points it at `firmware_name` in place of the file that it names.
Result<Overlay> read_overlay(const Path &file, const std::string &firmware_name);

// Applies the .dtbo that is staged as `firmware_name`. Nothing stays of an overlay that fails.
Status apply_overlay(const HostDirs &host, const std::string &name,
                     const std::string &firmware_name);
// Succeeds also if the overlay is not there.
Status remove_overlay(const HostDirs &host, const std::string &name);

}  // namespace sfpga
