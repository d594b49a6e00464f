// SPDX-License-Identifier: GPL-2.0-or-later
// Boards that a site's own program drives. slurm-fpga-programs(7) is the contract.
#pragma once

#include "backend/description.h"

namespace sfpga::command {

// A site's program can offer these beside probe and load.
namespace operation {
inline const std::string discover = "discover";
inline const std::string check = "check";
inline const std::string reset = "reset";
inline const std::string blank = "blank";
inline const std::string scrub = "scrub";
}  // namespace operation

struct Settings {
  Strings program;  // The path comes first, and then the arguments.
  Strings operations;
  Strings formats;
  Strings site_formats;
  Fields settings;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, program, operations, formats, site_formats, settings)

}  // namespace sfpga::command
