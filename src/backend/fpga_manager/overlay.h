// SPDX-License-Identifier: GPL-2.0-or-later
// Device-tree overlays, applied through configfs.
#pragma once

#include "model/board.h"
#include "util/file.h"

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
