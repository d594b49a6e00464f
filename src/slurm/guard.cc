// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/guard.h"

#include "util/text.h"

extern "C" {
#include <slurm/spank.h>
}

namespace sfpga::slurm {

namespace {

// A message can quote what a client sent.
void log_line(void (*log)(const char *, ...), const char *message) noexcept {
  try {
    log("fpga: %s", on_one_line(message).c_str());
  } catch (const std::exception &problem) {
    log("fpga: %s", problem.what());
  }
}

}  // namespace

void log_error(const char *message) noexcept { log_line(slurm_error, message); }

void log_info(const std::string &message) noexcept { log_line(slurm_info, message.c_str()); }

}  // namespace sfpga::slurm
