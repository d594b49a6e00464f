// SPDX-License-Identifier: GPL-2.0-or-later
// What slurmd remembers of its jobs. Only slurmd has these functions.
#pragma once

#include "slurm/compat/headers.h"

extern "C" {
#include "src/slurmd/slurmd/cred_context.h"
}
