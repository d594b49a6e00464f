// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm's grammar for a job's --array, --constraint, --licenses and #SBATCH lines. Its own parsers
// for these are not in its public library.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "util/result.h"
#include "util/text.h"

namespace sfpga {

// Parses the value of sbatch's --array, such as 1,4-10:2%3. Fails for more than `most` tasks.
Result<std::vector<std::uint64_t>> parse_array_tasks(std::string_view array, std::size_t most);

// Tells whether the pattern has %a, or %3a for at least three digits, as Slurm's file names can.
bool names_task(std::string_view pattern);

// Fills in the task's id. %% becomes a percent sign, and any other percent sign stays.
std::string for_task(std::string_view pattern, std::uint64_t task);

// Gives the feature names in a --constraint, whatever joins them.
Strings features_in(std::string_view constraint);

// Gives false only if a node with these features cannot satisfy the constraint.
bool may_satisfy(std::string_view constraint, const Strings &node_features);

// A part of a --constraint such as a*2 or (a&b)*2. With a count of 0 it is for all the job's nodes.
struct FeatureCount {
  std::string features;
  std::size_t count = 0;
};

// Gives the parts that must all be met, or nothing for a constraint without counts.
std::vector<FeatureCount> counted_features(std::string_view constraint);

// Gives the name in one item of a list such as Licenses.
std::string license_name(std::string_view item);

// Gives the words of the lines that start with `mark`, such as #SBATCH, above the first command.
Strings directives_of(std::string_view script, std::string_view mark);

}  // namespace sfpga
