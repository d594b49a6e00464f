// SPDX-License-Identifier: GPL-2.0-or-later
// Drives the sandbox's emulated boards, which run no logic. sfpga-sandbox(1) describes their files.
#pragma once

#include "backend/description.h"

namespace sfpga::emulator {

struct Settings {
  std::string hardware_dir;  // The emulated counterpart of sysfs.
  std::string device_dir;
  std::string port_dir;  // If it is empty, ports have no device nodes.
  unsigned load_ms = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, hardware_dir, device_dir, port_dir, load_ms)

}  // namespace sfpga::emulator
