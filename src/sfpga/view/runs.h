// SPDX-License-Identifier: GPL-2.0-or-later
// The runs of jobs with FPGAs, as far as sacct would show them to the caller.
#pragma once

#include <functional>

#include "sfpga/view/usage.h"
#include "slurm/api/cluster.h"

namespace sfpga::cli {

using TakeRun = std::function<void(const AccountedRun &)>;

// The period that is looked at unless the caller names one.
inline constexpr std::int64_t usual_period_s = std::int64_t{30} * 24 * 3600;

// Warns of the runs that it has to leave out.
Status for_each_fpga_run(const Config &config, const slurm::AccountsQuery &query,
                         const TakeRun &take);

}  // namespace sfpga::cli
