// SPDX-License-Identifier: GPL-2.0-or-later
// Our records inside Slurm's messages and state files, each as one length-prefixed string.
#pragma once

#include <memory>
#include <string>

#include "records/allocation.h"
#include "slurm/opaque.h"

namespace sfpga::slurm {

void pack_text(const std::string &text, Buffer *buffer);
Result<std::string> unpack_text(Buffer *buffer);

// Packs null, which a job without FPGAs has, as the empty string.
void pack_allocation(const Allocation *allocation, Buffer *buffer);
// Fails only if the buffer is short. A record that cannot be read is logged and gives null, since
// an error would make slurmctld drop every job after it in the state file.
Result<std::unique_ptr<Allocation>> unpack_allocation(Buffer *buffer);

}  // namespace sfpga::slurm
