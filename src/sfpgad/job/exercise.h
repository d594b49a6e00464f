// SPDX-License-Identifier: GPL-2.0-or-later
// The cycle of `sfpga check --hardware`, by the same code that serves jobs.
#pragma once

#include "sfpgad/job/job_work.h"

namespace sfpga {

// `work` is that of a stand-in job that has claimed `unit`. Whatever fails, the unit is cleaned
// last.
std::vector<ExerciseStep> exercise(JobWork &work, LocalBoard &board, const Unit &unit,
                                   const Designs &staged);

}  // namespace sfpga
