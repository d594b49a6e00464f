// SPDX-License-Identifier: GPL-2.0-or-later
// Device-tree overlays, applied through configfs.
#pragma once

#include "model/board.h"
#include "util/file.h"

namespace sfpga {

struct Overlay {
  std::string blob;
  // Whether the kernel loads the image for it, with the region's bridges closed meanwhile.
  bool loads_image = false;
};

// Reads a .dtbo, and points it at `firmware_name` in place of the file that it names.
Result<Overlay> read_overlay(const Path &file, const std::string &firmware_name);

// `firmware_name` is that of the .dtbo. Nothing stays of an overlay that fails.
Status apply_overlay(const HostDirs &host, const std::string &name,
                     const std::string &firmware_name);
// One that is not there is no failure.
Status remove_overlay(const HostDirs &host, const std::string &name);

}  // namespace sfpga
