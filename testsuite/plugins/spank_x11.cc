// SPDX-License-Identifier: GPL-2.0-or-later
// For tests only: in the extern step it takes the user's id for a while, as slurmstepd does after
// the plugins' init for a job with --x11. There that is too brief to be met at will.
#include <unistd.h>

#include <cstdint>

#include "slurm/opaque.h"

extern "C" {
#include <slurm/slurm.h>
#include <slurm/spank.h>
}

SFPGA_PLUGIN("x11", "spank");
extern "C" const std::uint32_t spank_plugin_version = 1;

extern "C" int slurm_spank_init(spank_t spank, int /*argc*/, char ** /*argv*/) {
  std::uint32_t step = 0;
  uid_t user = 0;
  if (spank_get_item(spank, S_JOB_STEPID, &step) != ESPANK_SUCCESS || step != SLURM_EXTERN_CONT ||
      spank_get_item(spank, S_JOB_UID, &user) != ESPANK_SUCCESS)
    return 0;
  return seteuid(user) == 0 && usleep(500'000) == 0 ? seteuid(0) : -1;
}
