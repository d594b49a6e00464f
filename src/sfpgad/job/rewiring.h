// SPDX-License-Identifier: GPL-2.0-or-later
// One node's part in `sfpga links set`.
#pragma once

#include "sfpgad/job/job_table.h"

namespace sfpga {

// `words` are those of the request. The caller holds the job's turn. False, and nothing is done,
// if another rewiring has overtaken this one.
Result<bool> rewire(const Strings &words, JobState state, JobTable &jobs, NodeChannels &channels);

}  // namespace sfpga
