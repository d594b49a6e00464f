// SPDX-License-Identifier: GPL-2.0-or-later
// A job array's task ids, and the names that are made from them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "util/result.h"

namespace sfpga {

// For the value of sbatch's --array, such as 1,4-10:2%3. Fails for more than `most` tasks.
Result<std::vector<std::uint64_t>> parse_array_tasks(std::string_view array, std::size_t most);

// Whether it has %a, or %3a for at least three digits, as Slurm's own file names can.
bool names_task(std::string_view pattern);

// %% becomes a percent sign, and any other one stays.
std::string for_task(std::string_view pattern, std::uint64_t task);

}  // namespace sfpga
