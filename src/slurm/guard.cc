// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/guard.h"

extern "C" {
#include <slurm/spank.h>
}

namespace sfpga::slurm {

void log_error(const char *message) noexcept { slurm_error("fpga: %s", message); }

void log_info(const std::string &message) noexcept { slurm_info("fpga: %s", message.c_str()); }

}  // namespace sfpga::slurm
