// SPDX-License-Identifier: GPL-2.0-or-later
// Configurations and files that several tests start from.
#pragma once

#include <string>

#include "config/config.h"
#include "harness.h"

namespace sfpga::test {

// Host lists are plain lists of names here; the cluster tests cover Slurm's ranges.
Result<Config> parse(const std::string &text);

// n1 and n2 with two boards of four regions; n3 with a u55c and a board of two small regions and a
// large one. The catalogue has fft.
extern const char *const site_yaml;
inline Config site() { return value_of(parse(site_yaml)); }

// No node has boards. The pool lab has a with two slots and b with one, and n1 to n4 reach it.
extern const char *const pool_yaml;

// A board for each count of regions.
Layout plain_layout(const std::vector<unsigned> &region_counts);

// `text` with its one occurrence of `from` replaced.
std::string replaced(std::string text, std::string_view from, std::string_view to,
                     Place place = here());

// Creates the folders too, and returns the absolute path.
Path write_file(const Path &path, std::string_view contents);

}  // namespace sfpga::test
