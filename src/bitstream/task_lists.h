// SPDX-License-Identifier: GPL-2.0-or-later
// The designs of an array that are too many to go with the job.
//
// Slurm copies all that a job has into each of its tasks. So the list stays among the user's
// snapshots, in pages under an index, and the job has only the index's digest. Both ends run as
// that user.
#pragma once

#include "bitstream/snapshots.h"

namespace sfpga {

// Writes the lists for `designs`, which resolve_for_job() has made of `option`, and gives the few
// designs that stand for them.
Result<Designs> list_apart(const Designs &designs, std::string_view option,
                           const Snapshots &snapshots);

// Gives the design that one of those stands for in its task.
Result<Design> look_up_in_list(const Design &standing_in);

}  // namespace sfpga
